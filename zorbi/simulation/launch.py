"""From a user's arguments to the configuration of a new or resumed run, and its output files."""

from pathlib import Path
from typing import Any, NamedTuple

from worlds.errors import UserError
from zorbi.config.run_config import RunConfig, build_run_config
from zorbi.scenario.loading import ScenarioSource, resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.scenario.plugins import PLUGIN_SETTINGS, get_plugins
from zorbi.scenario.settings.execution import EXECUTION_SETTINGS
from zorbi.storage import output_directory as files
from zorbi.storage.run_config import read_run_config


class LaunchRequest(NamedTuple):
    """With `output_spec`, a new run starts in `output_directory`. Without, that run resumes."""

    run_config: RunConfig
    output_directory: Path | None = None
    output_spec: files.OutputSpec | None = None


def build_launch_request(
    source: ScenarioSource,
    settings: dict[str, Any],
    directory: Path | None,
    overwrite: bool,
    resume: bool,
) -> LaunchRequest:
    scenario, scenario_path = resolve_scenario(source, settings)
    if directory is None:
        return LaunchRequest(build_run_config(scenario))
    if resume and (directory / files.RUN_CONFIG_FILE).exists():
        overrides = scenario.model_dump(include=EXECUTION_SETTINGS) | get_plugins(scenario)
        run_config = read_run_config(directory / files.RUN_CONFIG_FILE, overrides)
        _validate_same_scenario(directory, run_config.scenario, scenario)
        files.validate_source_hashes(directory)
        return LaunchRequest(run_config, directory)
    may_replace = overwrite or (resume and files.has_run_manifest(directory))
    files.validate_output_directory(directory, may_replace)
    run_config = build_run_config(scenario)
    output_names, source_paths = list_output_names(run_config), run_config.world.source_paths
    output_spec = files.OutputSpec("run", output_names, scenario_path, source_paths)
    return LaunchRequest(run_config, directory, output_spec)


def build_resume_request(directory: Path, settings: dict[str, Any]) -> LaunchRequest:
    if fixed_names := settings.keys() - EXECUTION_SETTINGS - PLUGIN_SETTINGS:
        raise UserError(f"`{min(fixed_names)}` cannot change when a run is resumed.")
    files.validate_files_exist(directory, [files.RUN_CONFIG_FILE], "run to resume")
    overrides = {"address": None, "nodes": 1, "time_limit": None} | settings
    return LaunchRequest(read_run_config(directory / files.RUN_CONFIG_FILE, overrides), directory)


def list_output_names(run_config: RunConfig) -> list[str]:
    """Return the names of the files that this run writes. Other names are free for the user."""
    scenario = run_config.scenario
    names = [files.RUN_CONFIG_FILE, files.RECORDS_FILE, files.SUMMARY_FILE, files.CURVE_FILE]
    names += files.REGIONS_FIGURE_FILE, files.CURVE_FIGURE_FILE
    if scenario.paths:
        names += files.PATHS_FILE, files.GOALS_FILE
    if scenario.gamma_measure:
        names.append(files.GAMMA_FILE)
    if run_config.coordinator_config:
        names.append(files.TRAFFIC_FIGURE_FILE)
    if run_config.world.orders is not None:
        names += files.DELIVERIES_FILE, files.REPORT_FILE
        if scenario.mode == "relay":
            names.append(files.HANDOVERS_FILE)
    return names


def _validate_same_scenario(directory: Path, stored: Scenario, requested: Scenario) -> None:
    requested_values = requested.model_dump(mode="json")
    for name, stored_value in stored.model_dump(mode="json").items():
        if stored_value != requested_values[name]:
            raise UserError(
                f"{directory}: it contains a run with another `{name}` ({stored_value!r:.80}). "
                f"{files.RESUME_HINT}"
            )
