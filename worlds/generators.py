"""Seeded map generators, selected by `kind:WIDTHxHEIGHT` or `kind:WIDTHxHEIGHT:parameter`.

A generator returns a (height, width) bool mask of free cells, or a Grid if it has thin walls.
Only `random`, `walls` and `membranes` may produce a disconnected map.
"""

import math
import re
from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from worlds.errors import UserError, suggest_name
from worlds.grid import EAST, SOUTH, Grid, validate_grid_size

SHELF_LENGTH = 10  # cells
SHELF_DEPTH = 2  # cells
WALL_LENGTHS = range(2, 7)  # cells
MAX_FEATURE_WIDTH = 10_000  # cells, of a room, corridor or aisle

type Shape = tuple[int, int]  # height, width
Rng = np.random.Generator


class MapGenerator(NamedTuple):
    generate_map: Callable[..., np.ndarray | Grid]  # takes shape, rng and an optional parameter
    parse_parameter: Callable[[str, str], float]  # takes the source and the parameter's text


def generate_grid(source: str, seed: int) -> Grid:
    """Return the grid that a `source` such as `rooms:64x48` describes."""
    kind, shape, parameters = _parse_source(source)
    rng = np.random.default_rng(seed % 2**64)
    generated = GENERATORS[kind].generate_map(shape, rng, *parameters)
    return generated if isinstance(generated, Grid) else Grid.from_mask(generated)


def estimate_min_free_cell_count(source: str) -> int:
    """Return a lower bound, so that an oversized world can be rejected before it is generated."""
    kind, shape, _ = _parse_source(source)
    return 0 if kind == "random" else math.prod(shape) // 4


def _parse_source(source: str) -> tuple[str, Shape, list[float]]:
    """Return the generator's name, the shape, and a list of zero or one parameters."""
    kind, _, remainder = "".join(source.lower().split()).partition(":")
    size_text, colon, parameter_text = remainder.partition(":")
    if kind not in GENERATORS:
        raise UserError(
            f"{source}: there is no generator {kind!r}. {suggest_name(kind, GENERATORS)}"
        )
    size_match = re.fullmatch(r"(\d{1,12})[x×](\d{1,12})", size_text)
    if not size_match:
        raise UserError(f"{source}: give the size as WIDTHxHEIGHT, such as {kind}:64x48.")
    width, height = map(int, size_match.groups())
    validate_grid_size(width, height, source)
    parameters = [GENERATORS[kind].parse_parameter(source, parameter_text)] if colon else []
    return kind, (height, width), parameters


def _generate_open(shape: Shape, rng: Rng) -> np.ndarray:
    return np.ones(shape, bool)


def _generate_random(shape: Shape, rng: Rng, blocked_fraction: float = 0.2) -> np.ndarray:
    return rng.random(shape, np.float32) >= blocked_fraction


def _generate_rooms(shape: Shape, rng: Rng, room_width: int = 8) -> np.ndarray:
    """Generate square rooms, with one random door in each wall between two rooms."""
    y_axis, x_axis = (_RoomAxis.from_length(length, room_width) for length in shape)
    is_free = ~y_axis.is_wall[:, None] & ~x_axis.is_wall
    for view, row_axis, column_axis in (is_free, y_axis, x_axis), (is_free.T, x_axis, y_axis):
        wall_columns = np.flatnonzero(column_axis.is_wall)
        first_rows = np.arange(row_axis.room_count)[:, None] * (room_width + 1)
        door_shape = row_axis.room_count, len(wall_columns)
        door_offsets = rng.integers(min(room_width, len(view)), size=door_shape)
        view[first_rows + door_offsets, wall_columns] = True
    return is_free


def _generate_maze(shape: Shape, rng: Rng, corridor_width: int = 2) -> np.ndarray:
    """Generate a perfect maze: small rooms, connected along a random spanning tree."""
    y_axis, x_axis = (_RoomAxis.from_length(length, corridor_width) for length in shape)
    lattice_shape = y_axis.room_count, x_axis.room_count
    has_east_edge, has_south_edge = _sample_spanning_tree(lattice_shape, rng)
    room_index = np.ix_(y_axis.room_index, x_axis.room_index)
    is_south_wall = y_axis.is_wall[:, None]
    is_east_wall = x_axis.is_wall
    is_blocked = is_south_wall & is_east_wall
    is_blocked |= is_east_wall & ~has_east_edge[room_index]
    is_blocked |= is_south_wall & ~has_south_edge[room_index]
    return ~is_blocked


def _generate_warehouse(shape: Shape, rng: Rng, aisle_width: int = 2) -> np.ndarray:
    """Generate rows of shelves, centred within a free margin at least two aisles wide."""
    height, width = shape
    is_shelf_row = _build_shelf_mask(height, SHELF_DEPTH, aisle_width)
    is_shelf_column = _build_shelf_mask(width, SHELF_LENGTH, aisle_width)
    return ~(is_shelf_row[:, None] & is_shelf_column)


def _generate_walls(
    shape: Shape, rng: Rng, wall_fraction: float = 0.1, one_way_fraction: float = 0
) -> Grid:
    """Generate an open grid with straight thin walls on about `wall_fraction` of its edges."""
    grid = Grid.from_mask(np.ones(shape, bool))
    # A wall lies below a row of `barriers`. The transpose gives the vertical walls.
    for barriers, move in (grid.barriers, SOUTH), (grid.barriers.T, EAST):
        boundary_count = len(barriers) - 1
        column_count = barriers.shape[1]
        wall_count = round(wall_fraction * boundary_count * column_count / np.mean(WALL_LENGTHS))
        rows = rng.integers(max(boundary_count, 1), size=wall_count)
        start_columns = rng.integers(column_count, size=wall_count)
        end_columns = np.minimum(start_columns + rng.choice(WALL_LENGTHS, wall_count), column_count)
        is_one_way = rng.random(wall_count) < one_way_fraction
        is_forward = rng.random(wall_count) < 0.5
        passable_masks = is_one_way & is_forward, is_one_way & ~is_forward
        for columns in start_columns + np.arange(max(WALL_LENGTHS))[:, None]:
            for row_offset, is_passable in enumerate(passable_masks):
                is_blocked = (columns < end_columns) & ~is_passable
                move_bit = 1 << (move ^ row_offset)  # the opposite move, from the row below
                barriers[rows[is_blocked] + row_offset, columns[is_blocked]] |= move_bit
    return grid


def _generate_membranes(shape: Shape, rng: Rng, wall_fraction: float = 0.1) -> Grid:
    """Generate thin walls, of which half are one-way."""
    return _generate_walls(shape, rng, wall_fraction, one_way_fraction=0.5)


class _RoomAxis(NamedTuple):
    """One axis, divided into rooms by walls one cell thick. The last room has the remainder."""

    room_count: int
    room_index: np.ndarray  # (length,) int; a wall has the index of the preceding room
    is_wall: np.ndarray  # (length,) bool

    @classmethod
    def from_length(cls, length: int, room_width: int) -> Self:
        room_count = max((length + 1) // (room_width + 1), 1)
        room_index, offset = np.divmod(np.arange(length), room_width + 1)
        is_wall = (offset == room_width) & (room_index < room_count - 1)
        return cls(room_count, room_index.clip(max=room_count - 1), is_wall)


def _sample_spanning_tree(shape: Shape, rng: Rng) -> tuple[np.ndarray, np.ndarray]:
    """Return masks of the lattice nodes with an east edge and a south edge in a random tree."""
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import minimum_spanning_tree

    nodes = np.arange(math.prod(shape), dtype=np.int32).reshape(shape)
    sources = np.concatenate([nodes[:, :-1], nodes[:-1]], axis=None)
    targets = np.concatenate([nodes[:, 1:], nodes[1:]], axis=None)
    weights = rng.permutation(len(sources)) + 1.0  # distinct, so the minimum tree is unique
    lattice = coo_array((weights, (sources, targets)), (nodes.size, nodes.size))
    tree = minimum_spanning_tree(lattice).tocoo()
    has_edge = np.zeros((2, nodes.size), bool)
    is_south = abs(tree.col - tree.row) == shape[1]
    has_edge[is_south.astype(int), np.minimum(tree.row, tree.col)] = True
    return has_edge[0].reshape(shape), has_edge[1].reshape(shape)


def _build_shelf_mask(length: int, shelf_size: int, aisle_width: int) -> np.ndarray:
    """Return (length,) bool: the coordinates that shelves occupy along one axis."""
    interior_length = length - 4 * aisle_width
    if interior_length < 1:
        return np.zeros(length, bool)
    pitch = min(shelf_size, interior_length) + aisle_width
    span = (interior_length + aisle_width) // pitch * pitch - aisle_width
    offset = np.arange(length) - (length - span) // 2
    return (offset >= 0) & (offset < span) & (offset % pitch < pitch - aisle_width)


def _reject_parameter(source: str, text: str) -> float:
    raise UserError(f"{source}: this generator takes no parameter after its size.")


def _parse_fraction(source: str, text: str) -> float:
    if not re.fullmatch(r"0|0?\.\d+", text):
        raise UserError(
            f"{source}: the blocked fraction must be at least 0 and below 1, such as 0.2."
        )
    return float(text)


def _parse_feature_width(source: str, text: str) -> int:
    if not (re.fullmatch(r"\d{1,9}", text) and 1 <= int(text) <= MAX_FEATURE_WIDTH):
        raise UserError(
            f"{source}: the width of a room, corridor or aisle must be an integer "
            f"from 1 to {MAX_FEATURE_WIDTH:,} cells."
        )
    return int(text)


GENERATORS = {
    "open": MapGenerator(_generate_open, _reject_parameter),
    "random": MapGenerator(_generate_random, _parse_fraction),
    "rooms": MapGenerator(_generate_rooms, _parse_feature_width),
    "maze": MapGenerator(_generate_maze, _parse_feature_width),
    "warehouse": MapGenerator(_generate_warehouse, _parse_feature_width),
    "walls": MapGenerator(_generate_walls, _parse_fraction),
    "membranes": MapGenerator(_generate_membranes, _parse_fraction),
}
