"""Pickling of plugin code by value, so that worker processes need no copy of its source."""

import io
from annotationlib import Format, ForwardRef, get_annotations
from types import FunctionType
from typing import Any

import cloudpickle


class _CodePickler(cloudpickle.Pickler):
    """Pickles as text the annotations that cannot be evaluated, as with a type-only import.

    cloudpickle would evaluate a function's, and would pickle a `ForwardRef` with all its globals.
    """

    def reducer_override(self, value: Any) -> Any:
        if isinstance(value, ForwardRef):
            return str, (value.__forward_arg__,)
        if isinstance(value, FunctionType):
            try:
                get_annotations(value)
            except Exception:
                value.__annotations__ = get_annotations(value, format=Format.STRING)
        return super().reducer_override(value)


def pickle_code(target: Any) -> bytes:
    buffer = io.BytesIO()
    _CodePickler(buffer).dump(target)
    return buffer.getvalue()
