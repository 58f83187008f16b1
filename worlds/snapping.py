"""Snapping of a point on a blocked cell to the nearest free cell in its line of sight.

Points are fractional (column, row) coordinates, and distances are in cells.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from worlds.grid import EAST, NORTH, SOUTH, WEST
from worlds.jit import as_read_only, inlined, kernel
from worlds.world import World

NO_CELL = -1  # no free cell is within the radius
OCCLUDED = -2  # no free cell within the radius is in the line of sight

type Segment = tuple[float, float, float, float]  # from x, from y, to x, to y


class SnappingMap(NamedTuple):
    """The obstacles that block a line of sight."""

    free: np.ndarray  # (height, width) bool
    barriers: np.ndarray  # (height, width) uint8
    free_pixels: np.ndarray  # 2-D bool; the same area at image resolution, or else `free`

    @classmethod
    def from_world(cls, world: World) -> Self:
        grid = world.grid
        free_pixels = grid.free if world.free_pixels is None else world.free_pixels
        return cls(as_read_only(grid.free), as_read_only(grid.barriers), as_read_only(free_pixels))


@kernel
def snap_points(
    snapping_map: SnappingMap,
    points: np.ndarray,
    radius: float,
    cells: np.ndarray,
    distances: np.ndarray,
) -> None:
    """Write to `cells` and `distances` the nearest visible free cell centre within `radius`.

    `points` is (n, 2), and all must be on the map. A failure gives NO_CELL or OCCLUDED.
    """
    height, width = snapping_map.free.shape
    for index in range(len(points)):
        column, row = points[index, 0], points[index, 1]
        nearest_cell, min_distance = NO_CELL, math.inf
        for x in range(max(int(column - radius), 0), min(int(column + radius) + 1, width)):
            for y in range(max(int(row - radius), 0), min(int(row + radius) + 1, height)):
                distance = math.hypot(x + 0.5 - column, y + 0.5 - row)
                if snapping_map.free[y, x] and distance <= radius and distance < min_distance:
                    if _has_line_of_sight(snapping_map, column, row, x + 0.5, y + 0.5):
                        nearest_cell, min_distance = y * width + x, distance
                    elif nearest_cell == NO_CELL:
                        nearest_cell = OCCLUDED
        cells[index], distances[index] = nearest_cell, min_distance


@inlined
def _has_line_of_sight(
    snapping_map: SnappingMap, column: float, row: float, to_column: float, to_row: float
) -> bool:
    """Return whether the segment crosses no blocked pixel and no thin wall.

    Its first pixel may be blocked, because a point may lie on the face of a shelf.
    """
    pixel_height, pixel_width = snapping_map.free_pixels.shape
    x_scale = pixel_width / snapping_map.free.shape[1]
    y_scale = pixel_height / snapping_map.free.shape[0]
    segment = column * x_scale, row * y_scale, to_column * x_scale, to_row * y_scale
    x, y = min(int(segment[0]), pixel_width - 1), min(int(segment[1]), pixel_height - 1)
    while (x, y) != (int(segment[2]), int(segment[3])):
        x, y, _ = _find_next_square(segment, x, y)
        if not snapping_map.free_pixels[y, x]:
            return False
    x, y = int(column), int(row)
    while (x, y) != (int(to_column), int(to_row)):
        barriers = snapping_map.barriers[y, x]
        x, y, move = _find_next_square((column, row, to_column, to_row), x, y)
        if barriers >> move & 1:
            return False
    return True


@inlined
def _find_next_square(segment: Segment, x: int, y: int) -> tuple[int, int, int]:
    """Return the unit square after x,y in a four-connected traversal of `segment`, and the move."""
    from_x, from_y, to_x, to_y = segment
    is_eastward, is_southward = int(to_x) > x, int(to_y) > y
    # The fractions of the segment at which it crosses the next column and row boundaries.
    x_crossing = (x + is_eastward - from_x) / (to_x - from_x)
    y_crossing = (y + is_southward - from_y) / (to_y - from_y)
    if y == int(to_y) or (x != int(to_x) and x_crossing <= y_crossing):
        return (x + 1, y, EAST) if is_eastward else (x - 1, y, WEST)
    return (x, y + 1, SOUTH) if is_southward else (x, y - 1, NORTH)
