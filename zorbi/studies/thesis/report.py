"""The HTML report of `zorbi reproduce`: each published value and conclusion beside ours."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from zorbi.plotting import figures
from zorbi.reports.page import Page
from zorbi.storage.output_directory import REPORT_FILE
from zorbi.studies.thesis.design import METRICS, Study
from zorbi.studies.thesis.labels import (
    format_claim,
    get_chart_filename,
    get_curves_filename,
    get_regions_filename,
)
from zorbi.studies.thesis.metrics import BUCKET_TICKS
from zorbi.studies.thesis.results import (
    ClaimResult,
    ExperimentResult,
    MetricEstimate,
    ReproductionResult,
)

_MAX_CURVE_POINTS = 200
_LOG_SCALE_RATIO = 50  # an axis is logarithmic if max / min value exceeds this
_STATISTICS_NOTE = (
    "Each of our values is a mean over seeds, with its 95% Student's t confidence interval. A "
    "published value differs if it lies outside that interval. Conclusions are tested with "
    "Welch's two-sided t-test. The thesis leaves some details unspecified, and docs/thesis.md "
    "lists the interpretation of each."
)


def write_thesis_report(output_directory: Path, result: ReproductionResult) -> None:
    """Write report.html, and each of its figures as a PNG file."""
    subtitle = f"{result.run_count:,} runs, with {result.seed_count} seeds for each arm"
    page = Page("Ashar's thesis, reproduced", subtitle)
    page.lead(result.headline)
    unsupported_conclusions = [
        _format_conclusion(study, claim_result)
        for study, claim_result in result.conclusions
        if not claim_result.is_supported
    ]
    if unsupported_conclusions:
        page.paragraph("These do not:")
        page.bullets(unsupported_conclusions)
    page.paragraph(_STATISTICS_NOTE)
    for experiment in result.experiment_results:
        study = experiment.study
        page.heading(f"§{study.section}: {study.title}")
        if study.note:
            page.paragraph(study.note)
        _add_estimate_tables(page, experiment)
        _add_claim_tables(page, experiment)
        for filename, figure, caption in _build_figures(experiment):
            figures.save_figure(figure, output_directory / filename)
            page.figure(figure, caption)
    page.write(output_directory / REPORT_FILE)


def _format_conclusion(study: Study, claim_result: ClaimResult) -> str:
    return (
        f"§{study.section}, {study.title}: “{format_claim(claim_result.claim)}”. "
        f"Ours: {claim_result.observed_relation}."
    )


def _add_estimate_tables(page: Page, experiment: ExperimentResult) -> None:
    """Add a table for each metric. The last two columns are omitted without published values."""
    for metric in experiment.study.metrics:
        estimates = [experiment.compute_estimate(arm, metric) for arm in experiment.study.arms]
        column_count = 5 if any(estimate.published_value for estimate in estimates) else 3
        headings = METRICS[metric].title, "Ours", "95% interval", "Published", "Differs"
        rows = [_format_estimate(estimate)[:column_count] for estimate in estimates]
        page.table(headings[:column_count], rows)


def _format_estimate(estimate: MetricEstimate) -> tuple[str, ...]:
    format_spec = METRICS[estimate.metric].format_spec
    mean, low, high = (format(value, format_spec) for value in estimate.interval)
    published = "" if estimate.published_value is None else f"{estimate.published_value:,.6g}"
    differs = {True: "yes", False: "no", None: ""}[estimate.differs_from_published]
    return estimate.arm, mean, f"{low} to {high}", published, differs


def _add_claim_tables(page: Page, experiment: ExperimentResult) -> None:
    for is_published, heading in (True, "The thesis's conclusion"), (False, "Our question"):
        rows = [
            (format_claim(claim), relation, f"{p_value:.2g}", "yes" if is_supported else "NO")
            for claim, relation, p_value, is_supported in experiment.claim_results
            if claim.is_published == is_published
        ]
        if rows:
            page.table((heading, "Ours", "p", "Holds"), rows)


def _build_figures(experiment: ExperimentResult) -> Iterator[tuple[str, Figure, str]]:
    """Yield the file name, the figure and the caption of each figure of `experiment`."""
    study = experiment.study
    yield get_chart_filename(study), _plot_estimates(experiment), ""
    if filename := get_curves_filename(study):
        yield filename, _plot_learning_curves(experiment), ""
    for arm in study.arms:
        if filename := get_regions_filename(study, arm):
            first_run = experiment.runs_by_arm[arm.name][0]
            caption = f"{arm.name}, at the end of its first run. Membranes, if any, are dotted."
            yield filename, figures.plot_regions(*first_run.final_layout), caption


def _plot_estimates(experiment: ExperimentResult) -> Figure:
    """Plot each arm's confidence interval for the study's first metric, and its published value."""
    metric = experiment.study.metrics[0]
    estimates = [experiment.compute_estimate(arm, metric) for arm in experiment.study.arms]
    figure = Figure((7.5, 1.1 + 0.27 * len(estimates)), layout="constrained")
    axes = figure.subplots()
    y = np.arange(len(estimates))
    mean, low, high = np.array([estimate.interval for estimate in estimates], float).T
    published = np.array([estimate.published_value for estimate in estimates], float)
    x_errors = mean - low, high - mean
    axes.errorbar(
        mean, y, xerr=x_errors, fmt="o", color=figures.ACCENT_COLOUR, capsize=3, label="ours"
    )
    if np.isfinite(published).any():
        axes.plot(published, y, "x", color=figures.WARNING_COLOUR, label="published")
        figure.legend(loc="outside upper right", ncols=2, frameon=False)
    if np.nanmax([mean, published]) > _LOG_SCALE_RATIO * np.nanmin([mean, published]) > 0:
        axes.set_xscale("log")
    axes.set_yticks(y, [estimate.arm for estimate in estimates])
    axes.set(ylim=(len(estimates) - 0.5, -0.5), xlabel=METRICS[metric].title)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="x", alpha=0.3)
    return figure


def _plot_learning_curves(experiment: ExperimentResult) -> Figure:
    """Plot each arm's mean curve, with buckets merged into at most _MAX_CURVE_POINTS points."""
    curves = {name: experiment.compute_mean_curve(name) for name in experiment.runs_by_arm}
    buckets_per_point = math.ceil(max(map(len, curves.values())) / _MAX_CURVE_POINTS)
    title = f"Learning curves, in buckets of {BUCKET_TICKS * buckets_per_point:,} ticks"
    figure, axes = figures.create_chart_axes(title, "tick", "goals per step")
    for arm_name, curve in curves.items():
        point_count = len(curve) // buckets_per_point
        groups = curve[: point_count * buckets_per_point].reshape(-1, buckets_per_point, 2)
        last_ticks, goal_rates = groups[:, -1, 0], groups[..., 1].mean(axis=1)
        axes.plot(last_ticks, goal_rates, label=arm_name, linewidth=1.3)
    axes.set(xlim=(0, None), ylim=(0, None))
    axes.xaxis.set_major_formatter("{x:,.0f}")
    figure.set_figwidth(9.5)
    axes.set_position((0.08, 0.14, 0.64, 0.75))
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False, fontsize="small")
    return figure
