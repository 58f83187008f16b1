"""A run's time series, in bounded memory."""

from dataclasses import dataclass, field
from math import ceil
from typing import Any, Self

import numpy as np

BUCKET_COUNT = 4_096
MAX_SAMPLES = 512


@dataclass
class LearningCurve:
    """Goals reached per bucket of ticks. The bucket width doubles whenever the buckets run out."""

    goal_counts: np.ndarray = field(default_factory=lambda: np.zeros(BUCKET_COUNT, np.int64))
    bucket_ticks: int = 1
    tick_count: int = 0

    def record_arrivals(self, arrival_counts: np.ndarray) -> None:
        """Append the number of goals reached in each of the next ticks."""
        while self.tick_count + len(arrival_counts) > BUCKET_COUNT * self.bucket_ticks:
            merged_counts = self.goal_counts.reshape(-1, 2).sum(axis=1)
            self.goal_counts = np.pad(merged_counts, (0, BUCKET_COUNT // 2))
            self.bucket_ticks *= 2
        offsets = np.flatnonzero(arrival_counts)
        buckets = (self.tick_count + offsets) // self.bucket_ticks
        np.add.at(self.goal_counts, buckets, arrival_counts[offsets])
        self.tick_count += len(arrival_counts)

    def compute_goal_rates(self, max_points: int = BUCKET_COUNT) -> np.ndarray:
        """Return up to `max_points` rows: the last tick of an interval, and its goals per tick."""
        used_count = ceil(self.tick_count / self.bucket_ticks)
        first_buckets = np.arange(0, used_count, max(ceil(used_count / max_points), 1))
        edges = np.append(first_buckets * self.bucket_ticks, self.tick_count)
        counts = np.add.reduceat(self.goal_counts, first_buckets) if used_count else np.zeros(0)
        return np.column_stack([edges[1:], counts / np.diff(edges)])


@dataclass
class DownsampledSeries:
    """At most MAX_SAMPLES (tick, value) pairs that span the run, always including the latest."""

    samples: list[tuple[int, float]] = field(default_factory=list)
    min_spacing_ticks: int = 1

    def add_sample(self, tick: int, value: float) -> None:
        samples = self.samples
        is_repeated = bool(samples) and samples[-1][0] == tick
        is_too_close = len(samples) > 1 and samples[-1][0] - samples[-2][0] < self.min_spacing_ticks
        if is_repeated or is_too_close:
            samples.pop()
        samples.append((tick, value))
        if len(samples) > MAX_SAMPLES:
            self.samples, self.min_spacing_ticks = samples[::2], 2 * tick // MAX_SAMPLES

    def to_array(self) -> np.ndarray:
        return np.array(self.samples, float).reshape(-1, 2)


@dataclass
class RunHistory:
    """`gamma_errors` has a sample for each call of `Simulation.gamma_error`."""

    curve: LearningCurve = field(default_factory=LearningCurve)
    cumulative_handoffs: DownsampledSeries = field(
        default_factory=lambda: DownsampledSeries([(0, 0)])
    )
    gamma_errors: DownsampledSeries = field(default_factory=DownsampledSeries)

    @classmethod
    def from_state(cls, state: dict[str, Any]) -> Self:
        """Invert `dataclasses.asdict`."""
        return cls(
            LearningCurve(**state["curve"]),
            DownsampledSeries(**state["cumulative_handoffs"]),
            DownsampledSeries(**state["gamma_errors"]),
        )

    @property
    def handoff_count(self) -> int:
        return int(self.cumulative_handoffs.samples[-1][1])

    def record_window(self, arrival_counts: np.ndarray, handoff_count: int) -> None:
        self.curve.record_arrivals(arrival_counts)
        total_count = self.handoff_count + handoff_count
        self.cumulative_handoffs.add_sample(self.curve.tick_count, total_count)

    def handoff_rates(self, points: int = MAX_SAMPLES) -> np.ndarray:
        """Return up to `points` rows: the last tick of an interval, and its hand-offs per tick."""
        ticks = np.unique(np.linspace(0, self.curve.tick_count, points + 1).round())
        counts = np.interp(ticks, *self.cumulative_handoffs.to_array().T)
        return np.column_stack([ticks[1:], np.diff(counts) / np.diff(ticks)])
