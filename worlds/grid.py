"""Grids with blocked cells, thin walls and one-way membranes (thesis §3.1).

A cell's index is `y * width + x`, with x the column and y the row from the top left.
"""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from worlds.errors import UserError

NORTH, SOUTH, EAST, WEST, WAIT = range(5)  # `move ^ 1` is the opposite move
MOVE_COUNT = 4
MOVE_DELTAS = ((0, -1), (0, 1), (1, 0), (-1, 0))  # (dx, dy) of each move
MAX_CELLS = 2**28

type Point = tuple[int, int]  # x, y


def validate_grid_size(width: int, height: int, source: str) -> None:
    """Reject an invalid size before any memory is allocated. `source` starts the message."""
    if min(width, height) < 1 or width * height > MAX_CELLS:
        raise UserError(
            f"{source}: a world of {width:,}×{height:,} cells is not possible; "
            f"it must have from 1 to {MAX_CELLS:,} cells."
        )


@dataclass(frozen=True, eq=False)
class Grid:
    """A four-connected occupancy grid, with the slip probability of each cell."""

    free: np.ndarray  # (height, width) bool
    barriers: np.ndarray  # (height, width) uint8; bit a is set if move a may not leave the cell
    trans_prob: np.ndarray  # (height, width) float32; probability of no slip, by source cell

    @classmethod
    def from_mask(cls, is_free: np.ndarray) -> Self:
        """Return a grid with no thin walls and no slip."""
        is_free = np.ascontiguousarray(is_free, bool)
        return cls(is_free, np.zeros(is_free.shape, np.uint8), np.ones(is_free.shape, np.float32))

    @property
    def height(self) -> int:
        return self.free.shape[0]

    @property
    def width(self) -> int:
        return self.free.shape[1]

    @cached_property
    def move_offsets(self) -> np.ndarray:
        """(MOVE_COUNT,) int32: the change in cell index for each move."""
        return np.array([dy * self.width + dx for dx, dy in MOVE_DELTAS], np.int32)

    @cached_property
    def exits(self) -> np.ndarray:
        """(cell_count,) uint8: bit a is set if move a leads from a free cell to another."""
        exits = np.zeros(self.free.shape, np.uint8)
        for move in range(MOVE_COUNT):
            exits |= (self.free & _get_neighbour_values(self.free, move)).view(np.uint8) << move
        return (exits & ~self.barriers).ravel()

    @cached_property
    def undirected_exits(self) -> np.ndarray:
        """(cell_count,) uint8: like `exits`, but a membrane is open in both directions."""
        exits = self.exits.reshape(self.free.shape)
        undirected_exits = exits.copy()
        for move in range(MOVE_COUNT):
            has_reverse_exit = _get_neighbour_values(exits, move) >> (move ^ 1) & 1
            undirected_exits |= has_reverse_exit << move
        return undirected_exits.ravel()

    @property
    def barrier_free_grid(self) -> Grid:
        """A grid with the same free cells and no thin wall, membrane or closure."""
        return Grid.from_mask(self.free) if self.barriers.any() else self

    def resolve_cell(self, point: Point, role: str = "cell") -> int:
        """Return the index of the free cell at `point`, or raise a UserError that names `role`."""
        x, y = point
        if self._is_free(x, y):
            return y * self.width + x
        if self._is_in_bounds(x, y):
            cause = "is blocked"
        else:
            cause = f"is off the {self.width}×{self.height} map"
        hint = f" Cells are x,y (column, row); {y},{x} is free." if self._is_free(y, x) else ""
        raise UserError(f"{role} {x},{y} {cause}.{hint}")

    def convert_to_points(self, cells: np.ndarray) -> np.ndarray:
        """Return the x,y of each cell index, along a new last axis."""
        return np.stack([cells % self.width, cells // self.width], axis=-1)

    def copy_with_membranes(self, edges: Iterable[tuple[Point, Point]]) -> Self:
        """Make each edge one-way, from its first cell to its second, by blocking the reverse."""
        barriers = self.barriers.copy()
        for (x, y), (to_x, to_y) in edges:
            reverse_delta = (x - to_x, y - to_y)
            is_in_bounds = self._is_in_bounds(x, y) and self._is_in_bounds(to_x, to_y)
            if reverse_delta not in MOVE_DELTAS or not is_in_bounds:
                raise UserError(
                    f"A wall or membrane must lie between two adjacent cells of the "
                    f"{self.width}×{self.height} map, and {x},{y} and {to_x},{to_y} are not."
                )
            barriers[to_y, to_x] |= 1 << MOVE_DELTAS.index(reverse_delta)
        return replace(self, barriers=barriers)

    def copy_with_walls(self, edges: Iterable[tuple[Point, Point]]) -> Self:
        """Add a thin wall between each pair of adjacent cells."""
        return self.copy_with_membranes(
            directed_edge
            for first, second in edges
            for directed_edge in ((first, second), (second, first))
        )

    def _is_in_bounds(self, x: int, y: int) -> bool:
        return 0 <= x < self.width and 0 <= y < self.height

    def _is_free(self, x: int, y: int) -> bool:
        return self._is_in_bounds(x, y) and bool(self.free[y, x])


def _get_neighbour_values(values: np.ndarray, move: int) -> np.ndarray:
    """Return for each cell the value of its neighbour in direction `move`, or 0 off the map."""
    dx, dy = MOVE_DELTAS[move]
    height, width = values.shape
    return np.pad(values, 1)[1 + dy : 1 + dy + height, 1 + dx : 1 + dx + width]
