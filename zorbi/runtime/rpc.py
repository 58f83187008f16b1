"""Remote procedure calls: how a call is encoded by the driver, and executed in an actor.

Ray resolves an ObjectRef only if it is a top-level argument, so each `FutureList` is flattened
into the argument list, and the call header records how to regroup it.
"""

import pickle
from collections.abc import Callable, Iterable
from functools import lru_cache
from itertools import islice
from time import perf_counter
from typing import Any, NamedTuple

import cloudpickle

from regions.serialization import ZeroCopyArrays, pack_message, unpack_message


class FutureList(list[Any]):
    """Futures that the callee receives as one list of values."""


class CallHeader(NamedTuple):
    target_index: int  # 0 for the actor itself, then its members in order of selection
    method: Callable[..., Any]
    list_lengths: tuple[int | None, ...]  # per parameter: the length of a FutureList, or None


def encode_call(
    target_index: int, method: Callable[..., Any], arguments: Iterable[Any]
) -> tuple[bytes, list[Any]]:
    """Return the pickled header of a call, and its flattened arguments."""
    flat_arguments: list[Any] = []
    list_lengths = []
    for argument in arguments:
        is_list = isinstance(argument, FutureList)
        flat_arguments += argument if is_list else [argument]
        list_lengths.append(len(argument) if is_list else None)
    return _pickle_header(CallHeader(target_index, method, tuple(list_lengths))), flat_arguments


class RpcServer:
    """Executes calls on one actor. An argument is a packed message or a shared object."""

    def __init__(self, actor: Any) -> None:
        self.busy_seconds, self.bytes_sent = 0.0, 0
        self._targets = [actor]

    def add_member(self, header: bytes) -> None:
        """Make the result of the call the next target."""
        self._targets.append(self._invoke_method(header, ()))

    def call_method(self, header: bytes, *arguments: Any) -> Any:
        return self._pack_result(self._invoke_method(header, arguments))

    def scatter_result(self, header: bytes, *arguments: Any) -> Any:
        """Call a method that returns a list, and pack each item for its own recipient."""
        parts = [self._pack_result(part) for part in self._invoke_method(header, arguments)]
        return parts[0] if len(parts) == 1 else parts  # a single return value is not a list in Ray

    def _invoke_method(self, header: bytes, flat_arguments: Iterable[Any]) -> Any:
        start_time = perf_counter()
        target_index, method, list_lengths = _unpickle_header(header)
        values = map(unpack_value, flat_arguments)
        arguments = [
            next(values) if length is None else list(islice(values, length))
            for length in list_lengths
        ]
        result = method(self._targets[target_index], *arguments)
        self.busy_seconds += perf_counter() - start_time
        return result

    def _pack_result(self, result: Any) -> bytes | ZeroCopyArrays:
        if isinstance(result, ZeroCopyArrays):
            self.bytes_sent += sum(array.nbytes for array in result)
            return result
        message = pack_message(result)
        self.bytes_sent += len(message)
        return message


def unpack_value(value: Any) -> Any:
    """Decode a packed message. Shared objects and `ZeroCopyArrays` arrive as they are."""
    return unpack_message(value) if isinstance(value, bytes) else value


_pickle_header = lru_cache(cloudpickle.dumps)
_unpickle_header = lru_cache(pickle.loads)
