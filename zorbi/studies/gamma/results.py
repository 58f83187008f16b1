"""The metrics of the Γ study: per run, per condition, and as the data of its output files."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from worlds.errors import UserError
from zorbi.results.result import Result
from zorbi.scenario.model import Scenario
from zorbi.studies.confidence import (
    CONFIDENCE_LEVEL,
    ConfidenceInterval,
    compute_confidence_interval,
)
from zorbi.studies.formatting import align_columns, format_runs, format_settings

# The settings that the study always varies, and their columns in the output files.
_AXIS_SETTINGS = "gamma", "gamma_delay", "gamma_loss"
_AXIS_COLUMNS = "strategy", "delay", "loss"


class _TableColumn(NamedTuple):
    heading: str
    scale: float  # the factor that converts the metric to the heading's unit
    format_spec: str


_METRIC_COLUMNS = {
    "error": _TableColumn("error %", 100, ".2f"),
    "final_error": _TableColumn("final %", 100, ".2f"),
    "wrong_hops": _TableColumn("wrong %", 100, ".1f"),
    "loops": _TableColumn("loops %", 100, ".1f"),
    "age": _TableColumn("age", 1, ",.0f"),
    "recovery_ticks": _TableColumn("recovery", 1, ",.0f"),
    "goals_per_tick": _TableColumn("goals", 1, ",.3f"),
    "bytes": _TableColumn("MB", 1e-6, ",.1f"),
    "cpu_seconds": _TableColumn("CPU ms", 1e3, ",.0f"),
}


class GammaRunMetrics(NamedTuple):
    """One run. The dictionaries' keys are columns of runs.csv."""

    metadata: dict[str, Any]
    metrics: dict[str, Any]  # numbers, except that `recovery_ticks` may be None
    measurements: np.ndarray  # (measurement_count,) gamma_monitor.MEASUREMENT


def compute_run_metrics(result: Result) -> GammaRunMetrics:
    summary, measurements = result.summary, result.gamma
    if measurements is None or not len(measurements):
        raise UserError(
            f"{summary['world']}: the run ended before the first measurement of Γ. "
            "Increase `ticks`, or decrease `gamma_measure`."
        )
    metadata = {
        "seed": summary["seed"],
        "landmarks": summary["regions"],
        "robots": summary["robots"],
        "digest": summary["digest"],
    }
    metrics = summary["gamma"] | {
        "final_error": float(measurements["error"][-1]),
        "goals_per_tick": summary["goals_per_tick"],
    }
    return GammaRunMetrics(metadata, metrics, measurements)


@dataclass(frozen=True, eq=False)
class StudyCondition:
    """One point of the study's parameter grid, with a run for each seed."""

    scenario: Scenario
    settings: dict[str, Any]  # strategy, delay, loss, and any other varied settings
    runs: Sequence[GammaRunMetrics]

    @classmethod
    def from_runs(
        cls, varied_settings: dict[str, Any], scenario: Scenario, runs: Sequence[GammaRunMetrics]
    ) -> Self:
        settings = {
            "strategy": str(scenario.gamma),
            "delay": scenario.gamma_delay,
            "loss": scenario.gamma_loss,
        }
        for name, value in varied_settings.items():
            if name not in _AXIS_SETTINGS:
                settings[name] = value
        return cls(scenario, settings, runs)

    @property
    def strategy_name(self) -> str:
        """The strategy's name, without the directory of a plugin file."""
        return Path(self.settings["strategy"]).name

    @property
    def network_label(self) -> str:
        return f"delay {self.settings['delay']:,}, loss {100 * self.settings['loss']:g}%"

    @cached_property
    def intervals(self) -> dict[str, ConfidenceInterval]:
        """The confidence interval of each metric.

        `recovery_ticks` is omitted if Γ failed to recover from any change, because a mean over
        the other changes would be biased.
        """
        samples = {name: [run.metrics[name] for run in self.runs] for name in self.runs[0].metrics}
        if any(samples["unrecovered"]) or None in samples["recovery_ticks"]:
            del samples["recovery_ticks"]
        return {name: compute_confidence_interval(values) for name, values in samples.items()}

    def get_mean(self, metric: str) -> float:
        return self.intervals[metric].mean

    def format_metric(self, metric: str, with_interval: bool) -> str:
        """Format the mean for a table, optionally followed by the interval's half-width."""
        if metric not in self.intervals:  # only `recovery_ticks` can be missing
            return "never" if self.get_mean("unrecovered") else "–"
        mean, _, high = self.intervals[metric]
        _, scale, format_spec = _METRIC_COLUMNS[metric]
        text = format(mean * scale, format_spec)
        if with_interval and high is not None:
            text += f" ± {(high - mean) * scale:{format_spec}}"
        return text


@dataclass(frozen=True, eq=False)
class GammaStudyResult:
    """Returned by `zorbi.gamma.study_gamma`."""

    conditions: list[StudyCondition] = field(repr=False)
    worker_count: int  # the number of Ray workers, or 0 for in-process runs
    elapsed_seconds: float
    out: Path | None  # the output directory

    @property
    def runs(self) -> list[dict[str, Any]]:
        """The rows of runs.csv."""
        return [
            condition.settings | run.metadata | run.metrics
            for condition in self.conditions
            for run in condition.runs
        ]

    @property
    def timeline(self) -> list[dict[str, Any]]:
        """The rows of timeline.csv."""
        return [
            condition.settings | {"seed": run.metadata["seed"]} | _round_measurement(measurement)
            for condition in self.conditions
            for run in condition.runs
            for measurement in run.measurements
        ]

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        return {
            "seeds": self.seeds,
            "confidence": CONFIDENCE_LEVEL,
            "cases": [_serialize_condition(condition) for condition in self.conditions],
            "workers": self.worker_count,
            "seconds": self.elapsed_seconds,
        }

    @property
    def seeds(self) -> list[int]:
        return [run.metadata["seed"] for run in self.conditions[0].runs]

    @property
    def run_description(self) -> str:
        return format_runs(len(self.conditions), self.seeds)

    @property
    def conditions_by_section(self) -> dict[str, list[StudyCondition]]:
        """Groups of conditions that differ only in strategy, delay and loss, by section title."""
        sections: dict[str, list[StudyCondition]] = {}
        for condition in self.conditions:
            sections.setdefault(_format_section_title(condition), []).append(condition)
        return sections

    def __str__(self) -> str:
        paragraphs = [f"Γ update strategies: {self.run_description}"]
        for title, conditions in self.conditions_by_section.items():
            paragraphs.append("\n".join([title, *align_columns(build_table(conditions))]))
        return "\n\n".join(paragraphs)


def build_table(
    conditions: Sequence[StudyCondition], metrics_with_intervals: Sequence[str] = ()
) -> list[list[str]]:
    """Return the headings, followed by a row of means for each condition."""
    rows = [[*_AXIS_COLUMNS, *(column.heading for column in _METRIC_COLUMNS.values())]]
    for condition in conditions:
        delay, loss = condition.settings["delay"], condition.settings["loss"]
        row = [condition.strategy_name, f"{delay:,}", f"{100 * loss:g}%"]
        for metric in _METRIC_COLUMNS:
            row.append(condition.format_metric(metric, metric in metrics_with_intervals))
        rows.append(row)
    return rows


def _format_section_title(condition: StudyCondition) -> str:
    omitted_names = {*_AXIS_COLUMNS, "size"}  # the world's name includes its size
    other_settings = {
        name: value for name, value in condition.settings.items() if name not in omitted_names
    }
    world_name = Path(condition.scenario.world).name
    return ", ".join(filter(None, (world_name, format_settings(other_settings))))


def _serialize_condition(condition: StudyCondition) -> dict[str, Any]:
    settings = {
        name: value if isinstance(value, int | float) else str(value)
        for name, value in condition.settings.items()
    }
    intervals = {metric: interval.to_dict() for metric, interval in condition.intervals.items()}
    return settings | intervals


def _round_measurement(measurement: np.void) -> dict[str, float]:
    """Return the fields by name: integers exactly, and other values to 6 significant digits."""
    values = (
        int(value) if value == int(value) else float(f"{value:.6g}") for value in measurement.item()
    )
    return dict(zip(measurement.dtype.names or (), values, strict=True))
