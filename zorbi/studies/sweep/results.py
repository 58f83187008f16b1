"""The result of a sweep, as the data of its output files and as a text table."""

import math
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from worlds.units import Time
from zorbi.results.formatting import format_count, format_percentage
from zorbi.studies.confidence import CONFIDENCE_LEVEL
from zorbi.studies.formatting import align_columns, format_runs, format_settings
from zorbi.studies.sweep.fleet_sizing import FleetRecommendation
from zorbi.studies.sweep.metrics import SweepConfiguration, SweepRunMetrics

_INTERVAL_HEADING = f"{CONFIDENCE_LEVEL:.0%} interval"
_MISSING_VALUE = "–"


@dataclass(frozen=True, eq=False)
class SweepResult:
    """Returned by `zorbi.sweep`."""

    configurations: list[SweepConfiguration] = field(repr=False)
    verdicts: list[FleetRecommendation]  # empty without a target
    percentile: float
    target: Time | None
    worker_count: int  # the number of Ray workers, or 0 for in-process runs
    elapsed_seconds: float
    out: Path | None  # the output directory

    @property
    def completed_configurations(self) -> list[SweepConfiguration]:
        return [configuration for configuration in self.configurations if configuration.runs]

    @property
    def reference_configuration(self) -> SweepConfiguration:
        """The smallest fleet that meets the target, or else the last completed configuration."""
        completed = self.completed_configurations
        return min(
            (configuration for configuration in completed if configuration.meets_target),
            key=lambda configuration: configuration.robot_count,
            default=completed[-1],
        )

    @property
    def reference_run(self) -> SweepRunMetrics:
        """The run whose assumptions and notes are reported."""
        return self.reference_configuration.runs[0]

    @property
    def seeds(self) -> list[int]:
        return [run.summary["seed"] for run in self.reference_configuration.runs]

    @property
    def has_orders(self) -> bool:
        return any(configuration.has_delivery_times for configuration in self.configurations)

    @property
    def has_time_scale(self) -> bool:
        return bool(self.reference_run.clock.tick_seconds)

    @property
    def throughput_unit(self) -> str:
        return "orders per hour" if self.has_time_scale else "orders per tick"

    @property
    def runs(self) -> list[dict[str, Any]]:
        """The rows of runs.csv."""
        return [
            configuration.settings | _serialize_run(run)
            for configuration in self.completed_configurations
            for run in configuration.runs
        ]

    @property
    def summary(self) -> dict[str, Any]:
        """The content of summary.json."""
        run_summary = self.reference_run.summary
        return {
            "world": run_summary["world"],
            "varied": list(self.configurations[0].settings),
            "seeds": self.seeds,
            "confidence": CONFIDENCE_LEVEL,
            "percentile": self.percentile,
            "target": self.target,
            "time_unit": _get_time_unit(self.reference_run),
            "verdicts": [recommendation.to_dict() for recommendation in self.verdicts],
            "points": list(map(_serialize_configuration, self.configurations)),
            "assumptions": run_summary["assumptions"],
            "notes": run_summary["notes"],
            "workers": self.worker_count,
            "seconds": self.elapsed_seconds,
        }

    @property
    def error_messages(self) -> list[str]:
        return [
            f"{format_settings(configuration.settings)} was rejected. {configuration.error_message}"
            for configuration in self.configurations
            if configuration.error_message
        ]

    @property
    def run_description(self) -> str:
        runs_text = format_runs(len(self.completed_configurations), self.seeds)
        if not self.worker_count:
            return f"{runs_text}, in this process"
        return f"{runs_text}, as Ray tasks on {format_count(self.worker_count, 'CPU')}"

    def build_table(self) -> list[list[str]]:
        """Return the headings, followed by a row for each completed configuration."""
        rows = []
        for configuration in self.completed_configurations:
            row = {name: str(value) for name, value in configuration.settings.items()}
            if configuration.has_delivery_times:
                rows.append(row | self._format_delivery_columns(configuration))
            else:
                rows.append(row | _format_goal_columns(configuration))
        headings = list(dict.fromkeys(heading for row in rows for heading in row))
        values = [[row.get(heading, _MISSING_VALUE) for heading in headings] for row in rows]
        return [headings, *values]

    def _format_delivery_columns(self, configuration: SweepConfiguration) -> dict[str, str]:
        mean, low, high = configuration.delivery_time_interval
        bounds = _MISSING_VALUE
        if low is not None and high is not None and math.isfinite(high):
            bounds = f"{configuration.format_time(low)} to {configuration.format_time(high)}"
        throughput = configuration.get_mean("throughput")
        columns = {
            f"p{self.percentile:g}": configuration.format_time(mean),
            _INTERVAL_HEADING: bounds,
            "late": format_percentage(configuration.get_mean("late_share")),
            self.throughput_unit: format(throughput, ",.0f" if throughput >= 100 else ".3g"),
            "working": format_percentage(configuration.get_mean("utilisation")),
        }
        if configuration.meets_target is not None:
            columns["meets"] = "yes" if configuration.meets_target else "no"
        return columns

    def __str__(self) -> str:
        run_summary = self.reference_run.summary
        recommendation_lines = []
        for recommendation in self.verdicts:
            recommendation_lines += [recommendation.text, *recommendation.warnings]
        paragraphs = [
            [f"{run_summary['world']}: {self.run_description}"],
            align_columns(self.build_table()),
            [*self.error_messages, *(f"Note: {note}" for note in run_summary["notes"])],
            recommendation_lines,
        ]
        return "\n\n".join("\n".join(lines) for lines in paragraphs if lines)


def _format_goal_columns(configuration: SweepConfiguration) -> dict[str, str]:
    mean, low, high = configuration.intervals["goals_per_tick"]
    bounds = _MISSING_VALUE if high is None else f"{low:,.3f} to {high:,.3f}"
    return {"goals per tick": f"{mean:,.3f}", _INTERVAL_HEADING: bounds}


def _get_time_unit(run: SweepRunMetrics) -> str:
    return "seconds" if run.clock.tick_seconds else "ticks"


def _serialize_run(run: SweepRunMetrics) -> dict[str, Any]:
    return {
        "robots": run.summary["robots"],
        "seed": run.summary["seed"],
        **run.metrics,
        "time_unit": _get_time_unit(run),
        "digest": run.summary["digest"],
    }


def _serialize_configuration(configuration: SweepConfiguration) -> dict[str, Any]:
    """Return an element of `points` in summary.json, with null for infinite or unknown values."""
    settings = {
        name: value if _is_finite_number(value) else str(value)
        for name, value in configuration.settings.items()
    }
    serialized: dict[str, Any] = {
        "settings": settings,
        "refusal": configuration.error_message,
        "meets": configuration.meets_target,
    }
    for metric, interval in configuration.intervals.items():
        serialized[metric] = {
            key: value if _is_finite_number(value) else None
            for key, value in interval.to_dict().items()
        }
    return serialized


def _is_finite_number(value: object) -> bool:
    return isinstance(value, int | float) and math.isfinite(value)
