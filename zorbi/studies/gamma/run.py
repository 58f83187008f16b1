"""`zorbi.gamma.study_gamma`: run Γ strategies over world sizes, delays, losses and seeds."""

import os
import time
from collections.abc import Iterable, Mapping
from itertools import batched
from pathlib import Path
from typing import Any, cast

from worlds.errors import UserError
from zorbi.results.csv_export import write_csv_rows
from zorbi.scenario.loading import ScenarioSource, resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.scenario.settings.gamma import BUILT_IN_STRATEGY_NAMES
from zorbi.storage.output_directory import (
    REPORT_FILE,
    RUNS_FILE,
    SUMMARY_FILE,
    TIMELINE_FILE,
    OutputDirectory,
    OutputSpec,
)
from zorbi.studies.gamma.results import (
    GammaRunMetrics,
    GammaStudyResult,
    StudyCondition,
    compute_run_metrics,
)
from zorbi.studies.outputs import open_study, validate_study_directory
from zorbi.studies.parameter_grid import (
    build_parameter_grid,
    build_seed_scenarios,
    validate_seed_count,
)
from zorbi.studies.runner import Experiment, ProgressCallback

type AxisValues = str | Iterable[Any] | None

DEFAULT_SIZES = 32, 64  # side lengths, in cells
DEFAULT_DELAYS = 0, 10, 50  # ticks
DEFAULT_LOSSES = 0, 0.3  # probabilities
DEFAULT_MEASURE_PERIOD_TICKS = 20
MIN_SIZE = 8
MIN_TICKS = 100
MOVING_WALL_SETTINGS = {
    "ticks": 3_000,
    "rings": 1,  # regions store only their neighbours' landmarks, so every route depends on Γ
    "collisions": False,
    "trans_prob": 0.9,
    "gamma_period": 10,
}

_OUTPUT_FILES = RUNS_FILE, TIMELINE_FILE, REPORT_FILE, SUMMARY_FILE


def study_gamma(
    world: ScenarioSource | None = None,
    *,
    strategies: AxisValues = None,
    sizes: AxisValues = None,
    delays: AxisValues = None,
    losses: AxisValues = None,
    vary: Mapping[str, str | Iterable[Any]] | None = None,
    seeds: int = 3,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: ProgressCallback | None = None,
    **settings: Any,
) -> GammaStudyResult:
    """Run every combination, with `seeds` consecutive seeds from `seed`, and measure Γ in each.

    Without a `world`, each of `sizes` is the side length of an open grid with a moving wall.
    """
    start_time = time.perf_counter()
    validate_seed_count(seeds)
    if world and sizes is not None:
        raise UserError("`sizes` applies only to the built-in world. Omit `sizes` or the world.")
    vary = dict(vary or {})
    axes = {} if world else {"size": DEFAULT_SIZES if sizes is None else sizes}
    for name, argument, default in (
        ("gamma_delay", delays, DEFAULT_DELAYS),
        ("gamma_loss", losses, DEFAULT_LOSSES),
        ("gamma", strategies, BUILT_IN_STRATEGY_NAMES),
    ):
        axes[name] = _pop_axis_values(name, argument, default, vary, settings)
    parameter_grid = build_parameter_grid({**vary, **axes}, seeds)
    base_scenarios = []  # the first seed's scenario for each grid point
    for varied_settings in parameter_grid:
        overrides = settings | varied_settings | {"paths": False}
        scenario, scenario_path = _resolve_study_scenario(world, overrides)
        base_scenarios.append(scenario)
    scenarios = [
        scenario for base in base_scenarios for scenario in build_seed_scenarios(base, seeds)
    ]
    if out is not None:
        validate_study_directory(Path(out), overwrite, scenarios)
    experiment = Experiment(scenarios, fail_fast=True)
    output_spec = OutputSpec("study", _OUTPUT_FILES, scenario_path, list(experiment.source_paths))
    with open_study(experiment, out, scenarios[0], output_spec) as output_directory:
        # With `fail_fast`, errors are raised instead of returned.
        runs = cast(list[GammaRunMetrics], experiment.run(compute_run_metrics, progress))
        grid_points = zip(
            parameter_grid, base_scenarios, batched(runs, seeds, strict=True), strict=True
        )
        result = GammaStudyResult(
            conditions=[StudyCondition.from_runs(*grid_point) for grid_point in grid_points],
            worker_count=experiment.worker_count,
            elapsed_seconds=time.perf_counter() - start_time,
            out=output_directory.path if output_directory else None,
        )
        if output_directory:
            _write_outputs(output_directory, result)
    return result


def build_moving_wall_events(size: int, tick_count: int) -> list[dict[str, Any]]:
    """Return the events of a central north-south wall, with a gap at the bottom, top and bottom.

    `size` is the side length of the grid. The wall's schedule scales with `tick_count`.
    """
    column, gap_length = size // 2, size // 8
    bottom_gap_area = column, 0, column, size - gap_length - 1
    top_gap_area = column, gap_length, column, size - 1
    areas = bottom_gap_area, top_gap_area, bottom_gap_area
    start_ticks = [tick_count * numerator // 30 for numerator in (3, 11, 19)]
    end_ticks = [*start_ticks[1:], None]
    return [
        {
            "kind": "wall",
            "side": "east",
            "area": list(area),
            "coordinates": "cells",
            "at": start_tick,
            "until": end_tick,
        }
        for area, start_tick, end_tick in zip(areas, start_ticks, end_ticks, strict=True)
    ]


def _pop_axis_values(
    name: str,
    argument: AxisValues,
    default: Iterable[Any],
    vary: dict[str, Any],
    settings: dict[str, Any],
) -> Any:
    """Return the values of setting `name`, and remove it from `vary` and `settings`.

    They come from one of `argument`, `vary` and `settings`, or else from `default`.
    """
    single_value = [settings.pop(name)] if name in settings else None
    sources = argument, vary.pop(name, None), single_value
    given = [values for values in sources if values is not None]
    if len(given) > 1:
        raise UserError(f"`{name}` is given twice. Give all of its values in one argument.")
    return given[0] if given else default


def _resolve_study_scenario(
    world: ScenarioSource | None, settings: dict[str, Any]
) -> tuple[Scenario, Path | None]:
    """Return a scenario with Γ measurement enabled, and the scenario file's path, if any."""
    if world:
        scenario, scenario_path = resolve_scenario(world, settings)
    else:
        scenario, scenario_path = _build_moving_wall_scenario(**settings), None
    period_ticks = scenario.gamma_measure or DEFAULT_MEASURE_PERIOD_TICKS
    scenario, _ = resolve_scenario(scenario, {"gamma_measure": period_ticks})
    return scenario, scenario_path


def _build_moving_wall_scenario(size: Any, **settings: Any) -> Scenario:
    if type(size) is not int or size < MIN_SIZE:
        raise UserError(
            f"`sizes` cannot contain {size!r}: a side length is an integer of {MIN_SIZE} or more."
        )
    scenario, _ = resolve_scenario(f"open:{size}x{size}", MOVING_WALL_SETTINGS | settings)
    tick_count = scenario.ticks or 0
    if tick_count < MIN_TICKS:
        raise UserError(
            f"`ticks` is {scenario.ticks}, but the moving wall requires at least {MIN_TICKS}."
        )
    events = [*scenario.events, *build_moving_wall_events(size, tick_count)]
    return resolve_scenario(scenario, {"events": events})[0]


def _write_outputs(output_directory: OutputDirectory, result: GammaStudyResult) -> None:
    from zorbi.studies.gamma.report import build_gamma_report  # matplotlib is slow to import

    write_csv_rows(output_directory / RUNS_FILE, result.runs)
    write_csv_rows(output_directory / TIMELINE_FILE, result.timeline)
    build_gamma_report(result).write(output_directory / REPORT_FILE)
    # Written last, because its presence marks the study as finished.
    output_directory.write_json(SUMMARY_FILE, result.summary)
