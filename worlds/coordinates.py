"""Resolution of user-supplied positions and rectangles, in cells or metres, to free cells."""

from typing import Any

import numpy as np

from worlds.errors import UserError
from worlds.frame import Frame
from worlds.settings.orders import CoordinateUnit, Rectangle
from worlds.snapping import NO_CELL, OCCLUDED, SnappingMap, snap_points
from worlds.world import World

DEFAULT_SNAP_CELLS = 2
MAX_SNAP_CELLS = 20
_EPSILON = 1e-9  # cells or metres; makes a point on a cell boundary independent of rounding error

type Position = tuple[float, float]


class CoordinateResolver:
    """Converts positions in one unit to cell indices, and records those that it snaps.

    In metres, a position on a blocked cell snaps to the nearest visible free cell within
    `snap_metres`. Positions in cells never snap. In every method, `role` names the value in error
    messages.
    """

    def __init__(
        self,
        world: World,
        coordinates: CoordinateUnit | None = None,
        snap_metres: float | None = None,
    ) -> None:
        if coordinates == "metres" and world.frame is None:
            raise UserError(
                "Positions are in metres, but this world has no scale. "
                'Set `cell_size`, or `coordinates = "cells"`.'
            )
        self.grid = world.grid
        self.frame = None if coordinates == "cells" else world.frame
        self.snap_metres = _resolve_snap_metres(snap_metres, self.frame) if self.frame else 0.0
        self._snapping_map = SnappingMap.from_world(world)
        self._snapped_batches: list[np.ndarray] = []  # each (n, 3): x, y and distance, in metres

    def resolve_cell(self, position: Position, role: str = "position") -> int:
        """Return the free cell for `position`, after snapping, or raise UserError."""
        x, y = position
        label = f"{role} {x:.12g},{y:.12g}"
        if self.frame is None:
            if not (float(x).is_integer() and float(y).is_integer()):
                raise UserError(f"{label} is not a cell: cell coordinates must be integers.")
            return self.grid.resolve_cell((int(x), int(y)), role)
        cell = int(self.resolve_cells(np.array([x], float), np.array([y], float))[0])
        if cell == NO_CELL:
            raise UserError(f"{label} m {self._describe_failure(self.frame, x, y)}")
        return cell

    def resolve_cells(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the free cell for each position, after snapping, or NO_CELL."""
        cells, distances = self._snap_positions(x, y)
        if distances.any():
            is_snapped = distances > 0
            batch = np.column_stack([x[is_snapped], y[is_snapped], distances[is_snapped]])
            self._snapped_batches.append(batch)
        return cells.clip(min=NO_CELL)

    def find_containing_cells(self, x: np.ndarray, y: np.ndarray) -> np.ndarray:
        """Return the free cell that contains each position, or NO_CELL, without snapping."""
        with np.errstate(all="ignore"):
            column, row = np.floor(_convert_to_grid(self.frame, x, y)) if self.frame else (x, y)
            is_valid = self._is_in_bounds(column, row) & (column % 1 == 0) & (row % 1 == 0)
            cells = np.where(is_valid, row * self.grid.width + column, 0).astype(np.int32)
        return np.where(is_valid & self.grid.free.ravel()[cells], cells, NO_CELL)

    def resolve_rectangle(self, area: Rectangle, role: str = "area") -> np.ndarray:
        """Return the free cells in `area`, as ascending int32.

        In metres, a cell is included if its centre is in `area`.
        """
        label = f"{role} [{', '.join(f'{bound:.12g}' for bound in area)}]"
        x0, x1 = sorted(area[::2])
        y0, y1 = sorted(area[1::2])
        if self.frame:
            cells = self._find_cells_centred_in(self.frame, (x0, y0, x1, y1))
            if not len(cells):
                raise UserError(
                    f"{label} m contains the centre of no free cell. Cells are "
                    f"{self.frame.cell_size:g} m wide, and the map spans "
                    f"{self._format_extent(self.frame)}."
                )
            return cells
        if not all(float(bound).is_integer() for bound in area):
            raise UserError(f"{label} is in cells, so its coordinates must be integers.")
        if not (self._is_in_bounds(x0, y0) and self._is_in_bounds(x1, y1)):
            raise UserError(
                f"{label} extends off the map, which is "
                f"[0, 0, {self.grid.width - 1}, {self.grid.height - 1}] as [x0, y0, x1, y1]."
            )
        cells = self._find_free_cells_in_box(int(x0), int(y0), int(x1), int(y1))
        if not len(cells):
            raise UserError(f"{label} contains no free cell.")
        return cells

    def format_snap_notes(self) -> tuple[str, ...]:
        """Return a note on the positions snapped so far, or an empty tuple if there are none."""
        if not self._snapped_batches:
            return ()
        x, y, distances = np.concatenate(self._snapped_batches).T
        farthest = distances.argmax()
        distinct_count = 1 + np.count_nonzero(np.diff(np.sort(x + 1j * y)))
        return (
            f"Positions on blocked cells, snapped to a free cell within {self.snap_metres:g} m: "
            f"{distinct_count:,}. The farthest, {x[farthest]:.12g},{y[farthest]:.12g}, "
            f"moved {distances[farthest]:.2f} m.",
        )

    def _is_in_bounds(self, column: Any, row: Any) -> Any:
        """Accepts scalars or arrays."""
        return (column >= 0) & (column < self.grid.width) & (row >= 0) & (row < self.grid.height)

    def _find_free_cells_in_box(self, left: int, top: int, right: int, bottom: int) -> np.ndarray:
        rows, columns = np.nonzero(self.grid.free[top : bottom + 1, left : right + 1])
        return ((rows + top) * self.grid.width + columns + left).astype(np.int32)

    def _find_cells_centred_in(self, frame: Frame, area: Rectangle) -> np.ndarray:
        x0, y0, x1, y1 = area
        # The frame may be rotated, so search the bounding box of the corners.
        corners = np.array([frame.convert_to_grid(x, y) for x in (x0, x1) for y in (y0, y1)])
        corners = np.nan_to_num(corners).clip(0, (self.grid.width, self.grid.height)).astype(int)
        cells = self._find_free_cells_in_box(*corners.min(axis=0), *corners.max(axis=0))
        x, y = frame.convert_to_metres(*(self.grid.convert_to_points(cells).T + 0.5))
        is_inside_x = (x0 - _EPSILON <= x) & (x <= x1 + _EPSILON)
        is_inside_y = (y0 - _EPSILON <= y) & (y <= y1 + _EPSILON)
        return cells[is_inside_x & is_inside_y]

    def _snap_positions(self, x: np.ndarray, y: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each position's cell (or NO_CELL or OCCLUDED), and its snap distance in metres."""
        cells = self.find_containing_cells(x, y)
        distances = np.zeros(len(x))
        if self.frame is None:
            return cells, distances
        with np.errstate(all="ignore"):
            points = np.column_stack(_convert_to_grid(self.frame, x, y))
        blocked = np.flatnonzero((cells == NO_CELL) & self._is_in_bounds(*points.T))
        if len(blocked):
            cell_size = self.frame.cell_size
            radius = self.snap_metres / cell_size + 2 * _EPSILON
            snapped_cells, grid_distances = cells[blocked], distances[blocked]
            snap_points(self._snapping_map, points[blocked], radius, snapped_cells, grid_distances)
            cells[blocked] = snapped_cells
            metres = grid_distances.clip(_EPSILON) * cell_size
            distances[blocked] = np.where(snapped_cells >= 0, metres, 0)
        return cells, distances

    def _describe_failure(self, frame: Frame, x: float, y: float) -> str:
        """Return the rest of a sentence that states why x,y has no free cell."""
        cells, _ = self._snap_positions(np.array([x, y], float), np.array([y, x], float))
        cell, swapped_cell = cells
        if not self._is_in_bounds(*_convert_to_grid(frame, x, y)):
            cause = f"is off the map, which spans {self._format_extent(frame)}"
        elif cell == OCCLUDED:
            cause = (
                "is blocked, and inside or behind a wall from every free cell "
                f"within {self.snap_metres:g} m"
            )
        else:
            cause = f"is blocked, with no free cell within {self.snap_metres:g} m (`snap`)"
        hint = " It would be valid with x and y swapped." if swapped_cell >= 0 else ""
        return f"{cause}.{hint}"

    def _format_extent(self, frame: Frame) -> str:
        corners = [
            frame.convert_to_metres(column, row)
            for column in (0, self.grid.width)
            for row in (0, frame.row_count)
        ]
        x0, y0 = np.min(corners, axis=0)
        x1, y1 = np.max(corners, axis=0)
        return f"x {x0:.2f} to {x1:.2f} and y {y0:.2f} to {y1:.2f}"


def _resolve_snap_metres(snap_metres: float | None, frame: Frame) -> float:
    if snap_metres is None:
        return DEFAULT_SNAP_CELLS * frame.cell_size
    max_snap_metres = MAX_SNAP_CELLS * frame.cell_size
    if snap_metres > max_snap_metres:
        raise UserError(
            f"`snap` is {snap_metres:g} m; "
            f"the limit is {MAX_SNAP_CELLS} cells, {max_snap_metres:g} m."
        )
    return snap_metres


def _convert_to_grid(frame: Frame, x: Any, y: Any) -> tuple[Any, Any]:
    """As in ROS, a cell includes its left and bottom edges, so the origin is on the map."""
    column, row = frame.convert_to_grid(x, y)
    return column + _EPSILON, row - _EPSILON
