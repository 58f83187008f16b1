"""Loading a scenario from a world or a TOML file, and applying overrides to it."""

import os
import re
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from worlds.errors import UserError
from worlds.load import is_generator
from worlds.readers.npy import cache_array
from zorbi.scenario.errors import InvalidSettingError, UnlocatedSettingError, format_line_reference
from zorbi.scenario.model import Scenario
from zorbi.scenario.normalization import normalize_settings
from zorbi.scenario.overrides import apply_override
from zorbi.scenario.plugins import resolve_plugin_paths
from zorbi.scenario.schema import SettingPath, format_setting_path, parse_setting_path
from zorbi.scenario.toml_file import parse_scenario_text, read_scenario_text, resolve_relative_path
from zorbi.scenario.validation import validate_scenario

type ScenarioSource = str | os.PathLike[str] | np.ndarray | Scenario

_FILE_SETTING_PATHS = (
    ("world",),
    ("orders",),
    ("keep_out",),
    ("start_from",),
    ("order_format", "locations"),
)


def resolve_scenario(
    source: ScenarioSource, overrides: dict[str, Any]
) -> tuple[Scenario, Path | None]:
    """Return the validated scenario, and the path of its TOML file if it has one.

    `source` is a scenario, a .toml file, or a world: a file, a generator or an array. A key of
    `overrides` may be a dotted name inside a table or list, as in `demand.rate` or `events.2.at`.
    """
    if isinstance(source, np.ndarray):
        source = cache_array(source)
    toml_path, toml_text = None, ""
    if not isinstance(source, Scenario) and Path(source).suffix.lower() == ".toml":
        toml_path = Path(source)
        toml_text = read_scenario_text(toml_path)
    overridden_paths: list[SettingPath] = []
    try:
        if toml_path:
            settings = _parse_file_settings(toml_path, toml_text)
        else:
            settings = normalize_settings(
                source if isinstance(source, Scenario) else {"world": source}
            )
        for name, value in overrides.items():
            setting_path = parse_setting_path(name)
            overridden_paths.append(setting_path)
            apply_override(settings, setting_path, value, overridden_names=overrides)
        return validate_scenario(normalize_settings(settings)), toml_path
    except UnlocatedSettingError as error:
        setting_path, message = error.setting_path, error.reason
        is_overridden = any(setting_path[: len(prefix)] == prefix for prefix in overridden_paths)
        if toml_path and not is_overridden:
            message = f"{toml_path}{format_line_reference(setting_path, toml_text)}: {message}"
        raise InvalidSettingError(message, format_setting_path(setting_path)) from None
    except RecursionError:
        raise UserError(
            f"{toml_path or 'The scenario'}: its brackets are nested too deeply."
        ) from None


def _parse_file_settings(toml_path: Path, toml_text: str) -> dict[str, Any]:
    """Return the settings of a scenario file, with its paths resolved against its directory."""
    settings = normalize_settings(parse_scenario_text(toml_path, toml_text))
    rewrite_file_paths(settings, partial(resolve_relative_path, toml_path.parent))
    resolve_plugin_paths(settings, toml_path.parent)
    return settings


def rewrite_file_paths(settings: dict[str, Any], rewrite_path: Callable[[str], str]) -> None:
    """Apply `rewrite_path` to each setting that is the path of an input, in place."""
    for setting_path in _FILE_SETTING_PATHS:
        *table_names, key = setting_path
        table = settings.get(table_names[0]) if table_names else settings
        if not (isinstance(table, dict) and isinstance(path := table.get(key), str)):
            continue  # absent, or of a type that validation will reject
        if re.search(r"[\x00-\x1f]|^\s*$", path):  # TOML reads the \t of "maps\test" as a tab
            reason = f"`{key}` cannot be {path!r}. Give a file path, with forward slashes."
            raise UnlocatedSettingError(setting_path, reason)
        if not (key == "world" and is_generator(path)):
            table[key] = rewrite_path(path)
