"""Dotted setting names, and introspection of the type annotations of settings."""

import re
from functools import cache
from typing import Any, Literal, get_args, get_origin

from pydantic import BaseModel

# Keys and zero-based list indices from the root of a scenario, such as ("events", 1, "at").
type SettingPath = tuple[str | int, ...]

_untyped_cache: Any = cache  # mypy does not know that types are hashable


def parse_setting_path(name: str) -> SettingPath:
    """Split a dotted name such as `events.2.at`, in which list items count from 1."""
    parts = (part.strip(" \t\"'") for part in name.split("."))
    return tuple(
        int(part) - 1 if re.fullmatch("[0-9]{1,9}", part) else normalize_key(part) for part in parts
    )


def format_setting_path(setting_path: SettingPath) -> str:
    return ".".join(str(part + 1) if isinstance(part, int) else part for part in setting_path)


def normalize_key(name: str) -> str:
    """Return `name` in lower case, with underscores for hyphens and spaces."""
    return re.sub(r"[-\s]", "_", name.strip().lower())


@_untyped_cache
def list_leaf_types(annotation: Any) -> list[Any]:
    """Return the models, plain types and literal values that `annotation` is composed of."""
    if get_origin(annotation) is Literal:
        return list(get_args(annotation))
    leaves = [leaf for argument in get_args(annotation) for leaf in list_leaf_types(argument)]
    return leaves or [annotation]


@_untyped_cache
def list_model_types(annotation: Any) -> list[type[BaseModel]]:
    return [
        leaf
        for leaf in list_leaf_types(annotation)
        if isinstance(leaf, type) and issubclass(leaf, BaseModel)
    ]


def list_choices(annotation: Any) -> list[str]:
    """Return the string literals that `annotation` allows."""
    return [leaf for leaf in list_leaf_types(annotation) if isinstance(leaf, str)]
