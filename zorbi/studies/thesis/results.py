"""Estimates over seeds, and the t-tests of each experiment's claims (thesis §3.3)."""

import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from zorbi.studies.confidence import (
    CONFIDENCE_LEVEL,
    ConfidenceInterval,
    compute_confidence_interval,
)
from zorbi.studies.thesis.design import Arm, Claim, Study
from zorbi.studies.thesis.labels import format_claim
from zorbi.studies.thesis.metrics import ThesisRunMetrics

# The values of the `found` column of conclusions.csv.
_RELATION_LABELS = {">": "higher", "<": "lower", "=": "no difference"}


class MetricEstimate(NamedTuple):
    """The confidence interval of one metric of one arm."""

    arm: str
    metric: str
    published_value: float | None
    interval: ConfidenceInterval

    @property
    def differs_from_published(self) -> bool | None:
        """Whether the published value is outside the interval. None if either is missing."""
        _, low, high = self.interval
        if self.published_value is None or low is None or high is None:
            return None
        return not low <= self.published_value <= high


class ClaimResult(NamedTuple):
    claim: Claim
    observed_relation: str  # of the arm to the reference: a value of _RELATION_LABELS
    p_value: float
    is_supported: bool


@dataclass(frozen=True, eq=False)
class ExperimentResult:
    """The runs of one study, with their statistics."""

    study: Study
    runs_by_arm: dict[str, list[ThesisRunMetrics]]  # one run per seed, by arm name

    @property
    def estimates(self) -> list[MetricEstimate]:
        return [
            self.compute_estimate(arm, metric)
            for metric in self.study.metrics
            for arm in self.study.arms
        ]

    @property
    def claim_results(self) -> list[ClaimResult]:
        return [self._test_claim(claim) for claim in self.study.claims]

    def get_samples(self, arm_name: str, metric: str) -> list[float]:
        return [run.metrics[metric] for run in self.runs_by_arm[arm_name]]

    def compute_estimate(self, arm: Arm, metric: str) -> MetricEstimate:
        published_value = arm.published_value if metric == self.study.metrics[0] else None
        interval = compute_confidence_interval(self.get_samples(arm.name, metric))
        return MetricEstimate(arm.name, metric, published_value, interval)

    def compute_mean_curve(self, arm_name: str) -> np.ndarray:
        """Return the arm's learning curve, averaged over seeds."""
        return np.mean([run.learning_curve for run in self.runs_by_arm[arm_name]], axis=0)

    def _test_claim(self, claim: Claim) -> ClaimResult:
        samples = self.get_samples(claim.arm, claim.metric)
        if isinstance(claim.reference, str):
            reference_samples = self.get_samples(claim.reference, claim.metric)
        else:
            reference_samples = [claim.reference]
        p_value = _compute_p_value(samples, reference_samples)
        reference_mean = np.mean(reference_samples)
        difference = np.mean(samples) - reference_mean
        if p_value >= 1 - CONFIDENCE_LEVEL:
            relation = "="
        elif difference > 0:
            relation = ">"
        else:
            relation = "<"
        if claim.relation == "within 2% of":
            is_supported = bool(abs(difference) <= 0.02 * reference_mean)
        else:
            is_supported = relation == claim.relation
        return ClaimResult(claim, _RELATION_LABELS[relation], p_value, is_supported)


def _compute_p_value(samples: list[float], reference_samples: list[float]) -> float:
    """Apply Welch's two-sided t-test, or the one-sample t-test if the reference is one value.

    An undefined p-value, as for equal samples without variance, is returned as 1.
    """
    from scipy.stats import ttest_1samp, ttest_ind  # slow to import

    with warnings.catch_warnings(action="ignore"):  # SciPy warns about samples without variance
        if len(reference_samples) == 1:
            test_result = ttest_1samp(samples, reference_samples[0])
        else:
            test_result = ttest_ind(samples, reference_samples, equal_var=False)
    return float(np.nan_to_num(test_result.pvalue, nan=1))


@dataclass(frozen=True, eq=False)
class ReproductionResult:
    """Returned by `zorbi.reproduce`."""

    experiment_results: list[ExperimentResult]
    seed_count: int
    run_count: int
    elapsed_seconds: float

    @property
    def conclusions(self) -> list[tuple[Study, ClaimResult]]:
        """The results of the claims that the thesis itself makes."""
        return [
            (experiment.study, claim_result)
            for experiment in self.experiment_results
            for claim_result in experiment.claim_results
            if claim_result.claim.is_published
        ]

    @property
    def supported_conclusion_count(self) -> int:
        return sum(claim_result.is_supported for _, claim_result in self.conclusions)

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return {
            "experiments": [experiment.study.name for experiment in self.experiment_results],
            "seeds": self.seed_count,
            "runs": self.run_count,
            "conclusions": len(self.conclusions),
            "held": self.supported_conclusion_count,
            "seconds": round(self.elapsed_seconds, 1),
        }

    @property
    def headline(self) -> str:
        if not self.conclusions:
            return "The thesis proposes these experiments, and has no results for them."
        return (
            f"{self.supported_conclusion_count} of the thesis's {len(self.conclusions)} "
            "conclusions hold at the 5% level."
        )

    def __str__(self) -> str:
        lines = []
        for experiment in self.experiment_results:
            for claim, _, _, is_supported in experiment.claim_results:
                status = "yes" if is_supported else "NO"
                lines.append(f"{experiment.study.name:18} {status:4}{format_claim(claim)}")
        return "\n".join([*lines, "", self.headline])
