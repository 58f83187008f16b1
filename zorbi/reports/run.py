"""report.html for one run with orders: its delivery times, backlog, traffic and assumptions."""

from pathlib import Path

from worlds.units import Clock
from zorbi.answers import DELIVERY_TIME_STATISTICS, OrderMetrics, compute_delivery_ticks
from zorbi.plotting.figures import plot_heatmap
from zorbi.reports import charts
from zorbi.reports.page import Page
from zorbi.results.formatting import (
    format_bottleneck,
    format_count,
    format_delivery_time,
    format_location,
    format_percentage,
    format_status_counts,
    format_throughput,
    format_warnings,
    format_worst_period,
)
from zorbi.results.result import Result

_MAX_PERIOD_ROWS = 100  # with more periods, the table has only the row for all orders


def write_report(path: Path, result: Result) -> None:
    """Write the HTML report of `result`, which must be of a run with orders."""
    summary, metrics = result.summary, result.summary["orders"]
    page = Page(f"Deliveries in {Path(summary['world']).name}", _format_subtitle(result))
    _add_overview(page, metrics, summary["robots"], result.clock)
    if metrics["counted"]:
        _add_delivery_time_section(page, result)
    if metrics["total"] > metrics["statuses"]["unreleased"]:
        _add_backlog_section(page, result)
    _add_traffic_section(page, result)
    for heading, key in ("Assumptions", "assumptions"), ("Notes", "notes"):
        if summary.get(key):
            page.heading(heading)
            page.bullets(summary[key])
    page.write(path)


def _format_subtitle(result: Result) -> str:
    clock = result.clock
    duration = clock.format_duration(result.summary["ticks"])
    if clock.time_origin and clock.tick_seconds:
        duration += f" from {clock.format_timestamp(0)}"
    return f"{duration} · {result.scenario.mode} mode · seed {result.scenario.seed}"


def _format_headline(metrics: OrderMetrics, robot_count: int, clock: Clock) -> str:
    if not metrics["counted"]:
        return "There are no delivery times, because no order was released after the warm-up."
    prefix = f"With {format_count(robot_count, 'robot')}"
    if not metrics["delivered"]:
        return f"{prefix}, none of the counted orders was delivered."
    if metrics["delivery_time"]["ticks"]["p95"] is None:
        return (
            f"{prefix}, {format_percentage(metrics['late_share'])} of orders were never delivered, "
            "so the 95th percentile of delivery time is infinite."
        )
    p95 = format_delivery_time(metrics, "p95", clock)
    return f"{prefix}, 95% of orders were delivered within {p95} of their release."


def _add_overview(page: Page, metrics: OrderMetrics, robot_count: int, clock: Clock) -> None:
    page.lead(_format_headline(metrics, robot_count, clock))
    sentences = [
        format_status_counts(metrics),
        *format_worst_period(metrics, clock),
        "These results are for one seed, under the assumptions listed at the end.",
    ]
    page.paragraph(" ".join(sentences))
    for warning in format_warnings(metrics):
        page.warning(warning)
    rate, rate_unit = format_throughput(metrics)
    page.key_figures(
        {
            "median delivery time": format_delivery_time(metrics, "p50", clock),
            "95th percentile": format_delivery_time(metrics, "p95", clock),
            "99th percentile": format_delivery_time(metrics, "p99", clock),
            "maximum": format_delivery_time(metrics, "max", clock),
            rate_unit: rate,
            "never delivered": format_percentage(metrics["late_share"] or 0),
            "robot time working": format_percentage(metrics["utilisation"]),
            "robot time charging": format_percentage(metrics["charging_share"]),
        }
    )


def _add_delivery_time_section(page: Page, result: Result) -> None:
    assert result.work is not None
    metrics, clock = result.summary["orders"], result.clock
    periods = metrics["by_release"]
    page.heading("Delivery times")
    page.paragraph(
        "A delivery time is measured from the order's release, so it includes the wait for a "
        "robot. An undelivered order is late, and its delivery time is infinite. p95 is the time "
        "within which 95% of orders were delivered."
    )
    if metrics["delivered"]:
        delivery_ticks = compute_delivery_ticks(result.work, metrics["warm_up"]["ticks"])
        p95_ticks = metrics["delivery_time"]["ticks"]["p95"]
        page.figure(charts.plot_delivery_time_histogram(delivery_ticks, p95_ticks, clock))
        if len(periods) > 1:
            page.figure(charts.plot_delivery_times_by_release(periods, clock))

    rows = []
    if 1 < len(periods) <= _MAX_PERIOD_ROWS:
        for period in periods:
            rows.append(_format_row(period["from"].replace(":00:00", ":00"), period, clock))
    rows.append(_format_row("All", metrics, clock))
    page.table(("Released from", "Orders", "Late", *DELIVERY_TIME_STATISTICS), rows)
    if len(periods) > _MAX_PERIOD_ROWS:
        page.paragraph(f"summary.json has these statistics for each of {len(periods):,} periods.")


def _format_row(label: str, metrics: OrderMetrics, clock: Clock) -> list[str]:
    times = [format_delivery_time(metrics, name, clock) for name in DELIVERY_TIME_STATISTICS]
    return [label, f"{metrics['counted']:,}", f"{metrics['late']:,}", *times]


def _add_backlog_section(page: Page, result: Result) -> None:
    assert result.work is not None
    deliveries, tick_count = result.work.deliveries, result.summary["ticks"]
    page.heading("Backlog")
    page.figure(charts.plot_cumulative_orders(deliveries, tick_count, result.clock))
    page.figure(
        charts.plot_open_orders(deliveries, tick_count, result.clock),
        "If the fleet is large enough, the backlog clears after every peak in demand.",
    )


def _add_traffic_section(page: Page, result: Result) -> None:
    metrics, grid, frame = result.summary["orders"], result.world.grid, result.world.frame
    bottlenecks = list(format_bottleneck(metrics, result.clock))
    stuck_locations = metrics["stuck_at"]
    if bottlenecks or stuck_locations or result.occupancy is not None:
        page.heading("Traffic and bottlenecks")
    for bottleneck in bottlenecks:
        page.paragraph(bottleneck)
    if stuck_locations:
        rows = [
            (format_location(location), f"{location['orders']:,}") for location in stuck_locations
        ]
        page.table(("Stuck at", "Orders"), rows)
    if result.occupancy is not None:
        page.figure(
            plot_heatmap(grid, 100 * result.occupancy, "Traffic", frame, "% of the time"),
            "The share of time for which a robot, moving or not, occupied each cell. "
            "Obstacles and unreachable cells are grey.",
        )
    if result.delay is not None and result.delay.any():
        unit, units_per_tick = charts.choose_time_unit(result.delay.max(), result.clock)
        page.figure(
            plot_heatmap(grid, units_per_tick * result.delay, "Delay", frame, unit),
            "The time that robots lost to other robots on each cell, over the whole run.",
        )
