"""The Γ study's HTML report: each strategy's error against its CPU time and network traffic."""

from itertools import cycle
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter

from zorbi.engine.gamma_monitor import RECOVERY_ERROR_THRESHOLD
from zorbi.plotting import figures
from zorbi.reports.charts import SERIES_COLOURS, SERIES_MARKERS
from zorbi.reports.page import Page
from zorbi.studies.confidence import CONFIDENCE_LEVEL, compute_confidence_interval
from zorbi.studies.gamma.results import GammaStudyResult, StudyCondition, build_table

_SYMLOG_THRESHOLD_PERCENT = 0.1  # the error axis is linear below this, and logarithmic above
_TIE_RATIO = 1.01  # strategies within this factor of the minimum error count as the most accurate
_MAX_LEGEND_LABEL_LENGTH = 20
_TICK_LABEL_FORMAT = "{x:,.10g}"
_LINE_STYLES = "solid", "solid", "dashed", "dotted", "solid", "dashdot"
_METRIC_DEFINITIONS = (
    "Error is the relative difference between the Γ used for routing and exact shortest paths "
    "over the current edge costs, capped at 100% per pair, averaged over pairs and over time. "
    "Final is its last measurement. Goals is the number that the fleet reaches per tick.",
    "A next hop is wrong if it lies on no shortest path. Loops is the fraction of pairs whose "
    "next hops lead into a cycle.",
    "Age is the number of ticks since the update that a value is based on left its source.",
    "Recovery is the number of ticks from a change of the world until the error stays within "
    f"{RECOVERY_ERROR_THRESHOLD:.0%}. It is “never” if, in any run, the next change or the end of "
    "the run came first.",
    "MB counts all Γ messages, including lost ones. CPU counts the time in the strategy's steps, "
    "and is the only metric that differs when the study is repeated.",
    f"Each value is a mean over seeds. Error bars, bands and ± give the {CONFIDENCE_LEVEL:.0%} "
    "Student's t confidence interval of that mean.",
)


class _MetricAxis(NamedTuple):
    metric: str
    label: str
    scale: float = 1  # the factor that converts the metric to the label's unit


_ERROR_AXIS = _MetricAxis("error", "error, %", 100)
_CPU_AXIS = _MetricAxis("cpu_seconds", "milliseconds per run", 1e3)
_TRAFFIC_AXIS = _MetricAxis("bytes", "megabytes per run", 1e-6)
_AGE_AXIS = _MetricAxis("age", "age of the values in use, ticks")
_GOALS_AXIS = _MetricAxis("goals_per_tick", "goals per tick")


def build_gamma_report(result: GammaStudyResult) -> Page:
    page = Page("Γ update strategies", result.run_description)
    for title, conditions in reversed(result.conditions_by_section.items()):
        page.heading(title)
        _add_section(page, conditions)
    page.heading("Definitions of the metrics")
    page.bullets(_METRIC_DEFINITIONS)
    return page


def _add_section(page: Page, conditions: list[StudyCondition]) -> None:
    metadata, scenario = conditions[0].runs[0].metadata, conditions[0].scenario
    page.lead(_summarize_accuracy(conditions))
    page.paragraph(
        f"About {metadata['landmarks']:,} landmarks and {metadata['robots']:,} robots, with "
        f"{len(scenario.events):,} events. Each point is one combination of delay and loss, and "
        "lines join them in order of increasing error."
    )
    page.figure(_plot_error_against_cost(conditions, "CPU against error", _CPU_AXIS))
    page.figure(_plot_error_against_cost(conditions, "Traffic against error", _TRAFFIC_AXIS))
    page.figure(_plot_goals_against_age(conditions))
    for label in dict.fromkeys((conditions[0].network_label, conditions[-1].network_label)):
        same_network = [condition for condition in conditions if condition.network_label == label]
        page.figure(_plot_error_over_time(same_network))
    headings, *rows = build_table(conditions, metrics_with_intervals=["error"])
    page.table(headings, rows)


def _summarize_accuracy(conditions: list[StudyCondition]) -> str:
    """Name the strategies with the minimum mean error, and the effect of stale Γ on the first."""
    conditions_by_strategy = _group_by_strategy(conditions)
    errors = {
        strategy: np.mean([condition.get_mean("error") for condition in group])
        for strategy, group in conditions_by_strategy.items()
    }
    min_error = min(errors.values())
    best = [strategy for strategy, error in errors.items() if error <= _TIE_RATIO * min_error]
    names = best[0] if len(best) == 1 else f"{', '.join(best[:-1])} and {best[-1]}"
    text = f"Γ is most accurate with {names}: the mean error is {100 * errors[best[0]]:.2g}%."
    by_age = _sort_by_metric(conditions_by_strategy[best[0]], "age")
    newest, oldest = by_age[0], by_age[-1]
    if newest is oldest or not newest.get_mean("goals_per_tick"):
        return text
    goal_ratio = oldest.get_mean("goals_per_tick") / newest.get_mean("goals_per_tick")
    return (
        f"{text} With {oldest.network_label}, its values are {oldest.get_mean('age'):,.0f} ticks "
        f"old, and robots reach {goal_ratio:.0%} of the goals that they reach with "
        f"{newest.network_label}."
    )


def _plot_error_against_cost(
    conditions: list[StudyCondition], title: str, cost_axis: _MetricAxis
) -> Figure:
    figure, axes = figures.create_chart_axes(title, cost_axis.label, _ERROR_AXIS.label)
    _draw_conditions(axes, conditions, cost_axis, _ERROR_AXIS, sort_metric="error")
    costs = [condition.get_mean(cost_axis.metric) * cost_axis.scale for condition in conditions]
    if all(cost > 0 for cost in costs):
        axes.set(xscale="log", xlim=(min(costs) / 1.6, max(costs) * 1.6))
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
        axes.xaxis.set_major_formatter(_TICK_LABEL_FORMAT)
        axes.xaxis.set_minor_formatter(NullFormatter())
    _configure_error_axis(axes)
    _add_legend(axes)
    return figure


def _plot_goals_against_age(conditions: list[StudyCondition]) -> Figure:
    title = "Goals reached against the age of Γ"
    figure, axes = figures.create_chart_axes(title, _AGE_AXIS.label, _GOALS_AXIS.label)
    _draw_conditions(axes, conditions, _AGE_AXIS, _GOALS_AXIS, sort_metric="age")
    axes.set(xlim=(0, None), ylim=(0, 1.05 * axes.get_ylim()[1]))
    _add_legend(axes)
    return figure


def _plot_error_over_time(conditions: list[StudyCondition]) -> Figure:
    """Plot each strategy's mean error and confidence band. `conditions` share delay and loss."""
    title = f"Error over time: {conditions[0].network_label}"
    figure, axes = figures.create_chart_axes(title, "tick", _ERROR_AXIS.label)
    for style, strategy_conditions in _assign_strategy_styles(conditions):
        runs = strategy_conditions[0].runs
        measurement_count = min(len(run.measurements) for run in runs)
        ticks = runs[0].measurements["tick"][:measurement_count]
        errors = np.array([run.measurements["error"][:measurement_count] for run in runs])
        intervals = [compute_confidence_interval(samples) for samples in errors.T]
        mean, low, high = _ERROR_AXIS.scale * np.array(intervals, float).T
        axes.fill_between(ticks, low, high, color=style["color"], alpha=0.15, linewidth=0)
        axes.plot(ticks, mean, markersize=0, **style)
    axes.set_xlim(0, None)
    _configure_error_axis(axes)
    _add_legend(axes)
    return figure


def _draw_conditions(
    axes: Axes,
    conditions: list[StudyCondition],
    x_axis: _MetricAxis,
    y_axis: _MetricAxis,
    sort_metric: str,
) -> None:
    """Draw a line with error bars for each strategy, in ascending order of `sort_metric`."""
    for style, strategy_conditions in _assign_strategy_styles(conditions):
        series = _sort_by_metric(strategy_conditions, sort_metric)
        x, x_errors = _compute_error_bars(series, x_axis)
        y, y_errors = _compute_error_bars(series, y_axis)
        axes.errorbar(x, y, y_errors, x_errors, "none", ecolor=style["color"], elinewidth=0.6)
        axes.plot(x, y, markerfacecolor="none", linewidth=1, **style)


def _compute_error_bars(
    conditions: list[StudyCondition], axis: _MetricAxis
) -> tuple[np.ndarray, np.ndarray]:
    """Return the means, and the (2, condition_count) distances to their lower and upper bounds."""
    intervals = [condition.intervals[axis.metric] for condition in conditions]
    mean, low, high = axis.scale * np.array(intervals, float).T
    return mean, np.nan_to_num([mean - low, high - mean])


def _assign_strategy_styles(
    conditions: list[StudyCondition],
) -> list[tuple[dict[str, Any], list[StudyCondition]]]:
    """Return each strategy's matplotlib line properties, with its conditions."""
    styles = zip(cycle(SERIES_COLOURS), cycle(SERIES_MARKERS), cycle(_LINE_STYLES))
    series = []
    for strategy, strategy_conditions in _group_by_strategy(conditions).items():
        colour, marker, line_style = next(styles)
        # matplotlib omits a label that starts with an underscore from the legend.
        label = strategy[-_MAX_LEGEND_LABEL_LENGTH:].lstrip("_")
        style = {"label": label, "color": colour, "marker": marker, "linestyle": line_style}
        series.append((style, strategy_conditions))
    return series


def _group_by_strategy(conditions: list[StudyCondition]) -> dict[str, list[StudyCondition]]:
    groups: dict[str, list[StudyCondition]] = {}
    for condition in conditions:
        groups.setdefault(condition.strategy_name, []).append(condition)
    return groups


def _sort_by_metric(conditions: list[StudyCondition], metric: str) -> list[StudyCondition]:
    return sorted(conditions, key=lambda condition: condition.get_mean(metric))


def _configure_error_axis(axes: Axes) -> None:
    axes.set_yscale("symlog", linthresh=_SYMLOG_THRESHOLD_PERCENT, linscale=0.4)
    axes.set_ylim(0, 100)
    axes.yaxis.set_major_formatter(_TICK_LABEL_FORMAT)


def _add_legend(axes: Axes) -> None:
    """Narrow the axes, and add the legend to their right."""
    axes.set_position((0.09, 0.14, 0.69, 0.75))
    legend = axes.legend(loc=(1.02, 0.5), frameon=False, fontsize="small")
    for text in legend.get_texts():
        text.set_parse_math(False)
