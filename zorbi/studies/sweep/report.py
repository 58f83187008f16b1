"""A sweep's HTML report: the recommendations, the assumptions, and a chart for each metric."""

import math
from pathlib import Path
from typing import Any, NamedTuple

from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, MaxNLocator, NullFormatter

from zorbi.plotting import figures
from zorbi.reports.charts import SERIES_COLOURS, SERIES_MARKERS
from zorbi.reports.page import Page
from zorbi.studies.confidence import CONFIDENCE_LEVEL, ConfidenceInterval
from zorbi.studies.formatting import format_settings
from zorbi.studies.sweep.metrics import SweepConfiguration, group_by_other_settings
from zorbi.studies.sweep.results import SweepResult

_LOG_SCALE_RATIO = 10  # the y axis is logarithmic if max / min delivery time exceeds this
_MAX_LABELS = 12  # in a legend, or on a numeric x axis
_MAX_TICK_LABEL_LENGTH = 24

_STATISTICS_NOTE = (
    f"Each value is a mean over seeds. Intervals and error bars are the {CONFIDENCE_LEVEL:.0%} "
    "Student's t confidence interval of that mean. They cover random variation, not errors in "
    "the assumptions."
)
_DELIVERY_TIME_NOTE = (
    "Delivery times are measured from release. An undelivered order counts as late, and a "
    "percentile that falls among such orders in any seed is “never”. With an orders file, every "
    "seed has the same orders, so the intervals do not cover variation between days."
)


class _ChartSpec(NamedTuple):
    metric: str
    title: str
    unit: str
    scale: float = 1  # the factor that converts the metric to `unit`


def build_sweep_report(result: SweepResult) -> Page:
    run_summary = result.reference_run.summary
    title = "How many robots?" if result.verdicts else "Sweep"
    page = Page(title, f"{Path(run_summary['world']).name}: {result.run_description}")
    for recommendation in result.verdicts:
        page.lead(recommendation.text)
        for warning in recommendation.warnings:
            page.warning(warning)
    for error_message in result.error_messages:
        page.warning(error_message)
    headings, *rows = result.build_table()
    page.table(headings, rows)
    if result.has_orders:
        page.paragraph(f"{_STATISTICS_NOTE} {_DELIVERY_TIME_NOTE}")
    else:
        page.paragraph(_STATISTICS_NOTE)
    main_chart, *other_charts = _list_charts(result)
    page.figure(_plot_metric(result, main_chart))
    page.heading("Assumptions")
    run_settings = result.reference_configuration.settings | {"seed": run_summary["seed"]}
    page.paragraph(
        f"These apply to the run with {format_settings(run_settings)}. "
        "The other runs differ in the seed and the varied settings."
    )
    page.bullets([*run_summary["assumptions"], *run_summary["notes"]])
    if other_charts:
        page.heading("Other metrics")
    for chart in other_charts:
        page.figure(_plot_metric(result, chart))
    return page


def _list_charts(result: SweepResult) -> list[_ChartSpec]:
    if not result.has_orders:
        return [_ChartSpec("goals_per_tick", "Goals reached", "goals per tick")]
    time_unit, scale = ("minutes", 1 / 60) if result.has_time_scale else ("ticks", 1)
    delivery_title = f"Delivery time, p{result.percentile:g}"
    return [
        _ChartSpec("delivery_percentile", delivery_title, time_unit, scale),
        _ChartSpec("throughput", "Throughput", result.throughput_unit),
        _ChartSpec("utilisation", "Robots' time spent working", "%", 100),
        _ChartSpec("held_share", "Working time lost to other robots", "%", 100),
    ]


def _plot_metric(result: SweepResult, chart: _ChartSpec) -> Figure:
    """Plot a metric against the last varied setting, with a series per combination of the rest."""
    x_setting = next(reversed(result.configurations[0].settings), "")
    figure, axes = figures.create_chart_axes(chart.title, x_setting, chart.unit)
    configurations = [
        configuration
        for configuration in result.configurations
        if chart.metric in configuration.intervals
    ]
    x_values = [configuration.settings.get(x_setting, "") for configuration in configurations]
    x_positions = _configure_x_axis(axes, x_values)
    groups = group_by_other_settings(x_setting, configurations)
    for series_index, (shared_settings, group) in enumerate(groups):
        points = []
        for configuration in group:
            x = x_positions[str(configuration.settings.get(x_setting, ""))]
            points.append((x, configuration.intervals[chart.metric]))
        points.sort(key=lambda point: point[0])
        _draw_series(axes, points, chart.scale, series_index, format_settings(shared_settings))
    if chart.metric == "delivery_percentile":
        _draw_targets(axes, configurations, chart.scale)
        _choose_time_axis_scale(axes, configurations, chart)
    if axes.get_yscale() == "linear":
        axes.set_ylim(0, 1.05 * axes.get_ylim()[1])
    _, legend_labels = axes.get_legend_handles_labels()
    if 0 < len(legend_labels) <= _MAX_LABELS:
        axes.legend(frameon=False, fontsize="small")
    return figure


def _configure_x_axis(axes: Axes, values: list[Any]) -> dict[str, float]:
    """Set the ticks and limits, and return the x position of each `str(value)`.

    Non-numeric values are evenly spaced.
    """
    is_numeric = all(type(value) in (int, float) for value in values)
    positions = {str(value): value for value in values}
    if not is_numeric:
        positions = {label: index for index, label in enumerate(positions)}
    if is_numeric and len(positions) > _MAX_LABELS:
        is_integer = all(type(value) is int for value in values)
        axes.xaxis.set_major_locator(MaxNLocator(integer=is_integer))
    else:
        labels = [label[-_MAX_TICK_LABEL_LENGTH:] for label in positions]
        axes.set_xticks(list(positions.values()), labels, parse_math=False)
    min_x, max_x = min(positions.values()), max(positions.values())
    margin = 0.05 * (max_x - min_x) if is_numeric and max_x > min_x else 0.5
    axes.set_xlim(min_x - margin, max_x + margin)
    return positions


def _draw_series(
    axes: Axes,
    points: list[tuple[float, ConfidenceInterval]],
    scale: float,
    series_index: int,
    label: str,
) -> None:
    """Draw means with error bars. An infinite mean is labelled "never" at the top of the axes."""
    colour_index = series_index % len(SERIES_COLOURS)
    colour = SERIES_COLOURS[colour_index]
    marker = SERIES_MARKERS[series_index % len(SERIES_MARKERS)]
    means = [interval.mean * scale for _, interval in points]
    axes.plot([x for x, _ in points], means, color=colour, marker=marker, markersize=5, label=label)
    for x, (mean, low, high) in points:
        if math.isinf(mean):
            y = 0.99 - 0.06 * colour_index  # as a fraction of the axes' height
            transform = axes.get_xaxis_transform()
            axes.text(x, y, "never", color=colour, ha="center", va="top", transform=transform)
        elif low is not None and high is not None:
            y_errors = [[(mean - low) * scale], [(high - mean) * scale]]
            axes.errorbar(x, mean * scale, y_errors, color=colour, capsize=3)


def _draw_targets(axes: Axes, configurations: list[SweepConfiguration], scale: float) -> None:
    target_times = {configuration.target_time for configuration in configurations}
    for index, target_time in enumerate(filter(None, target_times)):
        label = "target" if index == 0 else ""
        y = target_time * scale
        axes.axhline(y, color=figures.WALL_COLOUR, dashes=(4, 3), lw=1, label=label)


def _choose_time_axis_scale(
    axes: Axes, configurations: list[SweepConfiguration], chart: _ChartSpec
) -> None:
    """Use a logarithmic y axis if an overloaded fleet would make the other values unreadable."""
    times = [
        time
        for configuration in configurations
        for time in (configuration.target_time, configuration.delivery_time_interval.mean)
        if time and math.isfinite(time)
    ]
    if times and max(times) > _LOG_SCALE_RATIO * min(times):
        axes.set_yscale("log")
        axes.set_ylim(bottom=0.6 * min(times) * chart.scale)
        axes.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.yaxis.set_major_formatter("{x:,.10g}")
        axes.yaxis.set_minor_formatter(NullFormatter())
        axes.set_ylabel(f"{chart.unit} (log scale)")
