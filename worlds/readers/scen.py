"""MovingAI `.scen` files. Each row has: bucket, map name, NUMERIC_COLUMNS, and path length."""

from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np

from worlds.grid import Grid
from worlds.readers.lines import (
    MAX_TASK_LINE_LENGTH,
    Line,
    find_first_true,
    parse_integer_table,
    read_lines,
)
from worlds.readers.movingai import parse_movingai
from worlds.readers.paths import resolve_referenced_file
from worlds.readers.tasks import build_order_book
from worlds.world import World

NUMERIC_COLUMNS = ("width", "height", "start x", "start y", "goal x", "goal y")


def read_scen(path: Path) -> World:
    """Return the map that the rows name, with one order per row from its start to its goal."""
    lines = read_lines(path, comment_prefix="#", max_line_length=MAX_TASK_LINE_LENGTH)
    has_version = lines[0].text.lstrip().lower().startswith("version")
    rows = lines[1:] if has_version else lines
    if not rows:
        raise lines[0].build_error("no rows follow, so there is no map to load.")
    map_name, _ = _split_row(rows[0])
    table = parse_integer_table(_iterate_numeric_fields(rows, map_name), *NUMERIC_COLUMNS)
    map_path = resolve_referenced_file(map_name, path, f"the map on line {rows[0].number}")
    grid = parse_movingai(read_lines(map_path))

    declared_sizes = table[:, :2]
    points = table[:, 2:].reshape(-1, 2)  # x,y; starts and goals alternate
    map_size = f"{grid.width}×{grid.height}"
    swap_hint = _format_swap_hint(points, grid)
    row = find_first_true((declared_sizes != (grid.width, grid.height)).any(axis=1))
    if row is not None:
        width, height = declared_sizes[row]
        raise rows[row].build_error(f"the size is {width}×{height}, but {map_name} is {map_size}.")
    if (index := find_first_true(~_is_in_bounds(points, grid))) is not None:
        label = "goal" if index % 2 else "start"
        x, y = points[index]
        raise rows[index // 2].build_error(
            f"the {label} {x},{y} is outside the {map_size} map.{swap_hint}"
        )

    stops = points @ (1, grid.width)
    note = f"{path.name}: each row is an order from its start to its goal, released at tick 0."
    order_book = build_order_book(rows, stops, np.full(len(rows), 2), grid, note + swap_hint)
    return World(grid, orders=order_book, source_paths=(path, map_path))


def _split_row(row: Line) -> tuple[str, str]:
    """Return the map name and the numeric fields, indexed from the end: a name may have spaces."""
    fields = row.text.split()
    if len(fields) < 9:
        raise row.build_syntax_error(
            f"bucket, map, {', '.join(NUMERIC_COLUMNS)} and length, separated by tabs or spaces"
        )
    return " ".join(fields[1:-7]), " ".join(fields[-7:-1])


def _iterate_numeric_fields(rows: Sequence[Line], expected_map_name: str) -> Iterator[Line]:
    """Yield each row reduced to NUMERIC_COLUMNS, after checking its map name."""
    for row in rows:
        map_name, numeric_text = _split_row(row)
        if map_name != expected_map_name:
            raise row.build_error(
                f"the map is {map_name!r:.200}, but previous rows use {expected_map_name!r:.200}."
            )
        yield Line(row.path, row.number, numeric_text)


def _is_in_bounds(points: np.ndarray, grid: Grid) -> np.ndarray:
    return (points[:, 0] < grid.width) & (points[:, 1] < grid.height)


def _are_all_free(points: np.ndarray, grid: Grid) -> bool:
    return bool(_is_in_bounds(points, grid).all() and grid.free[points[:, 1], points[:, 0]].all())


def _format_swap_hint(points: np.ndarray, grid: Grid) -> str:
    """Return a sentence, with a leading space, if `points` are valid only as y,x; else ""."""
    if _are_all_free(points, grid) or not _are_all_free(points[:, ::-1], grid):
        return ""
    return " All starts and goals would be free with x and y swapped: x is the column, y the row."
