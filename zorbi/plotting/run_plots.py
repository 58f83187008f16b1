"""The named plots of `Result.plot` and `Simulation.plot`."""

import math

import numpy as np
from matplotlib.figure import Figure

from worlds.errors import UserError, suggest_name
from worlds.grid import MOVE_DELTAS, Grid, Point
from zorbi.plotting import figures
from zorbi.plotting.protocols import PlottableRun, PlottableView

MAX_ARROWS_PER_AXIS = 64  # a larger map is subsampled
_GOALS_PER_CURVE_POINT = 30  # averaged, to reduce noise
_MIN_CURVE_POINTS, _MAX_CURVE_POINTS = 10, 100
_RESULT_PLOT_NAMES = "fleet", "regions", "curve", "occupancy", "delay"
_VIEW_PLOT_NAMES = *_RESULT_PLOT_NAMES, "slip", "flow", "value", "policy"


def plot_result(result: PlottableRun, plot_name: str) -> Figure:
    """Plot a finished run, on its initial map."""
    _validate_plot_name(plot_name, _RESULT_PLOT_NAMES)
    if plot_name == "curve":
        return _plot_learning_curve(result.curve)
    return _plot_common_layer(result, result.world.grid, plot_name)


def plot_view(view: PlottableView, plot_name: str, goal: Point | None = None) -> Figure:
    """Plot a run at its current tick, on its current map. `value` and `policy` require a `goal`."""
    _validate_plot_name(plot_name, _VIEW_PLOT_NAMES)
    match plot_name:
        case "curve":
            return _plot_learning_curve(view.curve)
        case "slip":
            return _plot_layer(view, view.floor.grid, view.slip, "Observed slip rate")
        case "flow":
            return _plot_flow(view)
        case "value" | "policy":
            if goal is None:
                raise UserError(f"The {plot_name!r} plot requires a `goal`, such as goal=(3, 7).")
            return _plot_value(view, goal, shows_policy=plot_name == "policy")
        case _:
            return _plot_common_layer(view, view.floor.grid, plot_name)


def _validate_plot_name(plot_name: str, valid_names: tuple[str, ...]) -> None:
    if plot_name not in valid_names:
        raise UserError(f"Unknown plot {plot_name!r}. {suggest_name(plot_name, valid_names)}")


def _plot_common_layer(run: PlottableRun, grid: Grid, plot_name: str) -> Figure:
    """Plot `fleet`, `regions`, `occupancy` or `delay`, which results and views both have."""
    if plot_name in ("fleet", "regions"):
        figure = figures.plot_regions(grid, run.regions, run.landmarks)
        if plot_name == "fleet":
            _draw_robots(figure, run.positions, grid.width)
        return figure
    if plot_name == "occupancy":
        layer, title = run.occupancy, "Traffic: the share of ticks for which each cell is occupied"
    else:
        layer, title = run.delay, "Ticks lost to other robots"
    if layer is None:
        raise UserError(
            f"`{plot_name}` is recorded only in runs with collisions, orders or events."
        )
    return _plot_layer(run, grid, layer, title)


def _plot_layer(run: PlottableRun, grid: Grid, layer: np.ndarray, title: str) -> Figure:
    return figures.plot_heatmap(grid, np.nan_to_num(layer), title, run.world.frame)


def _plot_learning_curve(curve: np.ndarray) -> Figure:
    """Plot `curve`, whose rows are an interval's last tick and goals per tick, in wider bins."""
    edge_ticks = np.append(0, curve[:, 0])
    cumulative_goals = np.append(0, np.cumsum(curve[:, 1] * np.diff(edge_ticks)))
    point_count = int(
        np.clip(cumulative_goals[-1] / _GOALS_PER_CURVE_POINT, _MIN_CURVE_POINTS, _MAX_CURVE_POINTS)
    )
    edge_indices = np.unique(np.linspace(0, len(curve), point_count + 1).round().astype(int))
    rates = np.diff(cumulative_goals[edge_indices]) / np.diff(edge_ticks[edge_indices])
    end_ticks = edge_ticks[edge_indices[1:]]
    return figures.plot_curve(end_ticks, rates, "Learning curve", "tick", "goals per tick")


def _plot_flow(view: PlottableView) -> Figure:
    flow = view.flow
    figure = figures.plot_heatmap(view.floor.grid, flow.sum(axis=2), "Moves per tick")
    _draw_arrows(figure, flow @ np.array(MOVE_DELTAS))
    return figure


def _plot_value(view: PlottableView, goal: Point, shows_policy: bool) -> Figure:
    title = f"Learned steps to {goal[0]},{goal[1]}"
    figure = figures.plot_heatmap(view.floor.grid, view.value(goal), title)
    if shows_policy:
        action_vectors = np.array([*MOVE_DELTAS, (np.nan, np.nan)])  # no arrow for WAIT or -1
        _draw_arrows(figure, action_vectors[view.policy(goal)])
    figure.axes[0].plot(*goal, "*", color=figures.ACCENT_COLOUR, markersize=14)
    return figure


def _draw_robots(figure: Figure, positions: np.ndarray, grid_width: int) -> None:
    axes = figure.axes[0]
    marker_size = 0.7 * axes.bbox.width / figure.dpi * figures.POINTS_PER_INCH / grid_width
    axes.plot(
        *positions.T,
        "o",
        color=figures.WALL_COLOUR,
        markerfacecolor="white",
        markersize=max(marker_size, 1),
        markeredgewidth=min(marker_size / 6, 1.5),
    )
    axes.set_title(f"{len(positions):,} robots, {axes.get_title('left')}", loc="left", y=1)


def _draw_arrows(figure: Figure, vectors: np.ndarray) -> None:
    """Draw `vectors`, (height, width, 2), scaled so that adjacent arrows do not overlap."""
    height, width, _ = vectors.shape
    stride = math.ceil(max(height, width) / MAX_ARROWS_PER_AXIS)
    y, x = np.mgrid[:height:stride, :width:stride]
    dx, dy = np.moveaxis(vectors[::stride, ::stride], 2, 0)
    max_length = np.nanmax(np.hypot(dx, dy), initial=0) or 1
    cell_units = {"angles": "xy", "scale_units": "xy", "units": "xy", "width": 0.08 * stride}
    scale = max_length / (0.7 * stride)
    figure.axes[0].quiver(x, y, dx, dy, pivot="middle", scale=scale, minlength=0, **cell_units)
