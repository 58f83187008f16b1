"""Decorators that compile kernels with numba and cache the machine code.

numba's own cache misses edits to a callee in another file, and has no lock. Here the name of each
module's cache directory includes a hash of its source and imports, and each kernel has a file lock.
"""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path
from typing import Any, cast

import numba
import numpy as np
from filelock import FileLock
from llvmlite import ir
from numba.core import cgutils
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import cpu_target
from numba.extending import intrinsic

from worlds.cache import create_cache_directory
from worlds.source_hash import compute_source_hash


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a hot loop. It cannot allocate, and so has no reference-counting overhead.

    It is inlined into other kernels, because passing a tuple of arrays would copy every field.
    """
    return _create_cached_dispatcher(function, _nrt=False, forceinline=True)


def allocating_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that may allocate arrays."""
    return _create_cached_dispatcher(function, _nrt=True)


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile a function that is inlined into the kernels that call it. Python cannot call it."""
    options = {"forceinline": True, "no_cpython_wrapper": True, "no_cfunc_wrapper": True}
    dispatcher = numba.njit(_nrt=False, error_model="numpy", **options)(function)
    dispatcher.get_call_template = partial(_get_int64_call_template, dispatcher.get_call_template)
    return cast(Function, dispatcher)


def as_read_only(array: np.ndarray) -> np.ndarray:
    """Return a contiguous read-only view of `array`.

    Arrays in Ray's shared memory have this numba type, so one compiled signature serves both.
    """
    view = np.ascontiguousarray(array).view()
    view.flags.writeable = False
    return view


def _create_cached_dispatcher[Function: Callable[..., Any]](
    function: Function, **options: bool
) -> Function:
    cache_directory = _create_module_cache(function.__module__)
    previous_directory = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(cache_directory)
    dispatcher = numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function)
    numba.config.CACHE_DIR = previous_directory
    lock_path = cache_directory / f"{function.__name__}.lock"
    dispatcher.compile = partial(_compile_with_lock, lock_path, dispatcher.compile)
    return cast(Function, dispatcher)


@cache
def _create_module_cache(module: str) -> Path:
    return create_cache_directory(f"{module}-{compute_source_hash(module)}")


def _compile_with_lock(
    lock_path: Path, compile_signature: Callable[[Any], Any], signature: Any
) -> Any:
    """Locks are acquired from caller to callee, so processes cannot deadlock."""
    cpu_target.target_context.refresh()  # runs slow imports, which do not need the lock
    with global_compiler_lock, FileLock(lock_path):
        return compile_signature(signature)


def _get_int64_call_template(
    get_call_template: Callable[..., Any], argument_types: Any, keyword_types: Any
) -> Any:
    """Widen signed integers to int64, to avoid a specialization for each literal or width."""
    widened_types = [
        numba.int64 if _is_signed_integer(argument_type) else argument_type
        for argument_type in argument_types
    ]
    return get_call_template(widened_types, keyword_types)


def _is_signed_integer(numba_type: Any) -> bool:
    return isinstance(numba_type, numba.types.Integer) and numba_type.signed


@intrinsic
def _prefetch_element(_typing_context: Any, array_type: Any, index_type: Any) -> Any:
    def generate_code(context: Any, builder: Any, _signature: Any, arguments: Any) -> Any:
        array, index = arguments
        data = context.make_array(array_type)(context, builder, array).data
        pointer_type = cgutils.voidptr_t
        address = builder.bitcast(builder.gep(data, [index]), pointer_type)
        function_type = ir.FunctionType(ir.VoidType(), [pointer_type, *[cgutils.int32_t] * 3])
        function = builder.module.declare_intrinsic("llvm.prefetch", [pointer_type], function_type)
        flags = 0, 3, 1  # read access, maximum temporal locality, data cache
        builder.call(function, [address, *map(cgutils.int32_t, flags)])
        return context.get_dummy_value()

    return numba.void(array_type, numba.intp), generate_code


# Inside a kernel, prefetch `array.flat[index]` into the CPU cache. Any index is safe.
prefetch_element = cast(Callable[[np.ndarray, int], None], _prefetch_element)
