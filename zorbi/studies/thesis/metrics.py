"""The metrics and the learning curve of one run of a thesis experiment (thesis §3.3)."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from worlds.grid import Grid
from zorbi.results.result import Result
from zorbi.scenario.model import Scenario
from zorbi.scenario.settings.execution import EXECUTION_SETTINGS
from zorbi.simulation.live import run
from zorbi.studies.layout import LAYOUT_METRICS, layout_quality

BUCKET_TICKS = 500  # the bucket width of the thesis's learning curves

_TIMING_METRICS = {"seconds", "steps_per_second"}
_warmed_up_methods: set[str | None] = set()  # the methods whose kernels this process has loaded


class ThesisRunMetrics(NamedTuple):
    seed: int
    metrics: dict[str, float]  # by key of `design.METRICS`
    learning_curve: np.ndarray  # (bucket_count, 2): the last tick, and goals per robot per tick
    final_layout: tuple[Grid, np.ndarray, np.ndarray]  # the grid, its regions and their landmarks


def compute_arm_key(scenario: Scenario) -> str:
    """Return a key that is equal for all seeds of an arm, and for arms with equal settings."""
    return scenario.model_dump_json(exclude={"seed", *EXECUTION_SETTINGS})


def compute_run_metrics(
    result: Result, requested_metrics: Mapping[str, set[str]]
) -> ThesisRunMetrics:
    """Compute the performance factor, the timings, and the layout metrics that are requested.

    `requested_metrics` maps each arm key to the names of its metrics.
    """
    metric_names = requested_metrics[compute_arm_key(result.scenario)]
    if metric_names & _TIMING_METRICS and result.scenario.method not in _warmed_up_methods:
        # The first run of a method includes the time to load its kernels, so repeat it.
        _warmed_up_methods.add(result.scenario.method)
        result = run(result.scenario)
    robot_count = result.summary["robots"]
    step_count = robot_count * result.summary["ticks"]
    steps_per_second = result.summary["steps_per_second"]
    metrics = {
        "performance": result.goals_per_tick / robot_count,
        "seconds": step_count / steps_per_second if steps_per_second else 0.0,
        "steps_per_second": steps_per_second,
    }
    if layout_metric_names := [name for name in LAYOUT_METRICS if name in metric_names]:
        quality = layout_quality(result)
        metrics |= {name: LAYOUT_METRICS[name](quality) for name in layout_metric_names}
    return ThesisRunMetrics(
        result.scenario.seed,
        metrics,
        learning_curve=resample_curve(result.curve) / [1, robot_count],
        final_layout=(result.world.grid, result.regions, result.landmarks),
    )


def resample_curve(curve: np.ndarray, bucket_ticks: int = BUCKET_TICKS) -> np.ndarray:
    """Resample rows of (last tick, goals per tick) into buckets of `bucket_ticks` ticks.

    The goals of a row that overlaps two buckets are divided between them in proportion.
    """
    row_edges = np.append(0, curve[:, 0])
    cumulative_goals = np.append(0, np.cumsum(curve[:, 1] * np.diff(row_edges)))
    last_tick = row_edges[-1]
    bucket_edges = np.append(np.arange(0, last_tick, bucket_ticks), last_tick)
    goal_counts = np.diff(np.interp(bucket_edges, row_edges, cumulative_goals))
    return np.column_stack([bucket_edges[1:], goal_counts / np.diff(bucket_edges)])
