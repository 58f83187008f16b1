"""Options that several commands share.

The option of each scenario setting is generated from its field in `Scenario`, so that its name,
default and description are defined once.
"""

import inspect
from collections.abc import Callable, Collection
from pathlib import Path
from typing import Annotated, Any, Literal, get_args, get_origin

import typer
from pydantic.fields import FieldInfo

from worlds.errors import UserError
from worlds.plugins import PluginReference
from worlds.units import Time
from zorbi.scenario.model import Scenario

_WORLD_HELP = "A map or instance file, a scenario .toml, or a generator such as open:30x30."
_VARY_HELP = "A setting and its values, as robots=10,20,30 or robots=10:60:10. Repeatable."
_SET_HELP = "A setting inside a table, such as demand.rate=200. Repeatable."
_SEEDS_HELP = "Runs per combination of settings, with consecutive seeds from --seed."

WorldArgument = Annotated[str, typer.Argument(metavar="WORLD", help=_WORLD_HELP)]
OutputDirectoryOption = Annotated[
    Path, typer.Option("--out", metavar="DIR", help="The output directory.")
]
OverwriteOption = Annotated[bool, typer.Option("--overwrite", help="Replace existing output.")]
SeedCountOption = Annotated[int, typer.Option("--seeds", metavar="N", help=_SEEDS_HELP)]
VaryOption = Annotated[
    list[str] | None, typer.Option("--vary", metavar="NAME=VALUES", help=_VARY_HELP)
]
_SetOption = Annotated[
    list[str] | None, typer.Option("--set", metavar="NAME=VALUE", help=_SET_HELP)
]
_SET_PARAMETER_NAME = "nested"  # the key of the --set values in a command's `**settings`

_METAVARS_BY_TYPE = {
    bool: "on|off",
    int: "N",
    float: "X",
    str: "TEXT",
    PluginReference: "FILE.py:NAME",
}
_METAVARS_BY_SETTING = {
    "orders": "FILE.csv",
    "keep_out": "FILE.yaml",
    "start_from": "DIR",
    "address": "ADDRESS",
    "hang_timeout": "SECONDS",
    "time_limit": "SECONDS",
    "cell_size": "METRES",
    "robot_size": "METRES",
    "speed": "M/S",
    "tick_seconds": "SECONDS",
    "trans_prob": "P",
    "sensor_noise": "P",
    "exploitation": "P",
}


def add_setting_options[Command: Callable[..., None]](
    command: Command, setting_names: Collection[str] = ()
) -> Command:
    """Replace `**settings` in the signature of `command` by one option per scalar setting.

    If `setting_names` is given, only those settings get an option, and there is no --set.
    """
    signature = inspect.signature(command)
    parameters = [
        parameter
        for parameter in signature.parameters.values()
        if parameter.kind != inspect.Parameter.VAR_KEYWORD
    ]
    if not setting_names:
        parameters.append(_build_keyword_parameter(_SET_PARAMETER_NAME, _SetOption))
    for name, field in Scenario.model_fields.items():
        is_selected = not setting_names or name in setting_names
        if is_selected and name != "world" and _format_metavar(field.annotation):
            parameters.append(_build_setting_parameter(name, field))
    command.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    command.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return command


def collect_setting_overrides(settings: dict[str, Any]) -> dict[str, Any]:
    """Return only the options that were passed, so that defaults never override a scenario file."""
    overrides = {name: value for name, value in settings.items() if value is not None}
    for assignment in overrides.pop(_SET_PARAMETER_NAME, ()):
        name, separator, value = assignment.partition("=")
        if not (separator and "." in name):
            raise UserError(
                f"--set {assignment}: expected a dotted name and a value, as in demand.rate=200."
            )
        overrides[name.strip()] = value.strip()
    return overrides


def parse_vary_options(assignments: list[str]) -> dict[str, str]:
    """Return the comma-separated values of each setting. Repeats of a name add to its values."""
    values_by_setting: dict[str, str] = {}
    for assignment in assignments:
        name, separator, values = assignment.partition("=")
        if not separator:
            raise UserError(
                f"--vary {assignment}: expected a setting and its values, as in robots=10,20,30."
            )
        values_by_setting[name] = f"{values_by_setting.get(name, '')},{values}"
    return values_by_setting


def _build_setting_parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    """Declare the option of one setting. `Scenario`, not Typer, parses and validates its value."""
    flag = name.replace("_", "-")
    value_type: Any
    if field.annotation is bool:
        value_type = bool | None
        declaration = f"--{flag}/--no-{flag}"
        metavar = None
        default = "on" if field.default else "off"
    else:
        value_type = str | None
        declaration = f"--{flag}"
        metavar = _METAVARS_BY_SETTING.get(name) or _format_metavar(field.annotation)
        default = field.default
    option = typer.Option(
        declaration,
        help=field.description,
        metavar=metavar,
        show_default=False if default is None else str(default),
        rich_help_panel=field.json_schema_extra["topic"],  # type: ignore[index, arg-type]
    )
    return _build_keyword_parameter(name, Annotated[value_type, option])


def _build_keyword_parameter(name: str, annotation: Any) -> inspect.Parameter:
    return inspect.Parameter(
        name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation
    )


def _format_metavar(annotation: Any) -> str:
    """Return the --help placeholder for a type, or "" if its values are tables or lists."""
    if get_origin(annotation) is Literal:
        return "|".join(get_args(annotation))
    if get_origin(annotation) is tuple:
        return ""
    if annotation == get_args(Time)[0]:  # pydantic strips the outer Annotated from `Time`
        return "TIME"
    if member_types := get_args(annotation):
        return "|".join(filter(None, map(_format_metavar, member_types)))
    return _METAVARS_BY_TYPE.get(annotation, "") if isinstance(annotation, type) else ""
