"""The metrics of a sweep: per run, and aggregated over the seeds of each configuration."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, NamedTuple

from worlds.units import Clock, Time
from zorbi.answers import compute_delivery_ticks, delivery_percentile
from zorbi.results.result import Result
from zorbi.studies.confidence import ConfidenceInterval, compute_confidence_interval

# Why a run's delivery times cannot show that a target is met. These are also values of `cause`.
type InvalidReason = Literal["flat_battery", "unreleased"]


class SweepRunMetrics(NamedTuple):
    """One run. Times are in seconds and throughput is per hour; without a time scale, in ticks."""

    metrics: dict[str, float]  # by column of runs.csv
    summary: dict[str, Any]  # `Result.summary`
    clock: Clock
    target_time: float | None
    invalid_reason: InvalidReason | None = None


def compute_run_metrics(result: Result, percentile: float, target: Time | None) -> SweepRunMetrics:
    clock, summary = result.clock, result.summary
    # If speed is varied, ticks are not comparable between runs, but seconds are.
    time_per_tick = clock.tick_seconds or 1
    metrics = {"ticks": summary["ticks"], "goals_per_tick": summary["goals_per_tick"]}
    metrics |= _compute_delivery_metrics(result, percentile, time_per_tick)
    for name, value in summary.get("gamma", {}).items():
        if value is not None:
            metrics[f"gamma_{name}"] = value
    target_time = None
    if target is not None:
        target_time = round(time_per_tick * clock.convert_to_fractional_ticks(target), 6)
    return SweepRunMetrics(metrics, summary, clock, target_time, _find_invalid_reason(result))


def _compute_delivery_metrics(
    result: Result, percentile: float, time_per_tick: float
) -> dict[str, float]:
    """Return the metrics of the orders released after the warm-up, or none if there are none."""
    order_results = result.work
    if order_results is None or not result.summary["orders"]["counted"]:
        return {}
    order_metrics = result.summary["orders"]
    warm_up_ticks = order_metrics["warm_up"]["ticks"]
    percentile_ticks = delivery_percentile(order_results, percentile, warm_up_ticks) or 0
    mean_ticks = float(compute_delivery_ticks(order_results, warm_up_ticks).mean())
    delay_ticks = 0.0 if result.delay is None else float(result.delay.sum(dtype=float))
    throughput_key = "per_hour" if result.clock.tick_seconds else "per_tick"
    busiest_station = order_metrics["bottleneck"]["station"]
    return {
        "delivery_percentile": round(time_per_tick * percentile_ticks, 6),
        "delivery_mean": time_per_tick * mean_ticks,
        "late_share": order_metrics["late_share"],
        "throughput": order_metrics["throughput"][throughput_key],
        "utilisation": order_metrics["utilisation"],
        "charging_share": order_metrics["charging_share"],
        "held_share": delay_ticks / max(int(order_results.working_ticks), delay_ticks, 1),
        "station_load": busiest_station["load"] if busiest_station else 0.0,
    }


def _find_invalid_reason(result: Result) -> InvalidReason | None:
    order_book = result.world.orders
    if order_book is None:
        return None
    order_metrics = result.summary["orders"]
    # Any prefix of an unbounded order stream is representative, but the peak demand of an orders
    # file may come after the end of the run.
    is_stream = result.scenario.demand is not None or order_book.open_orders_per_robot
    if order_metrics["statuses"]["unreleased"] and not is_stream:
        return "unreleased"
    return "flat_battery" if order_metrics["flat_share"] else None


@dataclass(frozen=True, eq=False)
class SweepConfiguration:
    """One point of the parameter grid, with a run for each seed, or the error that rejected it."""

    settings: dict[str, Any]  # the value of each varied setting
    runs: tuple[SweepRunMetrics, ...] = ()
    error_message: str | None = None

    @cached_property
    def intervals(self) -> dict[str, ConfidenceInterval]:
        """The confidence interval of each metric that all runs have."""
        names = self.runs[0].metrics if self.runs else {}
        return {
            name: compute_confidence_interval([run.metrics[name] for run in self.runs])
            for name in names
            if all(name in run.metrics for run in self.runs)
        }

    @property
    def robot_count(self) -> int:
        return max(run.summary["robots"] for run in self.runs)

    @property
    def target_time(self) -> float | None:
        return self.runs[0].target_time

    @property
    def delivery_time_interval(self) -> ConfidenceInterval:
        """The confidence interval of the delivery-time percentile."""
        return self.intervals["delivery_percentile"]

    @property
    def has_delivery_times(self) -> bool:
        return "delivery_percentile" in self.intervals

    @property
    def invalid_reason(self) -> InvalidReason | None:
        return next((run.invalid_reason for run in self.runs if run.invalid_reason), None)

    @property
    def meets_target(self) -> bool | None:
        """Whether all runs are valid and the upper confidence bound is within the target.

        None if there is no bound or no target.
        """
        if not self.has_delivery_times:
            return None
        upper_bound = self.delivery_time_interval.high
        if upper_bound is None or self.target_time is None:
            return None
        return not self.invalid_reason and upper_bound <= self.target_time

    def get_mean(self, metric: str) -> float:
        return self.intervals[metric].mean

    def format_time(self, time: float) -> str:
        """Format `time`, which is in seconds, or in ticks without a time scale."""
        clock = Clock(1 if self.runs[0].clock.tick_seconds else None)
        return clock.format_duration(time) if math.isfinite(time) else "never"


def group_by_other_settings(
    name: str, configurations: list[SweepConfiguration]
) -> list[tuple[dict[str, Any], list[SweepConfiguration]]]:
    """Group the configurations that differ only in setting `name`, with their shared settings."""
    groups: dict[str, tuple[dict[str, Any], list[SweepConfiguration]]] = {}
    for configuration in configurations:
        shared = {key: value for key, value in configuration.settings.items() if key != name}
        _, members = groups.setdefault(repr(shared), (shared, []))  # values may be unhashable
        members.append(configuration)
    return list(groups.values())
