"""Converting settings to plain data in canonical spelling, and rejecting unknown keys."""

import os
from typing import Any

from pydantic import BaseModel
from pydantic.fields import FieldInfo

from worlds.errors import suggest_name
from zorbi.scenario.errors import UnlocatedSettingError, format_setting_name
from zorbi.scenario.model import Scenario
from zorbi.scenario.schema import (
    SettingPath,
    list_choices,
    list_leaf_types,
    list_model_types,
    normalize_key,
)

_TOP_LEVEL_HINT = "A general setting must come before the first [table] header."


def normalize_settings(settings: Scenario | dict[str, Any]) -> dict[str, Any]:
    """Return a copy as dicts, lists and scalars, with keys and choices spelled as in `Scenario`."""
    return _normalize_value(settings, Scenario, ())


def get_table_fields(
    table: dict[str, Any], annotation: Any, table_path: SettingPath
) -> dict[str, FieldInfo]:
    """Return the fields that `table` may have. Those of an event depend on its `kind`."""
    models = list_model_types(annotation)
    if len(models) == 1:
        return models[0].model_fields
    models_by_kind = {
        list_choices(model.model_fields["kind"].annotation)[0]: model for model in models
    }
    kind = normalize_key(str(table.get("kind", "")))
    if kind not in models_by_kind:
        kind_path = (*table_path, "kind")
        problem = f"cannot be {kind!r:.80}" if kind else "is missing"
        reason = f"{format_setting_name(kind_path)} {problem}. {suggest_name(kind, models_by_kind)}"
        raise UnlocatedSettingError(kind_path, reason)
    return models_by_kind[kind].model_fields


def _normalize_value(value: Any, annotation: Any, setting_path: SettingPath) -> Any:
    if isinstance(value, BaseModel):
        value = value.model_dump(exclude_unset=True)
    elif isinstance(value, os.PathLike):
        value = os.fspath(value)
    elif hasattr(value, "tolist"):  # a NumPy array or scalar
        value = value.tolist()

    if isinstance(value, list | tuple):
        return [
            _normalize_value(item, annotation, (*setting_path, index))
            for index, item in enumerate(value)
        ]
    if isinstance(value, dict) and list_model_types(annotation):
        return _normalize_table(value, annotation, setting_path)
    if isinstance(value, bool) and {int, float} & set(list_leaf_types(annotation)):
        # pydantic would coerce it to 0 or 1.
        name = format_setting_name(setting_path)
        reason = f"{name} cannot be {str(value).lower()}: give a number."
        raise UnlocatedSettingError(setting_path, reason)
    if isinstance(value, str):
        choices = {normalize_key(choice): choice for choice in list_choices(annotation)}
        return choices.get(normalize_key(value), value)
    return value


def _normalize_table(
    table: dict[Any, Any], annotation: Any, table_path: SettingPath
) -> dict[str, Any]:
    normalized: dict[str, Any] = {}
    for name, value in table.items():
        key = normalize_key(str(name))
        if key in normalized:
            setting_path = (*table_path, key)
            reason = f"{format_setting_name(setting_path)} is set twice."
            raise UnlocatedSettingError(setting_path, reason)
        normalized[key] = value

    fields = get_table_fields(normalized, annotation, table_path)
    for key, value in normalized.items():
        setting_path = (*table_path, key)
        if key not in fields:
            hint = _suggest_key_fix(key, value, fields, is_nested=bool(table_path))
            reason = f"there is no setting {format_setting_name(setting_path)}. {hint}"
            raise UnlocatedSettingError(setting_path, reason)
        normalized[key] = _normalize_value(value, fields[key].annotation, setting_path)
    return normalized


def _suggest_key_fix(key: str, value: Any, fields: dict[str, FieldInfo], is_nested: bool) -> str:
    """Return a hint for a `key` that is not in `fields`: it is misplaced or misspelled."""
    if is_nested and key in Scenario.model_fields:
        return _TOP_LEVEL_HINT
    if isinstance(value, dict) and value and set(value) <= set(Scenario.model_fields):
        return f"Remove this header. {_TOP_LEVEL_HINT}"
    if is_nested or f"{key}s" in fields:  # `robot` is an event key, but usually means `robots`
        return suggest_name(key, fields)
    for table_name, field in Scenario.model_fields.items():
        if any(key in model.model_fields for model in list_model_types(field.annotation)):
            header = "[[events]]" if table_name == "events" else f"[{table_name}]"
            return f"It belongs under {header}."
    return suggest_name(key, fields)
