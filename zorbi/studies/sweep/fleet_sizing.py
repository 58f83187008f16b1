"""Fleet sizing: the smallest fleet that meets a delivery-time target.

`fleets` are configurations that differ only in the number of robots, in ascending order of it.
"""

from typing import Any, NamedTuple

from zorbi.results.formatting import format_warnings
from zorbi.studies.formatting import format_settings
from zorbi.studies.sweep.diagnosis import (
    INVALID_REASON_MESSAGES,
    describe_invalid_fleets,
    diagnose_missed_target,
    format_fleet_size,
)
from zorbi.studies.sweep.metrics import SweepConfiguration, group_by_other_settings


class FleetRecommendation(NamedTuple):
    """An element of a sweep's `verdicts`."""

    settings: dict[str, Any]  # the varied settings other than `robots`
    robots: int | None  # the size of the smallest fleet that meets the target
    cause: str | None  # why no fleet meets it; docs/sweep.md lists the values
    text: str
    warnings: tuple[str, ...] = ()
    failing_larger_fleet_sizes: tuple[int, ...] = ()

    def to_dict(self) -> dict[str, Any]:
        """Return the recommendation with the keys of summary.json."""
        return {
            "settings": self.settings,
            "robots": self.robots,
            "cause": self.cause,
            "text": self.text,
            "warnings": self.warnings,
            "larger_that_fail": self.failing_larger_fleet_sizes,
        }


def recommend_fleet_size(
    configurations: list[SweepConfiguration], percentile: float
) -> list[FleetRecommendation]:
    """Return a recommendation for each combination of the varied settings other than `robots`."""
    recommendations = []
    for settings, group in group_by_other_settings("robots", configurations):
        fleets = [fleet for fleet in group if fleet.has_delivery_times]
        fleets.sort(key=lambda fleet: fleet.robot_count)
        recommendations.append(_build_recommendation(settings, fleets, percentile))
    return recommendations


def _build_recommendation(
    settings: dict[str, Any], fleets: list[SweepConfiguration], percentile: float
) -> FleetRecommendation:
    if any(fleet.meets_target for fleet in fleets):
        recommendation = _select_smallest_fleet(settings, fleets, percentile)
    else:
        cause, explanation = _explain_failure(fleets, percentile)
        recommendation = FleetRecommendation(settings, None, cause, explanation)
    text, warnings = recommendation.text, list(recommendation.warnings)
    for reason in INVALID_REASON_MESSAGES:
        if any(fleet.invalid_reason == reason for fleet in fleets):
            warning = describe_invalid_fleets(fleets, reason)
            if warning not in text:
                warnings.append(warning)
    if settings:
        text = f"{format_settings(settings)}: {text}"
    return recommendation._replace(text=text, warnings=tuple(warnings))


def _select_smallest_fleet(
    settings: dict[str, Any], fleets: list[SweepConfiguration], percentile: float
) -> FleetRecommendation:
    selected = next(fleet for fleet in fleets if fleet.meets_target)
    failing_sizes = tuple(
        fleet.robot_count
        for fleet in fleets
        if fleet.robot_count > selected.robot_count and not fleet.meets_target
    )
    warnings = _collect_run_warnings(selected)
    if failing_sizes:
        sizes_text = ", ".join(f"{robot_count:,}" for robot_count in failing_sizes)
        warnings.append(f"Some larger fleets do not meet the target: {sizes_text} robots.")
    if len(selected.runs) == 2:
        warnings.append("A confidence bound from only 2 seeds is unreliable. Run more seeds.")
    if selected is fleets[0] and selected.robot_count > 1:
        warnings.append("No smaller fleet was run, so fewer robots may be sufficient.")
    mean = selected.format_time(selected.delivery_time_interval.mean)
    upper_bound = selected.format_time(selected.delivery_time_interval.high or 0)
    text = (
        f"The smallest fleet tried that meets {_format_target(selected, percentile)} is "
        f"{format_fleet_size(selected)}: p{percentile:g} is {mean} on average, "
        f"with an upper bound of {upper_bound}."
    )
    return FleetRecommendation(
        settings, selected.robot_count, None, text, tuple(warnings), failing_sizes
    )


def _collect_run_warnings(fleet: SweepConfiguration) -> list[str]:
    """Return the warnings of the seed that has the largest number of them."""
    warnings_by_seed = {
        run.summary["seed"]: list(format_warnings(run.summary["orders"])) for run in fleet.runs
    }
    seed = max(warnings_by_seed, key=lambda seed: len(warnings_by_seed[seed]))
    prefix = f"{format_fleet_size(fleet)}, seed {seed}"
    return [f"{prefix}: {warning}" for warning in warnings_by_seed[seed]]


def _explain_failure(fleets: list[SweepConfiguration], percentile: float) -> tuple[str, str]:
    """Return the `cause` and the text for `fleets` of which none can be recommended."""
    if not fleets:
        return "no_orders", "No fleet could be evaluated: no run had orders after the warm-up."
    target = _format_target(fleets[0], percentile)
    if fleets[0].meets_target is None:
        return "one_seed", (
            f"One seed gives no confidence bound, so no fleet is recommended for {target}. "
            "Run 2 or more seeds."
        )
    cause, explanation = diagnose_missed_target(fleets)
    return cause, f"No fleet tried meets {target}. {explanation}"


def _format_target(fleet: SweepConfiguration, percentile: float) -> str:
    return f"p{percentile:g} ≤ {fleet.format_time(fleet.target_time or 0)}"
