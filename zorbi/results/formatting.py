"""Order metrics as sentences, for the terminal and for reports."""

import math
from collections.abc import Iterator

from worlds.units import Clock
from zorbi.answers import DELIVERY_TIME_STATISTICS, OrderMetrics

_MAX_LISTED_LOCATIONS = 3  # in the warning about stuck orders


def format_order_metrics(metrics: OrderMetrics, clock: Clock) -> list[str]:
    """Return the lines that `zorbi run` prints about a run's orders."""
    lines = [format_status_counts(metrics)]
    if metrics["counted"]:
        statistics = ", ".join(
            f"{name} {format_delivery_time(metrics, name, clock)}"
            for name in DELIVERY_TIME_STATISTICS
        )
        lines.append(f"Delivery time from release: {statistics}.")
        lines += format_worst_period(metrics, clock)
        lines.append(_format_throughput_and_utilisation(metrics))
    return [*lines, *format_warnings(metrics), *format_bottleneck(metrics, clock)]


def format_status_counts(metrics: OrderMetrics) -> str:
    if not metrics["total"]:
        return "There were no orders."
    status_counts = dict(metrics["statuses"])
    delivered_count = status_counts.pop("delivered")
    text = f"{delivered_count:,} of {format_count(metrics['total'], 'order')} delivered"
    for status, count in status_counts.items():
        if count:
            text += f", {count:,} {status.replace('_', ' ')}"
    if warm_up_count := metrics["warm_up"]["orders"]:
        return f"{text}. The statistics exclude {warm_up_count:,} released during the warm-up."
    return f"{text}."


def format_worst_period(metrics: OrderMetrics, clock: Clock) -> Iterator[str]:
    """Yield the period with the highest p95, if there are several. The overall p95 can mask it."""

    def get_p95_ticks(period: OrderMetrics) -> float:
        ticks = period["delivery_time"]["ticks"]["p95"]
        return math.inf if ticks is None else ticks

    if len(metrics["by_release"]) > 1:
        worst_period = max(metrics["by_release"], key=get_p95_ticks)
        p95 = format_delivery_time(worst_period, "p95", clock)
        orders = format_count(worst_period["counted"], "order")
        yield f"The worst period begins at {worst_period['from']}: p95 {p95}, over {orders}."


def format_warnings(metrics: OrderMetrics) -> Iterator[str]:
    """Yield a sentence for each condition that limits the validity of the metrics."""
    if metrics["late"]:
        yield (
            f"Never delivered, and so counted as late: {format_count(metrics['late'], 'order')}, "
            f"{format_percentage(metrics['late_share'])} of those counted."
        )
    if unreleased_count := metrics["statuses"]["unreleased"]:
        yield (
            f"The run ended before the release of {format_count(unreleased_count, 'order')}, "
            "which the statistics exclude."
        )
    if locations := metrics["stuck_at"]:
        items = [
            f"{location['orders']:,} at {format_location(location)}"
            for location in locations[:_MAX_LISTED_LOCATIONS]
        ]
        if len(locations) > _MAX_LISTED_LOCATIONS:
            items.append("and elsewhere")
        yield f"Stuck: {'; '.join(items)}."
    if depleted_share := metrics["flat_share"]:
        yield (
            f"Robots worked with a depleted battery for {format_percentage(depleted_share)} of "
            "their time, which real robots cannot do. Add `chargers`, or increase `recharge_below`."
        )
    if metrics["bottleneck"]["saturated"]:
        yield (
            f"The station at {format_location(metrics['bottleneck']['station'])} is saturated: "
            "orders arrive faster than it can serve them, with any number of robots."
        )


def format_bottleneck(metrics: OrderMetrics, clock: Clock) -> Iterator[str]:
    """Yield a sentence for the busiest station, and one for the most congested segment."""
    if station := metrics["bottleneck"]["station"]:
        yield (
            f"The busiest station, at {format_location(station)}, has an offered load of "
            f"{format_percentage(station['load'])} of its capacity."
        )
    if segment := metrics["bottleneck"]["delay"]:
        start, end = format_location(segment["from"]), format_location(segment["to"])
        extent = f"at {start}" if start == end else f"from {start} to {end}"
        yield (
            f"Congestion was highest {extent}: {clock.format_duration(segment['ticks'])} of delay, "
            f"{format_percentage(segment['share'])} of the total."
        )


def format_delivery_time(metrics: OrderMetrics, statistic: str, clock: Clock) -> str:
    """Return a `statistic`, such as "p95", of a run's metrics or of a row of its `by_release`."""
    ticks = metrics["delivery_time"]["ticks"][statistic]
    if ticks is None:
        return "never" if metrics["late"] else "–"
    return clock.format_duration(ticks)


def format_location(location: OrderMetrics) -> str:
    cell = "cell {},{}".format(*location["cell"])
    if "metres" not in location:
        return cell
    x, y = location["metres"]
    return f"x {x:.10g} m, y {y:.10g} m ({cell})"


def format_percentage(share: float) -> str:
    """Return `share` as a percentage, which is never rounded up to 100% or down to 0%."""
    if 0 < share < 0.001:
        return "under 0.1%"
    if 0.999 < share < 1:
        return "over 99.9%"
    return f"{round(100 * share, 1):,.10g}%"


def format_count(count: int, noun: str) -> str:
    """Return text such as "1 robot" or "1,200 robots"."""
    return f"{count:,} {noun}" if count == 1 else f"{count:,} {noun}s"


def format_throughput(metrics: OrderMetrics) -> tuple[str, str]:
    """Return the rate of deliveries, and its unit."""
    rates = metrics["throughput"]
    if "per_hour" in rates:
        rate, unit = rates["per_hour"], "orders per hour"
    else:
        rate, unit = rates["per_tick"], "orders per tick"
    return (f"{rate:,.0f}" if rate >= 100 else f"{rate:.3g}"), unit


def _format_throughput_and_utilisation(metrics: OrderMetrics) -> str:
    rate, unit = format_throughput(metrics)
    utilisation = format_percentage(metrics["utilisation"])
    text = f"{rate} {unit}. Robots worked for {utilisation} of their time"
    if charging_share := metrics["charging_share"]:
        text += f" and charged for {format_percentage(charging_share)}"
    return f"{text}."
