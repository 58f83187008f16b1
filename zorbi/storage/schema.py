"""Schemas that translate in-memory names to the names in a stored file, and back.

Each raises KeyError, ValueError or TypeError on data that it does not describe.
"""

from typing import Any, Protocol

import numpy as np


class Schema(Protocol):
    def encode_value(self, value: Any) -> Any: ...

    def decode_value(self, stored: Any) -> Any: ...


class Verbatim:
    """A value without field names: a scalar, a plain array, or data that a plugin defines."""

    def encode_value(self, value: Any) -> Any:
        return value

    def decode_value(self, stored: Any) -> Any:
        return stored


class StructuredArray:
    """An array of records. Each argument is `in_memory_name=(stored_name, dtype[, shape])`."""

    def __init__(self, **fields: tuple[str, str] | tuple[str, str, int]) -> None:
        self.stored_dtype = np.dtype(list(fields.values()))
        self.memory_dtype = np.dtype([(name, *field[1:]) for name, field in fields.items()])

    def encode_value(self, value: np.ndarray) -> np.ndarray:
        return _convert_dtype(value, self.memory_dtype, self.stored_dtype)

    def decode_value(self, stored: np.ndarray) -> np.ndarray:
        return _convert_dtype(stored, self.stored_dtype, self.memory_dtype)


class Mapping:
    """A dict, or None. Each argument is `in_memory_key=stored_key` or `=(stored_key, schema)`.

    Any key may be absent. Keys are written in the order of the arguments.
    """

    def __init__(self, **keys: str | tuple[str, Schema]) -> None:
        self._by_memory_key: dict[str, tuple[str, Schema]] = {
            key: (entry, Verbatim()) if isinstance(entry, str) else entry
            for key, entry in keys.items()
        }
        self._by_stored_key = {
            stored_key: (key, schema) for key, (stored_key, schema) in self._by_memory_key.items()
        }

    def encode_value(self, value: Any) -> Any:
        if value is None:
            return None
        if unknown_keys := value.keys() - self._by_memory_key.keys():
            raise KeyError(f"the stored format has no entry for {sorted(unknown_keys)}")
        return {
            stored_key: schema.encode_value(value[key])
            for key, (stored_key, schema) in self._by_memory_key.items()
            if key in value
        }

    def decode_value(self, stored: Any) -> Any:
        if stored is None:
            return None
        value = {}
        for stored_key, item in stored.items():
            key, schema = self._by_stored_key[stored_key]
            value[key] = schema.decode_value(item)
        return value


class Positional:
    """A dict, or None, that is stored as the list of its values in the order of `keys`."""

    def __init__(self, *keys: str) -> None:
        self._keys = keys

    def encode_value(self, value: Any) -> Any:
        return None if value is None else [value[key] for key in self._keys]

    def decode_value(self, stored: Any) -> Any:
        return None if stored is None else dict(zip(self._keys, stored, strict=True))


class ListOf:
    def __init__(self, item_schema: Schema) -> None:
        self._item_schema = item_schema

    def encode_value(self, value: Any) -> list[Any]:
        return [self._item_schema.encode_value(item) for item in value]

    def decode_value(self, stored: Any) -> list[Any]:
        return [self._item_schema.decode_value(item) for item in stored]


class TupleOf:
    def __init__(self, *item_schemas: Schema) -> None:
        self._item_schemas = item_schemas

    def encode_value(self, value: Any) -> list[Any]:
        pairs = zip(self._item_schemas, value, strict=True)
        return [schema.encode_value(item) for schema, item in pairs]

    def decode_value(self, stored: Any) -> tuple[Any, ...]:
        pairs = zip(self._item_schemas, stored, strict=True)
        return tuple(schema.decode_value(item) for schema, item in pairs)


def _convert_dtype(array: np.ndarray, source: np.dtype, target: np.dtype) -> np.ndarray:
    if array.dtype != source:
        raise TypeError(f"expected an array of {source}, got {array.dtype}")
    return array.view(target)
