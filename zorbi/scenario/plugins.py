"""Settings whose values are plugins: user code, named as FILE.py:Name or passed as an object.

Opening a stored run never executes its plugins. To resume it, the user must name them again.
"""

from collections import Counter
from pathlib import Path
from typing import Any, get_args

from worlds.errors import UserError
from worlds.plugins import PluginReference
from zorbi.scenario.model import Scenario
from zorbi.scenario.toml_file import resolve_relative_path

PLUGIN_SETTINGS = {
    name
    for name, field in Scenario.model_fields.items()
    if PluginReference in get_args(field.annotation)
}


def get_plugins(scenario: Scenario) -> dict[str, PluginReference]:
    """Return the plugins that `scenario` uses, by setting name."""
    values = {name: getattr(scenario, name) for name in sorted(PLUGIN_SETTINGS)}
    return {name: value for name, value in values.items() if isinstance(value, PluginReference)}


def list_plugin_paths(scenario: Scenario) -> list[Path]:
    return [plugin.source_path for plugin in get_plugins(scenario).values() if plugin.source_path]


def resolve_plugin_paths(settings: dict[str, Any], directory: Path) -> None:
    """Resolve each FILE.py:Name in `settings` against `directory`, in place."""
    for name in PLUGIN_SETTINGS & settings.keys():
        if isinstance(reference := settings[name], str) and ".py:" in reference.lower():
            settings[name] = resolve_relative_path(directory, reference)


def assign_unique_plugin_names(values: list[Any]) -> list[Any]:
    """Replace each function or class in a sweep's `values` by a uniquely named reference."""
    named_values = []
    name_counts = Counter[str]()
    for value in values:
        if callable(value):
            plugin = PluginReference.from_value(value)
            name_counts[plugin] += 1
            occurrence = name_counts[plugin]
            value = PluginReference(f"{plugin}_{occurrence}" if occurrence > 1 else plugin)
            value.preloaded_plugin = plugin.preloaded_plugin
        named_values.append(value)
    return named_values


def validate_plugins_unchanged(run_directory: Path, stored: Scenario, requested: Scenario) -> None:
    """Reject resuming with a different plugin. Its file may have moved, but its name must match."""
    for name in PLUGIN_SETTINGS:
        stored_value, requested_value = getattr(stored, name), getattr(requested, name)
        has_same_name = stored_value.rpartition(":")[2] == requested_value.rpartition(":")[2]
        if not (has_same_name and type(stored_value) is type(requested_value)):
            raise UserError(
                f"{run_directory}: it contains a run with another `{name}` ({stored_value!r:.80}), "
                "which cannot change when the run is resumed."
            )


def validate_plugins_loadable(scenario: Scenario) -> None:
    """Reject a plugin that only a stored run names."""
    for name, plugin in get_plugins(scenario).items():
        if plugin.load_disabled:
            raise UserError(
                f"This run's `{name}` is a plugin ({plugin!r:.200}), and zorbi does not execute "
                "code that only a run directory names. "
                f"To resume, name it again with --{name.replace('_', '-')}."
            )
