"""Measures the accuracy, staleness and cost of Γ during a run, without affecting the run."""

from dataclasses import astuple
from itertools import pairwise

import numpy as np

from coordinator.gamma.accuracy import Accuracy, compute_accuracy, select_sample_targets
from coordinator.gamma.counters import CostCounters
from coordinator.gamma.endpoint import GammaEndpoint
from coordinator.gamma.graph import Graph
from regions.edge_reports import get_edge_costs, get_gamma_columns
from regions.gamma import UNREACHABLE
from zorbi.config.defaults import round_up_to_sync
from zorbi.engine.actor_group import ActorGroup
from zorbi.engine.history import LearningCurve
from zorbi.runtime.transport import ActorHandle
from zorbi.scenario.model import Scenario

RECOVERY_ERROR_THRESHOLD = 0.01  # the error at or below which Γ has recovered from a map change
INSTANTANEOUS_METRICS = "error", "wrong_hops", "loops", "age"  # at the tick of a measurement
COUNTER_METRICS = "messages", "bytes", "cpu_seconds"  # since the previous measurement
_FLOAT_COLUMNS = *INSTANTANEOUS_METRICS, *COUNTER_METRICS, "goals_per_tick"
MEASUREMENT = np.dtype([("tick", "i8"), *((name, "f8") for name in _FLOAT_COLUMNS)])

# Of `GammaMonitor.history`, in which the counters are cumulative. Checkpoints store this order.
_HISTORY_COLUMNS = "tick", *INSTANTANEOUS_METRICS, *COUNTER_METRICS


class GammaMonitor:
    def __init__(
        self,
        actor_group: ActorGroup,
        updaters: list[ActorHandle[GammaEndpoint]],
        scenario: Scenario,
    ) -> None:
        sync_period = actor_group.region_config.parameters.sync_period_ticks
        # In ticks, or 0 if no measurements are recorded.
        self.measurement_period = round_up_to_sync(scenario.gamma_measure or 0, sync_period)
        self.history: list[list[float]] = []  # a row of _HISTORY_COLUMNS per measurement
        self._actor_group, self._updaters = actor_group, updaters

    def set_graph(self, graph: Graph) -> None:
        """Select the sample targets in `graph`. Call this whenever the region config changes.

        They are representatives of the top level, which have a column in every row of Γ.
        """
        levels = self._actor_group.region_config.levels
        self._graph = graph
        self._targets = select_sample_targets(graph, np.flatnonzero(levels.is_representative[-1]))
        self._target_columns = levels.child_index[-1, self._targets]

    def fetch_edge_costs(self) -> np.ndarray:
        return np.concatenate(self._actor_group.call_hosts(get_edge_costs))

    def fetch_counters(self) -> CostCounters:
        counters, _ = self._fetch_statistics()
        return counters

    def measure_accuracy(self) -> Accuracy:
        """Compare the Γ that robots are routed by with shortest paths over the current costs."""
        actor_group = self._actor_group
        values = np.concatenate(actor_group.call_hosts(get_gamma_columns, self._target_columns))
        fixed_point_scale = actor_group.region_config.parameters.fixed_point_scale
        table = np.where(values < UNREACHABLE, values / fixed_point_scale, np.inf)
        return compute_accuracy(self._graph, self.fetch_edge_costs(), self._targets, table)

    def record_measurement(self, tick: int) -> None:
        counters, mean_timestamp = self._fetch_statistics()
        age_ticks = tick - max(mean_timestamp, 0)
        self.history.append([tick, *self.measure_accuracy(), age_ticks, *astuple(counters)])

    def build_measurements(self, curve: LearningCurve) -> np.ndarray:
        """Return a MEASUREMENT for each row of `history`."""
        history = np.array(self.history).reshape(-1, len(_HISTORY_COLUMNS))
        measurements = np.zeros(len(history), MEASUREMENT)
        for name, column in zip(_HISTORY_COLUMNS, history.T, strict=True):
            measurements[name] = np.diff(column, prepend=0) if name in COUNTER_METRICS else column

        ticks = measurements["tick"]
        bucket_edges = np.arange(len(curve.goal_counts) + 1) * curve.bucket_ticks
        bucket_edges = np.minimum(bucket_edges, curve.tick_count)
        cumulative_goals = np.interp(ticks, bucket_edges, np.append(0, curve.goal_counts.cumsum()))
        elapsed_ticks = np.diff(ticks, prepend=0).clip(1)
        measurements["goals_per_tick"] = np.diff(cumulative_goals, prepend=0) / elapsed_ticks
        return measurements

    def build_summary(
        self, measurements: np.ndarray, change_ticks: list[int], tick_count: int
    ) -> dict[str, float | None]:
        """Return means over time, totals, and the recovery from map changes at `change_ticks`."""
        means = {
            name: float(measurements[name].mean()) if len(measurements) else None
            for name in INSTANTANEOUS_METRICS
        }
        totals = dict(zip(COUNTER_METRICS, astuple(self.fetch_counters()), strict=True))
        change_ticks = [tick for tick in change_ticks if 0 < tick < tick_count]
        recovery_times = _compute_recovery_times(measurements, change_ticks, tick_count)
        finite_times = [duration for duration in recovery_times if duration is not None]
        return {
            **means,
            **totals,
            "recovery_ticks": float(np.mean(finite_times)) if finite_times else None,
            "changes": len(recovery_times),
            "unrecovered": len(recovery_times) - len(finite_times),
        }

    def _fetch_statistics(self) -> tuple[CostCounters, float]:
        """Return the total counters and the mean row timestamp over all updaters."""
        transport = self._actor_group.transport
        statistics = transport.call_all_and_wait(self._updaters, GammaEndpoint.get_statistics)
        counter_states, timestamps = zip(*statistics, strict=True)
        return CostCounters.sum_states(counter_states), float(np.concatenate(timestamps).mean())


def _compute_recovery_times(
    measurements: np.ndarray, change_ticks: list[int], end_tick: int
) -> list[int | None]:
    """Return the ticks from each change until the error stays within the threshold.

    A time is None if the next change, or `end_tick`, comes first. A change with no measurement
    before then is omitted.
    """
    recovery_times: list[int | None] = []
    for start_tick, stop_tick in pairwise([*change_ticks, end_tick]):
        start_index, stop_index = np.searchsorted(measurements["tick"], [start_tick, stop_tick])
        interval = measurements[start_index:stop_index]
        if not len(interval):
            continue
        is_inaccurate = interval["error"] > RECOVERY_ERROR_THRESHOLD
        recovery_index = np.flatnonzero(is_inaccurate).max(initial=-1) + 1
        if recovery_index < len(interval):
            recovery_times.append(int(interval["tick"][recovery_index] - start_tick))
        else:
            recovery_times.append(None)
    return recovery_times
