"""The settings form, generated from the `Scenario` model.

The form accepts only numbers, booleans, times and enumerated values. This is a security boundary:
whatever settings are added to the model, a client cannot name a file, a cluster or code.
"""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple, get_args, get_origin

from pydantic.fields import FieldInfo

from worlds.errors import UserError
from worlds.generators import GENERATORS
from worlds.settings.orders import Demand
from worlds.units import Time
from zorbi.scenario.errors import InvalidSettingError
from zorbi.scenario.loading import resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.scenario.schema import list_choices, list_leaf_types, list_model_types
from zorbi.scenario.settings.execution import EXECUTION_SETTINGS
from zorbi.viewer.protocol import FormField

_GENERATOR_PATTERN = re.compile(
    rf"(?:{'|'.join(GENERATORS)}):\d+[x×]\d+(?::[\d.]+)?", re.IGNORECASE
)
_EXAMPLE_WORLDS = "maze:10x10:1", "rooms:53x35", "warehouse:80x46", "random:64x64", "open:30x30"
_HIDDEN_SETTINGS = EXECUTION_SETTINGS - {"actors"}
# These apply to one map only, and are removed when the world changes.
_MAP_SPECIFIC_SETTINGS = {
    *("walls", "membranes", "events", "keep_out", "start_from", "orders", "order_format"),
    *("chargers", "battery_life", "charge_time", "goal", "goal_areas", "landmark_cells"),
}


class _EditableSetting(NamedTuple):
    name: str  # dotted, for a setting inside a table
    topic: str
    field_info: FieldInfo


def describe_fields(scenario: Scenario, initial_scenario: Scenario) -> list[FormField]:
    """Return the form's fields, with their values in `scenario`.

    `initial_scenario` is the one from the command line. Its world is always offered.
    """
    world_field = FormField(
        name="world",
        topic="World",
        description=f"The world from the command line, or {', '.join(GENERATORS)} with a size.",
        value=scenario.world,
        is_checkbox=False,
        suggestions=list(dict.fromkeys([initial_scenario.world, *_EXAMPLE_WORLDS])),
    )
    setting_fields = [
        _describe_field(setting, scenario) for setting in _iterate_editable_settings()
    ]
    return [world_field, *setting_fields]


def apply_changes(
    scenario: Scenario, initial_scenario: Scenario, changed_fields: dict[str, str]
) -> Scenario:
    """Return `scenario` with the text of `changed_fields` applied. "" restores a default."""
    field_infos = {setting.name: setting.field_info for setting in _iterate_editable_settings()}
    settings = scenario.model_dump(exclude_unset=True)
    for name, raw_text in changed_fields.items():
        text = raw_text.strip()
        if name == "world":
            settings = _replace_world(settings, text, initial_scenario)
            continue
        if name not in field_infos:
            raise InvalidSettingError(f"`{name[:80]}` can be set only on the command line.", name)
        field_info = field_infos[name]
        if text and _is_enumerated(field_info) and text not in _list_choices(field_info):
            raise InvalidSettingError("Choose one of the listed values.", name)
        _set_value(settings, name, text)
    if "demand.rate" in changed_fields and not changed_fields["demand.rate"].strip():
        settings["demand"] = None  # an empty rate disables generated orders
    changed_scenario, _ = resolve_scenario(settings.pop("world"), settings)
    return changed_scenario


def find_error_field(error: UserError) -> str:
    """Return the name of the field beside which to show `error`.

    It is the error's own setting, else the last field that the message names, else "world".
    """
    if isinstance(error, InvalidSettingError) and error.setting_name:
        return "demand.orders" if error.setting_name == "demand" else error.setting_name
    field_names = {setting.name for setting in _iterate_editable_settings()}
    quoted_names = re.findall(r"`([\w.]+)`", str(error))
    return next((name for name in reversed(quoted_names) if name in field_names), "world")


def _describe_field(setting: _EditableSetting, scenario: Scenario) -> FormField:
    value: Any = scenario
    for key in setting.name.split("."):
        value = getattr(value, key, None)
    field = FormField(
        name=setting.name,
        topic=setting.topic,
        description=setting.field_info.description,
        value=_format_value(value),
        is_checkbox=setting.field_info.annotation is bool,
    )
    if _is_enumerated(setting.field_info):
        # The current value may be a plugin from the command line, which is not in the enumeration.
        field["choices"] = list(dict.fromkeys([*_list_choices(setting.field_info), field["value"]]))
    return field


def _set_value(settings: dict[str, Any], dotted_name: str, text: str) -> None:
    """Set one entry of `settings` in place, or remove it if `text` is empty."""
    table_name, _, key = dotted_name.rpartition(".")
    table = settings
    if table_name:
        table = settings[table_name] = settings.get(table_name) or {}
    table.pop(key, None)
    if text:
        table[key] = int(text) if re.fullmatch("[0-9]{1,30}", text) else text


def _replace_world(
    settings: dict[str, Any], world: str, initial_scenario: Scenario
) -> dict[str, Any]:
    """Return `settings` for `world`, which must be a generator or the initial world."""
    general_settings = {
        name: value for name, value in settings.items() if name not in _MAP_SPECIFIC_SETTINGS
    }
    if world == initial_scenario.world:
        restored_names = {"world", *_MAP_SPECIFIC_SETTINGS}
        map_settings = initial_scenario.model_dump(include=restored_names, exclude_unset=True)
        return general_settings | map_settings
    if not _GENERATOR_PATTERN.fullmatch(world):
        raise InvalidSettingError(
            "Enter a generator and a size, such as maze:31x31. "
            "To open a file, name it on the command line.",
            "world",
        )
    return general_settings | {"world": world}


def _iterate_editable_settings() -> Iterator[_EditableSetting]:
    for name, field_info in Scenario.model_fields.items():
        metadata = field_info.json_schema_extra
        if not isinstance(metadata, dict) or name in _HIDDEN_SETTINGS:
            continue
        topic = str(metadata["topic"])
        if name == "demand":
            for key in "rate", "orders":
                yield _EditableSetting(f"demand.{key}", topic, Demand.model_fields[key])
        elif _is_editable_type(field_info.annotation):
            yield _EditableSetting(name, topic, field_info)


def _is_editable_type(annotation: Any) -> bool:
    """Whether `annotation` is a time, or a scalar type that does not accept arbitrary strings."""
    member_types = get_args(annotation)
    if annotation == get_args(Time)[0] or Time in member_types:
        return True
    is_sequence = any(get_origin(member) is tuple for member in (annotation, *member_types))
    leaves = list_leaf_types(annotation)  # types, and the values of any Literal
    if is_sequence or str in leaves or list_model_types(annotation):
        return False
    return any(leaf in (bool, int, float) or isinstance(leaf, str) for leaf in leaves)


def _is_enumerated(field_info: FieldInfo) -> bool:
    """Whether an editable setting takes only named values, and no number or boolean."""
    return not any(leaf in (bool, int, float) for leaf in list_leaf_types(field_info.annotation))


def _list_choices(field_info: FieldInfo) -> list[str]:
    """Return the named values of a setting, preceded by "" if its default is None."""
    choices = list_choices(field_info.annotation)
    return ["", *choices] if field_info.default is None else choices


def _format_value(value: Any) -> str:
    if value is None:
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        return f"{value:.15g}"
    return str(value)
