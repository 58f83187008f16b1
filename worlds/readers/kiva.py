"""Multi-agent pickup and delivery (MAPD) kiva maps and their `.task` files.

A map has four header lines (`rows,columns`, the endpoint count, the robot count and the horizon),
then one line per row, with `e` for an endpoint and `r` for a start cell. A task refers to endpoints
by their index in row-major order.
"""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from worlds.errors import UserError
from worlds.grid import Grid
from worlds.order_book import OrderBook
from worlds.readers.lines import (
    Line,
    find_first_true,
    parse_integer_table,
    read_count_prefixed_lines,
    read_lines,
)
from worlds.readers.paths import list_sibling_files
from worlds.readers.symbols import (
    Legend,
    build_grid,
    build_symbol_mask,
    parse_symbols,
    validate_declared_shape,
)
from worlds.readers.tasks import build_order_book
from worlds.world import World

LEGEND = Legend(free_symbols=".er", blocked_symbols="@T")
TASK_COLUMNS = ("release", "pickup", "drop-off", "pickup dwell", "drop-off dwell")


def is_kiva(lines: Sequence[Line]) -> bool:
    """Return whether the first line has the form `rows,columns`."""
    return bool(re.fullmatch(r"\s*\d+[,\s]+\d+", lines[0].text))


def parse_kiva(lines: Sequence[Line]) -> World:
    world, _ = _parse_map(lines)
    return world


def read_kiva_tasks(path: Path, map_path: Path) -> OrderBook:
    """Read a `.task` file whose stops are endpoint indices of the map at `map_path`."""
    if not _is_kiva_file(map_path):
        raise UserError(
            f"{path}: its stops are indices of a kiva map's `e` cells, "
            f"but {map_path} is not a kiva map."
        )
    world, endpoints = _parse_map(read_lines(map_path))
    return _read_tasks(path, world.grid, endpoints)


def read_kiva_instance(path: Path) -> World:
    """Read a `.task` file together with the only kiva map in its directory."""
    map_path = _find_sibling_map(path)
    world, endpoints = _parse_map(read_lines(map_path))
    order_book = _read_tasks(path, world.grid, endpoints)
    return replace(world, orders=order_book, source_paths=(path, map_path))


def _find_sibling_map(task_path: Path) -> Path:
    map_paths = [
        path
        for path in list_sibling_files(task_path)
        if path.suffix.lower() == ".map" and _is_kiva_file(path)
    ]
    if len(map_paths) == 1:
        return map_paths[0]
    names = ", ".join(path.name for path in map_paths)
    found = f"{len(map_paths)}: {names}" if map_paths else "none"
    raise UserError(
        f"{task_path}: a task file requires exactly one kiva .map in its directory, which has "
        f"{found}. Set `world` to the map and `orders` to this file."
    )


def _is_kiva_file(path: Path) -> bool:
    try:
        return is_kiva(read_lines(path))
    except UserError:
        return False


def _parse_map(lines: Sequence[Line]) -> tuple[World, np.ndarray]:
    """Return the world, and its endpoint cells in row-major order."""
    if len(lines) < 4:
        raise lines[-1].build_error(
            "the file ends within the header: size, endpoints, robots, horizon."
        )
    size_line, endpoint_count_line, robot_count_line, horizon_line, *rows = lines
    height, width = size_line.parse_integers("rows", "columns")
    horizon_line.parse_integers("the horizon")  # validated, but not used
    validate_declared_shape(size_line, rows, width, height)
    symbols = parse_symbols(rows, LEGEND, width)
    endpoints = _find_symbol_cells(symbols, "e", endpoint_count_line, "endpoints")
    starts = _find_symbol_cells(symbols, "r", robot_count_line, "robots")
    world = World(
        build_grid(symbols, LEGEND),
        starts=starts if len(starts) else None,
        source_paths=(size_line.path,),
    )
    return world, endpoints


def _find_symbol_cells(
    symbols: np.ndarray, symbol: str, count_line: Line, plural_noun: str
) -> np.ndarray:
    """Return the cells marked `symbol`, after checking their number against `count_line`."""
    cells = np.flatnonzero(build_symbol_mask(symbols, symbol)).astype(np.int32)
    (declared_count,) = count_line.parse_integers(f"the number of {plural_noun}")
    if declared_count != len(cells):
        raise count_line.build_error(
            f"the number of {plural_noun} is {declared_count:,}, "
            f"but the map has {len(cells):,} `{symbol}` cells."
        )
    return cells


def _read_tasks(path: Path, grid: Grid, endpoints: np.ndarray) -> OrderBook:
    """Return the tasks sorted by release tick. Each is named by its index in the file."""
    lines = read_count_prefixed_lines(path, "tasks")
    table = parse_integer_table(lines, *TASK_COLUMNS)
    release_ticks, endpoint_indices, dwell_ticks = table[:, 0], table[:, 1:3], table[:, 3:]
    row = find_first_true(endpoint_indices.max(axis=1) >= len(endpoints))
    if row is not None:
        raise lines[row].build_error(
            f"there is no endpoint {endpoint_indices[row].max()}: "
            f"the map has {len(endpoints):,}, numbered from 0."
        )
    sorted_rows = np.argsort(release_ticks, kind="stable")
    stops = endpoints[endpoint_indices[sorted_rows]].ravel()
    note = f"{path.name}: the file's dwell times, including 0, override the loading time."
    order_book = build_order_book(lines, stops, np.full(len(lines), 2), grid, note)
    return replace(
        order_book,
        names=[order_book.names[row] for row in sorted_rows.tolist()],
        release_ticks=release_ticks[sorted_rows].astype(np.int64),
        dwell_ticks=dwell_ticks[sorted_rows].ravel(),
    )
