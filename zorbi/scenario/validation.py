"""Validating normalized settings, and translating pydantic's errors into short messages."""

import re
import reprlib
from collections.abc import Mapping
from typing import Any

from pydantic import ValidationError
from pydantic.fields import FieldInfo

from worlds.errors import suggest_name
from worlds.plugins import PluginReference
from zorbi.scenario.errors import UnlocatedSettingError, format_setting_name
from zorbi.scenario.model import Scenario
from zorbi.scenario.normalization import get_table_fields
from zorbi.scenario.schema import (
    SettingPath,
    format_setting_path,
    list_choices,
    list_leaf_types,
    list_model_types,
)

_CAUSES_BY_ERROR_TYPE = {
    "missing": "it has too few values",
    "too_long": "it has too many values",
    "tuple_type": "it should be a list in square brackets",
    "model_type": "it should be a table of settings",
    "model_attributes_type": "it should be a table of settings",
}


def validate_scenario(settings: dict[str, Any]) -> Scenario:
    """Return the scenario, or raise UnlocatedSettingError for the first invalid setting."""
    try:
        return Scenario.model_validate(settings)
    except ValidationError as error:
        raise _translate_error(error.errors(include_url=False)[0], settings) from None


def _translate_error(details: Mapping[str, Any], settings: dict[str, Any]) -> UnlocatedSettingError:
    """Convert one item of `ValidationError.errors()`."""
    setting_path, value, field = _resolve_error_location(details["loc"], settings)
    name = format_setting_name(setting_path)
    error_type = details["type"]
    message = details["msg"].removeprefix("Value error, ").rstrip(".")

    if error_type == "value_error" and isinstance(value, dict):
        # Settings of one table conflict. Report the line of the first that the message names.
        named_keys = [key for key in re.findall(r"`(\w+)`", message) if key in value]
        prefix = f"in {name}, " if setting_path else ""
        return UnlocatedSettingError((*setting_path, *named_keys[:1]), f"{prefix}{message}.")

    assert field is not None
    if error_type == "missing" and value is None:
        reason = f"{name} is missing. {field.description}"
    elif error_type == "literal_error":
        suggestion = suggest_name(str(value), list_choices(field.annotation))
        reason = f"{name} cannot be {reprlib.repr(value)}. {suggestion}"
        if PluginReference in list_leaf_types(field.annotation):
            reason += " Name a plugin as FILE.py:Name."
    else:
        cause = _format_cause(error_type, message, value, setting_path)
        reason = f"{name} cannot be {reprlib.repr(value)}: {cause}. ({field.description})"
    return UnlocatedSettingError(setting_path, reason)


def _format_cause(error_type: str, message: str, value: Any, setting_path: SettingPath) -> str:
    """Reword pydantic's `message` in terms of TOML instead of Python types."""
    if error_type == "tuple_type" and isinstance(value, dict):
        return f"it is a list, so start each item with [[{format_setting_path(setting_path)}]]"
    if error_type == "too_long" and len(value) > 4:  # keep the counts in the message
        return message.replace("Tuple", "it").replace(" after validation", "")
    default_cause = message.replace("Input should", "it should").split(", unable")[0]
    return _CAUSES_BY_ERROR_TYPE.get(error_type, default_cause)


def _resolve_error_location(
    location: SettingPath, settings: dict[str, Any]
) -> tuple[SettingPath, Any, FieldInfo | None]:
    """Return the path, value and field of the setting at a pydantic error's `location`.

    A location also names members of unions. Those parts are skipped.
    """
    setting_path: SettingPath = ()
    value: Any = settings
    field = None
    for part in location:
        annotation = field.annotation if field else Scenario
        if isinstance(value, dict) and list_model_types(annotation):
            fields = get_table_fields(value, annotation, setting_path)
            if part in fields:
                setting_path = (*setting_path, part)
                value, field = value.get(part), fields[str(part)]
        elif isinstance(value, list) and part in range(len(value)):
            setting_path = (*setting_path, part)
            value = value[int(part)]
    return setting_path, value, field
