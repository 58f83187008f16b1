"""The coordinate transform between grid columns and rows and world positions in metres."""

import math
from typing import NamedTuple


class Frame(NamedTuple):
    """A grid's scale and pose. As in ROS, x is east, y is north, and the pose is that of the
    grid's bottom-left corner.
    """

    cell_size: float  # metres
    row_count: int
    x: float = 0.0  # metres
    y: float = 0.0  # metres
    yaw: float = 0.0  # radians, anticlockwise

    def convert_to_grid(self, x: float, y: float) -> tuple[float, float]:
        """Return the fractional column and row of a position in metres."""
        east, north = x - self.x, y - self.y
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        column = (east * cos + north * sin) / self.cell_size
        row = self.row_count - (north * cos - east * sin) / self.cell_size
        return column, row

    def convert_to_metres(self, column: float, row: float) -> tuple[float, float]:
        """Invert `convert_to_grid`. A cell's centre is at (column + 0.5, row + 0.5)."""
        local_x = column * self.cell_size
        local_y = (self.row_count - row) * self.cell_size
        cos, sin = math.cos(self.yaw), math.sin(self.yaw)
        return self.x + local_x * cos - local_y * sin, self.y + local_x * sin + local_y * cos
