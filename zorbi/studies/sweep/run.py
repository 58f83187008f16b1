"""`zorbi.sweep`: run a parameter grid over several seeds, and recommend a fleet size."""

import os
import time
from collections.abc import Iterable, Iterator, Mapping
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import TypeAdapter, ValidationError

from worlds.errors import UserError
from worlds.units import Time
from zorbi.config.run_config import RunConfig
from zorbi.results.csv_export import write_csv_rows
from zorbi.scenario.loading import ScenarioSource, resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.storage.output_directory import (
    REPORT_FILE,
    RUNS_FILE,
    SUMMARY_FILE,
    OutputDirectory,
    OutputSpec,
)
from zorbi.studies.outputs import open_study, validate_study_directory
from zorbi.studies.parameter_grid import (
    build_parameter_grid,
    build_seed_scenarios,
    validate_seed_count,
)
from zorbi.studies.runner import Experiment, ProgressCallback
from zorbi.studies.sweep.fleet_sizing import recommend_fleet_size
from zorbi.studies.sweep.metrics import SweepConfiguration, SweepRunMetrics, compute_run_metrics
from zorbi.studies.sweep.results import SweepResult

_OUTPUT_FILES = RUNS_FILE, REPORT_FILE, SUMMARY_FILE


class _GridPoint(NamedTuple):
    """One combination of the varied settings, before it is run."""

    settings: dict[str, Any]
    scenarios: list[Scenario]  # one per seed; empty if the settings are invalid
    error_message: str | None = None


def sweep(
    world: ScenarioSource,
    vary: Mapping[str, str | Iterable[Any]] | None = None,
    *,
    seeds: int = 5,
    target: Time | None = None,
    percentile: float = 95,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: ProgressCallback | None = None,
    **settings: Any,
) -> SweepResult:
    """Run every combination of the values in `vary`, with `seeds` consecutive seeds from `seed`.

    With a `target` for the `percentile` of delivery times, recommend the smallest fleet whose
    upper confidence bound meets it. `settings` override the scenario's, as in `zorbi.run`.
    """
    start_time = time.perf_counter()
    validate_seed_count(seeds)
    _validate_target(target, percentile)
    parameter_grid = build_parameter_grid(vary or {}, seeds)
    grid_points, scenario_path = _resolve_grid_points(world, settings, parameter_grid, seeds)
    scenarios = [scenario for grid_point in grid_points for scenario in grid_point.scenarios]
    if out is not None:
        validate_study_directory(Path(out), overwrite, scenarios)
    experiment = Experiment(scenarios, partial(_validate_run_config, target=target))
    output_spec = OutputSpec("sweep", _OUTPUT_FILES, scenario_path, list(experiment.source_paths))
    measure = partial(compute_run_metrics, percentile=percentile, target=target)
    with open_study(experiment, out, scenarios[0], output_spec) as output_directory:
        run_results = iter(experiment.run(measure, progress))
        configurations = [_collect_runs(grid_point, run_results) for grid_point in grid_points]
        if not any(configuration.runs for configuration in configurations):
            raise UserError(configurations[0].error_message)
        result = SweepResult(
            configurations,
            verdicts=[] if target is None else recommend_fleet_size(configurations, percentile),
            percentile=percentile,
            target=target,
            worker_count=experiment.worker_count,
            elapsed_seconds=time.perf_counter() - start_time,
            out=output_directory.path if output_directory else None,
        )
        if output_directory:
            _write_outputs(output_directory, result)
    return result


def _validate_target(target: Time | None, percentile: float) -> None:
    if not 1 <= percentile <= 100:
        raise UserError(f"`percentile` cannot be {percentile:g}: give 1 to 100, such as 95.")
    if target is None:
        return
    try:
        TypeAdapter(Time).validate_python(target)
    except ValidationError:
        raise UserError(
            f'`target` cannot be {target!r}: give a number of ticks, or a time such as "10min".'
        ) from None


def _validate_run_config(run_config: RunConfig, target: Time | None) -> None:
    """Raise UserError if the run's delivery times cannot be compared with `target`."""
    if target is None:
        return
    if run_config.world.orders is None:
        raise UserError("`target` is a delivery time, so it requires `orders` or a [demand] table.")
    try:
        run_config.clock.convert_to_fractional_ticks(target)
    except UserError as error:
        raise UserError(f"`target`: {error}") from None


def _resolve_grid_points(
    world: ScenarioSource,
    base_settings: dict[str, Any],
    parameter_grid: list[dict[str, Any]],
    seed_count: int,
) -> tuple[list[_GridPoint], Path | None]:
    """Return the grid points and the scenario file's path. Raise UserError if all are invalid."""
    grid_points = []
    scenario_path = None
    for settings in parameter_grid:
        try:
            overrides = base_settings | settings | {"paths": False}
            scenario, scenario_path = resolve_scenario(world, overrides)
            grid_points.append(_GridPoint(settings, build_seed_scenarios(scenario, seed_count)))
        except UserError as error:
            grid_points.append(_GridPoint(settings, [], str(error)))
    if not any(grid_point.scenarios for grid_point in grid_points):
        raise UserError(grid_points[0].error_message)
    return grid_points, scenario_path


def _collect_runs(
    grid_point: _GridPoint, run_results: Iterator[SweepRunMetrics | UserError]
) -> SweepConfiguration:
    """Consume one of `run_results` for each scenario of `grid_point`.

    An error in any seed rejects the configuration: a mean over the other seeds would be biased.
    """
    seed_results = list(islice(run_results, len(grid_point.scenarios)))
    runs = []
    for result in seed_results:
        if isinstance(result, UserError):
            return SweepConfiguration(grid_point.settings, error_message=str(result))
        runs.append(result)
    return SweepConfiguration(grid_point.settings, tuple(runs), grid_point.error_message)


def _write_outputs(output_directory: OutputDirectory, result: SweepResult) -> None:
    from zorbi.studies.sweep.report import build_sweep_report  # matplotlib is slow to import

    write_csv_rows(output_directory / RUNS_FILE, result.runs)
    build_sweep_report(result).write(output_directory / REPORT_FILE)
    # Written last, because its presence marks the sweep as finished.
    output_directory.write_json(SUMMARY_FILE, result.summary)
