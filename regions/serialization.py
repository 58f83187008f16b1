"""Versioned msgpack, with NumPy arrays as raw bytes.

Stored values hold plain data only, and their tuples are read back as lists. Messages between
actors also keep the types of tuples and named tuples.
"""

import pkgutil
from functools import cache
from typing import Any

import msgpack
import numpy as np

ENCODING_VERSION = 1
_ARRAY_KEY, _TUPLE_KEY = "__array__", "__tuple__"


class ZeroCopyArrays(list[np.ndarray]):
    """Arrays that an actor sends without packing them. The receiver must not write to them."""


def serialize_value(value: Any) -> bytes:
    """Encode `value` for storage. The bytes are part of the stored format, and of digests."""
    return msgpack.packb([ENCODING_VERSION, value], default=_encode_numpy)


def deserialize_value(data: bytes) -> Any:
    """Invert `serialize_value`. It imports nothing, so `data` may come from a user's file."""
    return _strip_version(msgpack.unpackb(data, object_hook=_decode_array))


def pack_message(message: Any) -> bytes:
    """Encode an argument or a result of an actor call."""
    return msgpack.packb([ENCODING_VERSION, message], default=_encode_typed, strict_types=True)


def unpack_message(data: bytes) -> Any:
    """Invert `pack_message`. It imports the classes that `data` names: never pass it a file."""
    return _strip_version(msgpack.unpackb(data, object_hook=_decode_typed))


def _strip_version(envelope: list[Any]) -> Any:
    version, value = envelope
    if version != ENCODING_VERSION:
        raise ValueError(f"encoding version {version} is unsupported; expected {ENCODING_VERSION}")
    return value


def _encode_typed(value: Any) -> Any:
    if isinstance(value, tuple):
        is_named = hasattr(value, "_fields")
        class_name = f"{value.__module__}:{type(value).__qualname__}" if is_named else None
        return {_TUPLE_KEY: class_name, "items": list(value)}
    return list(value) if isinstance(value, list) else _encode_numpy(value)


def _decode_typed(fields: dict[str, Any]) -> Any:
    if _TUPLE_KEY not in fields:
        return _decode_array(fields)
    class_name, items = fields[_TUPLE_KEY], fields["items"]
    return _resolve_class(class_name)(*items) if class_name else tuple(items)


def _encode_numpy(value: np.ndarray | np.generic) -> Any:
    if isinstance(value, np.generic):
        return value.item()
    data = np.ascontiguousarray(value).reshape(-1).view(np.uint8).data
    return {_ARRAY_KEY: _encode_dtype(value.dtype), "shape": list(value.shape), "data": data}


def _decode_array(fields: dict[str, Any]) -> Any:
    if _ARRAY_KEY not in fields:
        return fields
    data = bytearray(fields["data"])  # kernels are compiled for writable arrays
    return np.frombuffer(data, _decode_dtype(fields[_ARRAY_KEY])).reshape(fields["shape"])


@cache
def _encode_dtype(dtype: np.dtype) -> bytes:
    return msgpack.packb(np.lib.format.dtype_to_descr(dtype))


@cache
def _decode_dtype(data: bytes) -> np.dtype:
    description = msgpack.unpackb(data, use_list=False)
    return np.dtype(description if isinstance(description, str) else list(description))


_resolve_class = cache(pkgutil.resolve_name)
