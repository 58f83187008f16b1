"""The figure of `zorbi inspect`: a map with coloured areas, markers and a legend."""

from collections.abc import Iterable
from typing import Any, NamedTuple

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.colors import to_rgb
from matplotlib.figure import Figure
from matplotlib.patches import Patch

from worlds.frame import Frame
from worlds.grid import Grid
from worlds.world import World
from zorbi.plotting import figures

_FREE_CELL_COLOUR = "#f6f7f9"
_MAX_MARKERS_PER_LAYER = 20_000


class AreaLayer(NamedTuple):
    """Cells filled with one colour."""

    label: str
    colour: str
    cells: np.ndarray


class MarkerLayer(NamedTuple):
    """Cells annotated with one matplotlib marker."""

    label: str
    marker: str
    colour: str
    cells: np.ndarray


def plot_annotated_map(
    world: World, title: str, area_layers: Iterable[AreaLayer], marker_layers: Iterable[MarkerLayer]
) -> Figure:
    """Draw the layers in order. The legend omits those without cells."""
    figure, axes = figures.create_map_axes(world.grid, title)
    area_handles = _draw_areas(axes, world.grid, area_layers)
    _draw_markers(axes, world.grid, marker_layers)
    if world.frame and not world.frame.yaw:
        _add_metre_axes(axes, world.frame)
    marker_handles, _ = axes.get_legend_handles_labels()
    _add_legend(figure, axes, [*area_handles, *marker_handles])
    return figure


def _draw_areas(axes: Axes, grid: Grid, layers: Iterable[AreaLayer]) -> list[Patch]:
    """Draw the map with `layers` over it, and return a legend handle for each distinct label."""
    image = np.full((grid.free.size, 3), _convert_to_rgb_bytes(figures.WALL_COLOUR), np.uint8)
    image[grid.free.ravel()] = _convert_to_rgb_bytes(_FREE_CELL_COLOUR)
    handles = {}
    for layer in layers:
        image[layer.cells] = _convert_to_rgb_bytes(layer.colour)
        if len(layer.cells):
            handles[layer.label] = Patch(color=layer.colour, label=layer.label)
    axes.imshow(image.reshape(*grid.free.shape, 3), interpolation="nearest")
    return list(handles.values())


def _draw_markers(axes: Axes, grid: Grid, layers: Iterable[MarkerLayer]) -> None:
    marker_size = float(np.clip(300 / max(grid.free.shape), 1.5, 9))
    for label, marker, colour, cells in layers:
        if len(cells):
            x, y = grid.convert_to_points(np.unique(cells[:_MAX_MARKERS_PER_LAYER])).T
            axes.plot(x, y, marker, color=colour, markersize=marker_size, mew=0, label=label)


def _add_metre_axes(axes: Axes, frame: Frame) -> None:
    """Add top and right axes in metres, the unit in which a metric world's areas are specified."""
    left, top = frame.convert_to_metres(0.5, 0.5)
    cell_size = frame.cell_size
    # Each pair converts cells to metres, and metres to cells.
    x_transforms: Any = (
        lambda column: left + column * cell_size,
        lambda metres: (metres - left) / cell_size,
    )
    y_transforms: Any = (
        lambda row: top - row * cell_size,
        lambda metres: (top - metres) / cell_size,
    )
    axes.secondary_xaxis("top", x_transforms).xaxis.set_major_formatter("{x:g} m")
    axes.secondary_yaxis("right", y_transforms).yaxis.set_major_formatter("{x:g} m")
    axes.set_title(axes.get_title("left"), loc="left", y=1, pad=22)


def _add_legend(figure: Figure, axes: Axes, handles: list[Artist]) -> None:
    """Enlarge the figure at the top and right, and add the legend. Lengths are in inches."""
    left, bottom, width, height = axes.get_position().bounds * np.tile(figure.get_size_inches(), 2)
    top_margin = 0.7
    figure_width = max(left + width + 2.4, 6)
    figure_height = bottom + max(height, 0.25 * len(handles)) + top_margin
    figure.set_size_inches(figure_width, figure_height)
    bounds = np.array([left, figure_height - top_margin - height, width, height])
    axes.set_position(tuple(bounds / np.tile([figure_width, figure_height], 2)))
    anchor = 1 + 0.6 / width, 1
    legend = axes.legend(handles=handles, loc="upper left", bbox_to_anchor=anchor, frameon=False)
    for line in legend.get_lines():
        line.set_markersize(7)


def _convert_to_rgb_bytes(colour: str) -> np.ndarray:
    return np.round(255 * np.array(to_rgb(colour)))
