"""The commented scenario file that `zorbi init` writes, generated from the `Scenario` model."""

import textwrap
from collections.abc import Iterator

import tomli_w
from pydantic import BaseModel
from pydantic.fields import FieldInfo

from zorbi.scenario.model import Scenario
from zorbi.scenario.schema import list_choices, list_model_types

_LINE_WIDTH = 100
_FILE_HEADER = """\
# A zorbi scenario. To use a setting, remove the # before it.
# Values are the defaults, except where they are marked as examples.
# Times are ticks, or text such as "90s" or "12:00". Paths are relative to this file's directory."""

# TOML values for the settings that have no scalar default, by dotted name.
_EXAMPLE_VALUES = {
    "walls": "[[[0, 0], [1, 0]]]",
    "membranes": "[[[0, 1], [1, 1]]]",
    "cell_size": "1.0",
    "keep_out": '"keep_out.yaml"',
    "goal": '"5,0"',
    "goal_areas": "[[0, 0, 4, 4, 20]]",
    "robots": "20",
    "ticks": "5000",
    "orders": '"orders.csv"',
    "territories": "4",
    "station_cap": "3",
    "robot_size": "0.8",
    "speed": "1.5",
    "tick_seconds": "1.0",
    "battery_life": '"4h"',
    "charge_time": '"30min"',
    "chargers": "[[1, 1], [1, 3]]",
    "confidence": "10.0",
    "freeze_at": "500",
    "start_from": '"previous-run"',
    "landmarks": "16",
    "levels": "1",
    "sync_period": "10",
    "method": '"hdg"',
    "final_learning_rate": "0.3",
    "schedule_ticks": "1000",
    "landmark_cells": "[[2, 2], [7, 7]]",
    "neighbours": "6",
    "gamma_period": "50",
    "gamma_partition_at": "500",
    "gamma_heal_at": "800",
    "gamma_measure": "50",
    "actors": "2",
    "address": '"auto"',
    "checkpoint_every": "1000",
    "time_limit": "3600",
    "order_format.columns": '{ order = "Ref", release = "Created at" }',
    "order_format.timezone": '"Europe/Berlin"',
    "order_format.start": '"06:00"',
    "order_format.locations": '"locations.csv"',
    "order_format.snap": "1.0",
    "demand.rate": "0.1",
    "demand.orders": "200",
    "demand.duration": "2000",
    "demand.pickups": "[{ area = [0, 0, 9, 9], weight = 3 }, { area = [10, 0, 19, 9] }]",
    "demand.dropoffs": "[{ area = [0, 0, 0, 3] }]",
    "events.until": "600",
    "events.area": "[2, 2, 6, 4]",
    "events.trans_prob": "0.7",
    "events.speed_factor": "0.5",
    "events.robot": "0",
}


def build_scenario_template(world: str) -> str:
    """Return TOML in which only `world` is set. Tables come last, as TOML requires."""
    sections_by_topic: dict[str, list[str]] = {}
    table_sections: list[str] = []
    for name, field in Scenario.model_fields.items():
        if models := list_model_types(field.annotation):
            table_sections.append(_format_banner(name))
            table_sections += [_format_table(name, model) for model in models]
        elif isinstance(field.json_schema_extra, dict):
            topic = str(field.json_schema_extra["topic"])
            topic_sections = sections_by_topic.setdefault(topic, [_format_banner(topic)])
            topic_sections.append(_format_setting(name, field))

    world_comment = _format_comment(Scenario.model_fields["world"].description)
    sections = [_FILE_HEADER, f"{world_comment}\nworld = {_format_scalar(world)}"]
    for topic_sections in sections_by_topic.values():
        sections += topic_sections
    return "\n\n".join(sections + table_sections) + "\n"


def _format_table(table_name: str, model: type[BaseModel]) -> str:
    comment = _format_comment(model.__doc__)
    if "kind" in model.model_fields:  # an event; without blank lines, it is uncommented as a unit
        return "\n".join([comment, f"# [[{table_name}]]", *_format_event_lines(model)])
    settings = [
        _format_setting(f"{table_name}.{key}", field) for key, field in model.model_fields.items()
    ]
    return "\n\n".join([f"{comment}\n# [{table_name}]", *settings])


def _format_event_lines(model: type[BaseModel]) -> Iterator[str]:
    yield f"# kind = {_format_value('events.kind', model.model_fields['kind'])}"
    for key, field in model.model_fields.items():
        if key not in ("kind", "coordinates"):
            yield f"# {key} = {_format_value(f'events.{key}', field)}  # {field.description}"


def _format_setting(dotted_name: str, field: FieldInfo) -> str:
    description = field.description
    if len(choices := list_choices(field.annotation)) > 1:
        description = f"{description} One of {', '.join(map(_format_scalar, choices))}."
    key = dotted_name.rpartition(".")[2]
    suffix = "" if _has_scalar_default(field) else "  # example"
    return f"{_format_comment(description)}\n# {key} = {_format_value(dotted_name, field)}{suffix}"


def _format_value(dotted_name: str, field: FieldInfo) -> str:
    """Return the setting's default as TOML, or else an example: by default, its first choice."""
    if _has_scalar_default(field):
        return _format_scalar(field.default)
    if dotted_name in _EXAMPLE_VALUES:
        return _EXAMPLE_VALUES[dotted_name]
    choices = list_choices(field.annotation)
    return _format_scalar(choices[0] if choices else 1)


def _has_scalar_default(field: FieldInfo) -> bool:
    return isinstance(field.default, int | float | str)


def _format_scalar(value: float | str) -> str:
    return tomli_w.dumps({"key": value}).removeprefix("key = ").removesuffix("\n")


def _format_banner(topic: str) -> str:
    return f"# ---- {topic.replace('_', ' ').capitalize()} ".ljust(_LINE_WIDTH, "-")


def _format_comment(text: str | None) -> str:
    return textwrap.fill(text or "", _LINE_WIDTH, initial_indent="# ", subsequent_indent="# ")
