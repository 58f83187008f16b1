"""League of Robot Runners (LoRR) instances: a JSON file that names map, agent and task files."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from worlds.errors import UserError
from worlds.grid import Grid
from worlds.order_book import OrderBook
from worlds.readers.lines import (
    MAX_LINES,
    Line,
    find_first_true,
    parse_integer_lists,
    read_count_prefixed_lines,
    read_lines,
)
from worlds.readers.metadata import read_json
from worlds.readers.movingai import parse_movingai
from worlds.readers.paths import resolve_referenced_file
from worlds.readers.tasks import build_order_book
from worlds.world import World


class _LorrInstance(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, extra="allow", allow_inf_nan=False)

    map_file: str
    agent_file: str
    task_file: str
    team_size: int = Field(ge=1, le=MAX_LINES)
    num_tasks_reveal: float = Field(1, gt=0, le=MAX_LINES)  # open tasks per robot
    version: object = None  # declared so that it is not reported as an unmodelled key


def read_lorr(path: Path) -> World:
    instance = read_json(path, _LorrInstance)
    map_path = resolve_referenced_file(instance.map_file, path, "`mapFile`")
    agent_path = resolve_referenced_file(instance.agent_file, path, "`agentFile`")
    task_path = resolve_referenced_file(instance.task_file, path, "`taskFile`")
    grid = parse_movingai(read_lines(map_path))
    return World(
        grid,
        starts=_read_starts(agent_path, instance.team_size, grid),
        orders=_read_tasks(task_path, instance.num_tasks_reveal, grid),
        source_paths=(path, map_path, agent_path, task_path),
        notes=_format_notes(path, instance),
    )


def _read_starts(path: Path, team_size: int, grid: Grid) -> np.ndarray:
    """Return the first `team_size` agents' cells, which must be free and distinct."""
    lines = read_count_prefixed_lines(path, "agents")
    if len(lines) < team_size:
        raise UserError(
            f"{path}: `teamSize` is {team_size:,}, but only {len(lines):,} agents are listed."
        )
    cells, cell_counts = _parse_cells(lines[:team_size], grid)
    if (row := find_first_true(cell_counts != 1)) is not None:
        raise lines[row].build_syntax_error("one cell, as row × width + column")
    if (row := find_first_true(~grid.free.flat[cells])) is not None:
        y, x = divmod(cells[row], grid.width)
        raise lines[row].build_error(f"the start {cells[row]} (column {x}, row {y}) is blocked.")
    _, unique_rows, inverse = np.unique(cells, return_index=True, return_inverse=True)
    first_rows = unique_rows[inverse]  # for each row, the first row with the same cell
    if (row := find_first_true(first_rows != np.arange(team_size))) is not None:
        first_line = lines[first_rows[row]]
        raise lines[row].build_error(f"the start {cells[row]} duplicates line {first_line.number}.")
    return cells


def _read_tasks(path: Path, open_orders_per_robot: float, grid: Grid) -> OrderBook:
    lines = read_count_prefixed_lines(path, "tasks")
    stops, stop_counts = _parse_cells(lines, grid)
    if (row := find_first_true(stop_counts == 0)) is not None:
        raise lines[row].build_syntax_error("one or more cells")
    # The stop of a single-stop task is both its pickup and its drop-off.
    is_single_stop = (stop_counts == 1).repeat(stop_counts)
    stops = stops.repeat(np.where(is_single_stop, 2, 1))
    note = (
        f"Each of the {len(lines):,} tasks is released once, with {open_orders_per_robot:g} open "
        "per robot at a time. The League repeats its task list; zorbi does not."
    )
    order_book = build_order_book(lines, stops, stop_counts.clip(min=2), grid, note)
    return replace(order_book, open_orders_per_robot=open_orders_per_robot)


def _parse_cells(lines: Sequence[Line], grid: Grid) -> tuple[np.ndarray, np.ndarray]:
    """Return the cells of all lines, concatenated, and the count on each line."""
    cells, cell_counts = parse_integer_lists(lines, "a cell")
    if (index := find_first_true(cells >= grid.free.size)) is not None:
        row = int((cell_counts.cumsum() > index).argmax())
        raise lines[row].build_error(
            f"cell {cells[index]} is outside the {grid.width}×{grid.height} map, "
            f"whose last cell is {grid.free.size - 1}."
        )
    return cells, cell_counts


def _format_notes(path: Path, instance: _LorrInstance) -> tuple[str, ...]:
    """Describe how zorbi's model differs from the League's."""
    notes = [
        "Scores are not comparable with the League of Robot Runners', "
        "whose robots use time steps to rotate."
    ]
    if instance.model_extra:
        keys = ", ".join(instance.model_extra)
        notes.append(f"{path.name}: these keys are not modelled: {keys}.")
    return tuple(notes)
