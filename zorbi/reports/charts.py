"""Charts of a run's delivery times and order backlog, and the series styles of all reports."""

import math
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import EngFormatter, MaxNLocator, MultipleLocator

from coordinator.dispatch.results import DELIVERED, UNRELEASED
from worlds.dates import DAY_SECONDS, HOUR_SECONDS
from worlds.units import Clock
from zorbi.answers import OrderMetrics
from zorbi.plotting.figures import ACCENT_COLOUR, MUTED_COLOUR, WARNING_COLOUR, create_chart_axes

SERIES_COLOURS = ACCENT_COLOUR, "#d1741f", "#2f8f5b", "#8d54b0", "#b8394d", "#5b6470"
SERIES_MARKERS = "osD^v"

_SAMPLE_COUNT = 800  # per time series
_MAX_BAR_COUNT = 60
_MAX_TIME_AXIS_INTERVALS = 9
_TIME_AXIS_STEPS_SECONDS = (
    *(1, 5, 10, 30, 60, 120, 300, 600, 900, 1_800),
    *(hours * HOUR_SECONDS for hours in (1, 2, 3, 6, 12)),
)


def choose_time_unit(ticks: float, clock: Clock) -> tuple[str, float]:
    """Return the name of a unit that suits a duration of `ticks`, and the units per tick."""
    if clock.tick_seconds is None:
        return "ticks", 1
    for unit, unit_seconds in ("hours", HOUR_SECONDS), ("minutes", 60):
        if ticks * clock.tick_seconds >= 3 * unit_seconds:
            return unit, clock.tick_seconds / unit_seconds
    return "seconds", clock.tick_seconds


def plot_delivery_times_by_release(periods: list[OrderMetrics], clock: Clock) -> Figure:
    """Plot the p50 and p95 of each row of `by_release`. An infinite p95 is a full-height bar."""
    start_ticks = np.array([period["from_tick"] for period in periods])
    end_ticks = np.array([period["until_tick"] for period in periods])
    statistics = [period["delivery_time"]["ticks"] for period in periods]
    p50 = np.array([row["p50"] for row in statistics], float)  # None becomes NaN
    p95 = np.array([row["p95"] for row in statistics], float)
    max_ticks = np.nanmax([1, *p50, *p95])
    unit, units_per_tick = choose_time_unit(max_ticks, clock)
    figure, axes = create_chart_axes("Delivery time, by time of release", "", unit)
    y_limit = 1.15 * max_ticks * units_per_tick
    gap_share = 0.06 if len(periods) <= _MAX_BAR_COUNT else 0.0  # narrow gaps cause aliasing
    gaps = gap_share * (end_ticks - start_ticks)
    bar_edges = np.column_stack([start_ticks + gaps, end_ticks - gaps]).ravel()

    def draw_bars(heights: np.ndarray, label: str, **style: Any) -> None:
        if np.isnan(heights).all():
            return
        heights_and_gaps = np.column_stack([heights, np.full(len(heights), np.nan)]).ravel()[:-1]
        axes.stairs(heights_and_gaps, bar_edges, fill=True, label=label, linewidth=0, **style)

    infinite_heights = np.where(np.isnan(p95), y_limit, np.nan)
    draw_bars(infinite_heights, "p95: never", facecolor="#fbe9de", edgecolor="#e0a587", hatch="//")
    draw_bars(p95 * units_per_tick, "p95", color="#a9c4e4")
    draw_bars(p50 * units_per_tick, "p50", color=ACCENT_COLOUR)
    axes.set_ylim(0, y_limit)
    _configure_time_axis(axes, start_ticks[0], end_ticks[-1], clock)
    _add_legend(axes)
    return figure


def plot_cumulative_orders(deliveries: np.ndarray, tick_count: int, clock: Clock) -> Figure:
    figure, axes = create_chart_axes("Cumulative orders", "", "orders")
    ticks = np.linspace(0, tick_count, _SAMPLE_COUNT)
    released_counts, delivered_counts = _count_cumulative_orders(deliveries, ticks)
    axes.plot(ticks, released_counts, color=MUTED_COLOUR, linewidth=3, alpha=0.6, label="released")
    axes.plot(ticks, delivered_counts, color=ACCENT_COLOUR, label="delivered")
    _configure_count_axis(axes)
    _configure_time_axis(axes, 0, tick_count, clock)
    _add_legend(axes)
    return figure


def plot_open_orders(deliveries: np.ndarray, tick_count: int, clock: Clock) -> Figure:
    """Plot the maximum backlog in each short interval, so that sampling cannot miss a peak."""
    figure, axes = create_chart_axes("Open orders: released, and not delivered", "", "orders")
    bin_edges = np.unique(np.linspace(0, tick_count + 1, _SAMPLE_COUNT // 2).astype(np.int64))
    bin_starts = bin_edges[:-1]
    # The backlog increases only at a release, so a bin's maximum is at its start or at a release.
    ticks = np.union1d(bin_starts, _get_release_ticks(deliveries))
    released_counts, delivered_counts = _count_cumulative_orders(deliveries, ticks)
    open_counts = released_counts - delivered_counts
    max_counts = np.maximum.reduceat(open_counts, np.searchsorted(ticks, bin_starts))
    axes.stairs(max_counts, bin_edges, fill=True, color=ACCENT_COLOUR, linewidth=0)
    _configure_count_axis(axes)
    _configure_time_axis(axes, 0, tick_count, clock)
    return figure


def plot_delivery_time_histogram(
    delivery_ticks: np.ndarray, p95_ticks: float | None, clock: Clock
) -> Figure:
    """Plot a histogram of `delivery_ticks`, with a separate bar for the infinite values.

    At least one value must be finite.
    """
    finite_ticks = delivery_ticks[np.isfinite(delivery_ticks)].astype(np.int64)
    unit, units_per_tick = choose_time_unit(int(finite_ticks.max()), clock)
    figure, axes = create_chart_axes("Delivery times", f"{unit} from release", "orders")
    # An integer width gives every bin the same number of possible values.
    bin_width_ticks = finite_ticks.max() // _MAX_BAR_COUNT + 1
    counts = np.bincount(finite_ticks // bin_width_ticks)
    bin_edges = (np.arange(len(counts) + 1) * bin_width_ticks - 0.5) * units_per_tick
    axes.stairs(counts, bin_edges, fill=True, color=ACCENT_COLOUR, linewidth=0)

    max_x = bin_edges[-1]
    label_positions = _create_integer_locator(8).tick_values(0, max_x)
    labels = {x: f"{x:,.10g}" for x in label_positions if 0 <= x <= max_x}
    if late_count := len(delivery_ticks) - len(finite_ticks):
        late_x = 1.12 * max_x
        axes.bar(late_x, late_count, width=0.04 * max_x, color=WARNING_COLOUR)
        labels[late_x] = "never"
    if p95_ticks is not None:
        p95_x, p95_label = p95_ticks * units_per_tick, f"p95: {clock.format_duration(p95_ticks)}"
        axes.axvline(p95_x, color="black", linewidth=1, linestyle="dashed", label=p95_label)
        _add_legend(axes)
    axes.set_xticks([*labels], [*labels.values()])
    axes.set_xlim(bin_edges[0], None)
    _configure_count_axis(axes)
    return figure


def _get_release_ticks(deliveries: np.ndarray) -> np.ndarray:
    return deliveries["release"][deliveries["status"] != UNRELEASED]


def _count_cumulative_orders(
    deliveries: np.ndarray, ticks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the numbers of orders released, and delivered, at or before each of `ticks`."""
    release_ticks = np.sort(_get_release_ticks(deliveries))
    delivered_ticks = np.sort(deliveries["delivered"][deliveries["status"] == DELIVERED])
    released_counts = np.searchsorted(release_ticks, ticks, "right")
    delivered_counts = np.searchsorted(delivered_ticks, ticks, "right")
    return released_counts, delivered_counts


def _create_integer_locator(max_interval_count: int) -> MaxNLocator:
    return MaxNLocator(max_interval_count, integer=True, steps=[1, 2, 5, 10])


def _add_legend(axes: Axes) -> None:
    axes.legend(loc="lower right", bbox_to_anchor=(1, 1), ncols=3, frameon=False, borderaxespad=0.2)


def _configure_count_axis(axes: Axes) -> None:
    axes.set_ylim(0, max(axes.get_ylim()[1], 1))
    axes.yaxis.set_major_locator(_create_integer_locator(5))
    axes.yaxis.set_major_formatter(EngFormatter(sep=""))


def _configure_time_axis(axes: Axes, start_tick: int, end_tick: int, clock: Clock) -> None:
    """Label the x axis, which is in ticks, with round wall-clock times if there is a time scale."""
    axes.set_xlim(start_tick, max(end_tick, start_tick + 1))
    tick_seconds, origin = clock.tick_seconds, clock.time_origin
    if tick_seconds is None:
        axes.set_xlabel("tick")
        axes.xaxis.set_major_locator(_create_integer_locator(6))
        axes.xaxis.set_major_formatter("{x:,.0f}")
        return

    step_seconds = _choose_time_axis_step((end_tick - start_tick) * tick_seconds)
    origin_seconds = 0  # from midnight to tick 0
    if origin:
        origin_seconds = origin.hour * HOUR_SECONDS + origin.minute * 60 + origin.second
    offset_seconds = -origin_seconds % step_seconds
    axes.xaxis.set_major_locator(
        MultipleLocator(step_seconds / tick_seconds, offset_seconds / tick_seconds)
    )
    seconds_clock = Clock(1, origin)

    def format_label(tick: float, _position: float) -> str:
        date, _, time = seconds_clock.format_timestamp(round(tick * tick_seconds)).rpartition(" ")
        time = time.split("+")[0].split("-")[0]  # remove the UTC offset
        if step_seconds >= 60:
            time = time.removesuffix(":00")
        if date and step_seconds > 3 * HOUR_SECONDS:
            return f"{time}\n{date[len('YYYY-') :]}"
        return time

    axes.xaxis.set_major_formatter(format_label)


def _choose_time_axis_step(span_seconds: float) -> int:
    """Return a round number of seconds between the labels of an axis."""
    min_step_seconds = span_seconds / _MAX_TIME_AXIS_INTERVALS
    for step_seconds in _TIME_AXIS_STEPS_SECONDS:
        if step_seconds >= min_step_seconds:
            return step_seconds
    return math.ceil(min_step_seconds / DAY_SECONDS) * DAY_SECONDS
