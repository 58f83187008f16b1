"""Applying a command-line flag or keyword argument on top of a scenario's settings."""

from collections.abc import Container
from copy import deepcopy
from typing import Any

from zorbi.scenario.errors import UnlocatedSettingError
from zorbi.scenario.schema import SettingPath, format_setting_path

# By dotted name: the key in the same table that cannot be set together with it.
_MUTUALLY_EXCLUSIVE_KEYS = {
    "orders": "demand",
    "demand": "orders",
    "speed": "tick_seconds",
    "tick_seconds": "speed",
    "demand.orders": "duration",
    "demand.duration": "orders",
}


def apply_override(
    settings: dict[str, Any],
    setting_path: SettingPath,
    value: Any,
    overridden_names: Container[str],
) -> None:
    """Set the value at `setting_path` in place, creating tables as needed.

    A mutually exclusive setting is removed, unless it is in `overridden_names` too.
    """
    container: Any = settings
    for depth, key in enumerate(setting_path):
        if isinstance(container, dict) and isinstance(key, str):
            if value is not None:
                _remove_excluded_setting(container, setting_path[: depth + 1], overridden_names)
            if container.get(key) is None:
                container[key] = {}
        elif not (isinstance(container, list) and key in range(len(container))):
            name = format_setting_path(setting_path)
            reason = f"there is no setting `{name}`. Items of a list count from 1."
            raise UnlocatedSettingError(setting_path, reason)
        if depth == len(setting_path) - 1:
            # Copy it, because a later override may modify its contents.
            container[key] = value if callable(value) else deepcopy(value)
        container = container[key]


def _remove_excluded_setting(
    table: dict[str, Any], setting_path: SettingPath, overridden_names: Container[str]
) -> None:
    excluded_key = _MUTUALLY_EXCLUSIVE_KEYS.get(format_setting_path(setting_path))
    if excluded_key is None:
        return
    if format_setting_path((*setting_path[:-1], excluded_key)) not in overridden_names:
        table.pop(excluded_key, None)
