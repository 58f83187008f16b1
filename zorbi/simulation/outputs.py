"""Writing a finished run's summary, CSV files, figures and report."""

from pathlib import Path

import numpy as np

from zorbi.engine.history import LearningCurve
from zorbi.plotting import figures
from zorbi.reports.run import write_report
from zorbi.results.csv_export import write_deliveries, write_handovers
from zorbi.results.result import Result
from zorbi.storage import output_directory as files


def write_outputs(output: files.OutputDirectory, result: Result, curve: LearningCurve) -> None:
    _write_numeric_csv(output / files.CURVE_FILE, result.curve, "tick,goals_per_tick", "%d,%.6g")
    _write_figures(output, result, curve)
    if result.gamma is not None:
        header = ",".join(result.gamma.dtype.names or ())
        _write_numeric_csv(output / files.GAMMA_FILE, result.gamma, header, "%.12g")
    if result.work:
        write_deliveries(output / files.DELIVERIES_FILE, result)
        if result.scenario.mode == "relay":
            write_handovers(output / files.HANDOVERS_FILE, result)
        write_report(output / files.REPORT_FILE, result)
    output.write_json(files.SUMMARY_FILE, result.summary)  # last: it marks the run as finished


def _write_numeric_csv(path: Path, rows: np.ndarray, header: str, number_format: str) -> None:
    np.savetxt(path, rows, number_format, ",", header=header, comments="")


def _write_figures(output: files.OutputDirectory, result: Result, curve: LearningCurve) -> None:
    grid = result.world.grid
    regions_figure = figures.plot_regions(grid, result.regions, result.landmarks)
    figures.save_figure(regions_figure, output / files.REGIONS_FIGURE_FILE)
    point_count = int(np.clip(result.goals_reached / 30, 10, 100))
    ticks, rates = curve.compute_goal_rates(point_count).T
    curve_figure = figures.plot_curve(ticks, rates, "Learning curve", "tick", "goals per tick")
    figures.save_figure(curve_figure, output / files.CURVE_FIGURE_FILE)
    if result.occupancy is not None:
        title = "Traffic: the fraction of ticks for which each cell is occupied"
        traffic_figure = figures.plot_heatmap(grid, result.occupancy, title, result.world.frame)
        figures.save_figure(traffic_figure, output / files.TRAFFIC_FIGURE_FILE)
