"""Bottleneck diagnosis: why no fleet of a sweep meets the delivery-time target.

`fleets` are configurations that differ only in the number of robots, in ascending order of it.
"""

import math
import statistics
from collections import Counter
from typing import Any

from zorbi.results.formatting import format_count, format_location, format_percentage
from zorbi.studies.sweep.metrics import InvalidReason, SweepConfiguration

# At or above this utilisation of a fleet or a station, orders queue for it.
HIGH_UTILISATION_THRESHOLD = 0.7
# At or above this fraction of working time lost to other robots, congestion is the bottleneck.
CONGESTION_THRESHOLD = 0.25
# Below this ratio of the delivery times of the two largest fleets, more robots would help.
IMPROVEMENT_RATIO_THRESHOLD = 0.9

INVALID_REASON_MESSAGES: dict[InvalidReason, str] = {
    "flat_battery": (
        "robots worked with a depleted battery, which real robots cannot do. "
        "Add chargers, or increase `recharge_below`."
    ),
    "unreleased": "the run ended before all orders were released. Increase `ticks`, or unset it.",
}


def diagnose_missed_target(fleets: list[SweepConfiguration]) -> tuple[str, str]:
    """Return the `cause` that limits the largest fleet, and an explanation.

    Causes that more robots cannot remove are tested first. docs/sweep.md lists them in order.
    """
    largest = fleets[-1]
    station_load = largest.get_mean("station_load")
    is_station_busy = station_load >= HIGH_UTILISATION_THRESHOLD
    is_congested = largest.get_mean("held_share") >= CONGESTION_THRESHOLD
    busy_fraction = largest.get_mean("utilisation") + largest.get_mean("charging_share")
    undelivered_counts = _count_undelivered_orders(largest)

    if station_load >= 1:
        return "station", f"{_describe_station(largest, 'saturated')} More robots cannot help."
    if diagnosis := _diagnose_mean_within_target(fleets):
        return diagnosis
    if undelivered_counts and undelivered_counts.most_common(1)[0][0] != "unfinished":
        return "undelivered", _describe_undelivered_orders(largest, undelivered_counts)
    if is_congested and not is_station_busy:
        return "aisle", _describe_congestion(largest)
    if not is_congested and _is_still_improving(fleets):
        return "too_small", _describe_small_fleet(largest, "delivery times are still decreasing")
    if not is_congested and busy_fraction >= HIGH_UTILISATION_THRESHOLD:
        symptom = f"robots are busy for {format_percentage(busy_fraction)} of their time"
        return "too_small", _describe_small_fleet(largest, symptom)
    if is_station_busy:
        return "station", f"{_describe_station(largest, 'nearly saturated')} Orders queue for it."
    if undelivered_counts:
        return "undelivered", _describe_undelivered_orders(largest, undelivered_counts)
    return "trips", (
        f"With {format_fleet_size(largest)}, robots are busy for "
        f"{format_percentage(busy_fraction)} of their time, and no station or aisle is saturated. "
        "The trips themselves, or bursts of orders, take too long."
    )


def describe_invalid_fleets(fleets: list[SweepConfiguration], reason: InvalidReason) -> str:
    sizes = [f"{fleet.robot_count:,}" for fleet in fleets if fleet.invalid_reason == reason]
    return f"Fleets of {', '.join(sizes)} are excluded: {INVALID_REASON_MESSAGES[reason]}"


def format_fleet_size(fleet: SweepConfiguration) -> str:
    return format_count(fleet.robot_count, "robot")


def _diagnose_mean_within_target(fleets: list[SweepConfiguration]) -> tuple[str, str] | None:
    """Explain why the fleets whose mean meets the target still fail. None if there are none."""
    candidates = [
        fleet for fleet in fleets if fleet.delivery_time_interval.mean <= (fleet.target_time or 0)
    ]
    if valid_candidates := [fleet for fleet in candidates if not fleet.invalid_reason]:
        best = min(valid_candidates, key=lambda fleet: fleet.delivery_time_interval.mean)
        return "few_seeds", (
            f"With {format_fleet_size(best)}, the mean meets the target, but its upper bound "
            "does not. Run more seeds."
        )
    if candidates and (reason := candidates[-1].invalid_reason):
        return reason, describe_invalid_fleets(fleets, reason)
    return None


def _is_still_improving(fleets: list[SweepConfiguration]) -> bool:
    if len(fleets) < 2:
        return False
    previous_time, last_time = (fleet.delivery_time_interval.mean for fleet in fleets[-2:])
    return last_time < IMPROVEMENT_RATIO_THRESHOLD * previous_time


def _count_undelivered_orders(fleet: SweepConfiguration) -> Counter[str]:
    """Count them by status over all seeds, if they make the delivery-time percentile infinite."""
    counts: Counter[str] = Counter()
    if math.isinf(fleet.delivery_time_interval.mean):
        for run in fleet.runs:
            counts += Counter(run.summary["orders"]["statuses"])  # `+=` drops zero counts
        del counts["delivered"], counts["unreleased"]
    return counts


def _describe_station(fleet: SweepConfiguration, state: str) -> str:
    locations = [format_location(station) for station in _list_bottlenecks(fleet, "station")]
    load = format_percentage(fleet.get_mean("station_load"))
    location = statistics.mode(locations)
    return f"The station at {location} is {state}: its load is {load} of its capacity."


def _describe_congestion(fleet: SweepConfiguration) -> str:
    segment = max(_list_bottlenecks(fleet, "delay"), key=lambda segment: segment["ticks"])
    start, end = format_location(segment["from"]), format_location(segment["to"])
    location = f"at {start}" if start == end else f"from {start} to {end}"
    lost_time = format_percentage(fleet.get_mean("held_share"))
    return (
        f"An aisle is saturated: {format_fleet_size(fleet)} lose {lost_time} of their working "
        f"time to congestion, which is worst {location}."
    )


def _describe_small_fleet(fleet: SweepConfiguration, symptom: str) -> str:
    return f"The fleet is too small: with {format_fleet_size(fleet)}, {symptom}. Try more robots."


def _describe_undelivered_orders(fleet: SweepConfiguration, status_counts: Counter[str]) -> str:
    counts = [f"{count:,} {status.replace('_', ' ')}" for status, count in status_counts.items()]
    text = (
        f"With {format_fleet_size(fleet)}, too many orders are never delivered: "
        f"{', '.join(counts)}, over all seeds."
    )
    # `stuck_at` lists the location with the largest number of stuck orders first.
    stuck_lists = [run.summary["orders"]["stuck_at"] for run in fleet.runs]
    if locations := [format_location(stuck_at[0]) for stuck_at in stuck_lists if stuck_at]:
        text += f" Most are stuck at {statistics.mode(locations)}."
    return text


def _list_bottlenecks(fleet: SweepConfiguration, kind: str) -> list[dict[str, Any]]:
    """Return the bottleneck of `kind`, "station" or "delay", of each run that has one."""
    bottlenecks = (run.summary["orders"]["bottleneck"][kind] for run in fleet.runs)
    return [bottleneck for bottleneck in bottlenecks if bottleneck]
