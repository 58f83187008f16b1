"""Confidence intervals for a mean over seeds."""

import math
import statistics
from collections.abc import Sequence
from typing import NamedTuple

from scipy.special import stdtrit

CONFIDENCE_LEVEL = 0.95


class ConfidenceInterval(NamedTuple):
    """A sample mean and its confidence bounds, which are None for a single sample."""

    mean: float
    low: float | None = None
    high: float | None = None

    def to_dict(self) -> dict[str, float | None]:
        """Return the interval with the keys of summary.json."""
        return {"mean": self.mean, "low": self.low, "high": self.high}


def compute_confidence_interval(samples: Sequence[float]) -> ConfidenceInterval:
    """Return the two-sided Student's t interval for the mean of a non-negative metric.

    The lower bound is clipped at 0. If any sample is infinite, so are the mean and both bounds.
    """
    mean, sample_count = statistics.fmean(samples), len(samples)
    if sample_count == 1:
        return ConfidenceInterval(mean)
    if math.isinf(mean):
        return ConfidenceInterval(mean, mean, mean)
    t_quantile = float(stdtrit(sample_count - 1, (1 + CONFIDENCE_LEVEL) / 2))
    half_width = t_quantile * statistics.stdev(samples) / math.sqrt(sample_count)
    return ConfidenceInterval(mean, max(mean - half_width, 0.0), mean + half_width)
