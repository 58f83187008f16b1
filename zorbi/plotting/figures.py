"""Matplotlib building blocks: map and chart axes, region maps, heatmaps, and PNG output."""

import math
from base64 import b64encode
from io import BytesIO
from pathlib import Path
from typing import BinaryIO

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.colors import LinearSegmentedColormap, PowerNorm, hsv_to_rgb, to_rgb
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator

from worlds.frame import Frame
from worlds.grid import MOVE_DELTAS, Grid

WALL_COLOUR = "#30343b"
ACCENT_COLOUR = "#2563a8"
WARNING_COLOUR = "#b4410f"
MUTED_COLOUR = "#8b95a1"
POINTS_PER_INCH = 72

_HEATMAP_COLOURMAP = LinearSegmentedColormap.from_list(
    "heat", ["white", "#fde3a0", "#f59a4a", "#cf3a22", "#64101f"]
).with_extremes(bad=MUTED_COLOUR)
_HUE_STEP = 0.381966  # the golden angle, in turns, so that consecutive hues are far apart
_MAP_SIZE_INCHES = 7.5  # along the longer axis
_DPI = 120


class NotebookFigure(Figure):
    """A figure that notebooks can display without pyplot."""

    def _repr_png_(self) -> bytes:
        return _encode_png(self)


def save_figure(figure: Figure, file: Path | BinaryIO) -> None:
    """Write `figure` as a PNG image."""
    figure.savefig(file, format="png", dpi=_DPI, pil_kwargs={"compress_level": 3})


def encode_data_url(figure: Figure) -> str:
    """Return `figure` as a PNG data URL, to embed in HTML."""
    return f"data:image/png;base64,{b64encode(_encode_png(figure)).decode()}"


def _encode_png(figure: Figure) -> bytes:
    buffer = BytesIO()
    save_figure(figure, buffer)
    return buffer.getvalue()


def plot_regions(grid: Grid, regions: np.ndarray, landmarks: np.ndarray) -> Figure:
    """Plot `regions`, (height, width) with -1 for obstacles, and `landmarks`, (regions, 2)."""
    indices = np.arange(len(landmarks))
    hues = indices * _HUE_STEP % 1
    saturations = 0.25 + indices % 3 * 0.12
    brightnesses = 0.97 - indices % 2 * 0.1
    region_colours = hsv_to_rgb(np.column_stack([hues, saturations, brightnesses]))
    palette = (255 * np.vstack([region_colours, to_rgb(WALL_COLOUR)])).astype(np.uint8)

    figure, axes = create_map_axes(grid, f"{len(landmarks):,} regions and their landmarks")
    stride = _compute_cells_per_pixel(regions)
    image = palette[regions[::stride, ::stride]]
    axes.imshow(image, interpolation="nearest", extent=_get_image_extent(grid))
    cell_size_points = _MAP_SIZE_INCHES * POINTS_PER_INCH / max(regions.shape)
    if cell_size_points > 1:
        marker_size = max(cell_size_points / 2, 1.5)
        axes.plot(*landmarks.T, "s", color="black", markersize=marker_size, markeredgewidth=0)
    return figure


def plot_heatmap(
    grid: Grid, values: np.ndarray, title: str, frame: Frame | None = None, unit: str = ""
) -> Figure:
    """Plot `values`, (height, width), on a square-root colour scale so that low values show."""
    figure, axes = create_map_axes(grid, title, frame)
    pixels = _downsample_by_maximum(np.where(grid.free, values, np.nan))
    image = axes.imshow(
        pixels,
        cmap=_HEATMAP_COLOURMAP,
        norm=PowerNorm(gamma=0.5, vmin=0, vmax=np.nanmax(pixels, initial=0) or 1),
        interpolation="nearest",
        extent=_get_image_extent(grid),
    )
    map_width_inches, _ = _compute_map_size_inches(grid)
    colourbar_axes = axes.inset_axes((1 + 0.12 / map_width_inches, 0, 0.15 / map_width_inches, 1))
    figure.colorbar(image, cax=colourbar_axes, label=unit, ticks=MaxNLocator(5), format="{x:,.10g}")
    return figure


def plot_curve(x: np.ndarray, y: np.ndarray, title: str, x_label: str, y_label: str) -> Figure:
    figure, axes = create_chart_axes(title, x_label, y_label)
    axes.plot(x, y, color=ACCENT_COLOUR)
    axes.set(xlim=(0, None), ylim=(0, 1.08 * y.max(initial=0) or 1))
    return figure


def create_chart_axes(title: str, x_label: str, y_label: str) -> tuple[Figure, Axes]:
    figure = NotebookFigure((7.5, 3.6))
    axes = figure.add_axes((0.1, 0.14, 0.86, 0.75), xlabel=x_label, ylabel=y_label)
    axes.set_title(title, loc="left", y=1.02)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    axes.set_axisbelow(True)
    return figure, axes


def create_map_axes(grid: Grid, title: str, frame: Frame | None = None) -> tuple[Figure, Axes]:
    """Return axes whose data coordinates are cells. With a `frame`, the labels are in metres."""
    map_width, map_height = _compute_map_size_inches(grid)
    width, height = max(map_width + 1.8, 6), map_height + 0.9
    figure = NotebookFigure((width, height))
    axes = figure.add_axes((0.7 / width, 0.5 / height, map_width / width, map_height / height))
    axes.set_title(title, loc="left", y=1)
    for axis in axes.xaxis, axes.yaxis:
        axis.set_major_locator(MaxNLocator(5, integer=True, min_n_ticks=1))
    if frame:
        _label_in_metres(axes, grid, frame)
    _draw_barriers(axes, grid)
    return figure, axes


def _draw_barriers(axes: Axes, grid: Grid) -> None:
    """Draw thin walls as solid lines, and membranes, which block one direction, as dotted lines."""
    for move, (dx, dy) in enumerate(MOVE_DELTAS):
        y, x = np.nonzero(grid.barriers >> move & 1)
        if not len(x):
            continue
        midpoints = np.column_stack([x + dx / 2, y + dy / 2])
        half_edge = np.array([dy, dx]) / 2
        segments = np.stack([midpoints - half_edge, midpoints + half_edge], axis=1)
        is_reverse_blocked = grid.barriers[y + dy, x + dx] >> (move ^ 1) & 1
        styles = ["solid" if is_wall else "dotted" for is_wall in is_reverse_blocked]
        axes.add_collection(
            LineCollection(list(segments), colors=WALL_COLOUR, linewidths=2, linestyles=styles)
        )


def _label_in_metres(axes: Axes, grid: Grid, frame: Frame) -> None:
    left, bottom = frame.x, frame.y
    if frame.yaw:  # the frame's axes are not parallel to the figure's
        left = bottom = 0
        axes.set_xlabel("from the bottom-left corner, because the map is rotated", labelpad=2)
    map_size_metres = max(grid.free.shape) * frame.cell_size
    step_metres = MaxNLocator(8, steps=[1, 2, 5, 10]).tick_values(0, map_size_metres)[1]
    for axis, min_metres, cell_count in (
        (axes.xaxis, left, grid.width),
        (axes.yaxis, bottom, grid.height),
    ):
        max_metres = min_metres + cell_count * frame.cell_size
        first_multiple = math.ceil(min_metres / step_metres)
        last_multiple = math.floor(max_metres / step_metres)
        label_metres = step_metres * np.arange(first_multiple, last_multiple + 1)
        positions = (label_metres - min_metres) / frame.cell_size
        if axis is axes.yaxis:  # rows increase downwards, and metres upwards
            positions = cell_count - positions
        axis.set_ticks(positions - 0.5, [f"{round(metres, 6):z.10g} m" for metres in label_metres])


def _downsample_by_maximum(values: np.ndarray) -> np.ndarray:
    """Max-pool a map that has more cells than the figure has pixels, so that peaks stay visible."""
    stride = _compute_cells_per_pixel(values)
    for axis, cell_count in enumerate(values.shape):
        values = np.fmax.reduceat(values, np.arange(0, cell_count, stride), axis)
    return values


def _compute_cells_per_pixel(layer: np.ndarray) -> int:
    return math.ceil(max(layer.shape) / (_MAP_SIZE_INCHES * _DPI))


def _get_image_extent(grid: Grid) -> tuple[float, float, float, float]:
    return -0.5, grid.width - 0.5, grid.height - 0.5, -0.5


def _compute_map_size_inches(grid: Grid) -> tuple[float, float]:
    cell_size_inches = _MAP_SIZE_INCHES / max(grid.free.shape)
    return max(grid.width * cell_size_inches, 0.2), max(grid.height * cell_size_inches, 0.2)
