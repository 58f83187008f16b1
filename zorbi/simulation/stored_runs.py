"""Loading a stored run: to resume it, to compute its policy, or to warm-start another run."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from typing import Any, cast

import numpy as np

from regions.learning.experience import Experience
from worlds.errors import UserError
from worlds.events import MapConditions
from worlds.grid import Grid, Point
from zorbi.config.run_config import RunConfig
from zorbi.engine.tick_loop import TickLoop, WarmStart
from zorbi.runtime.in_process import InProcessTransport
from zorbi.runtime.transport import Transport
from zorbi.storage.checkpoints import Snapshot, read_snapshot
from zorbi.storage.output_directory import RECORDS_FILE, RUN_CONFIG_FILE, validate_files_exist
from zorbi.storage.records import decode_record
from zorbi.storage.run_config import read_run_config, read_stored_world

REGIONS_PER_CHUNK = 500


def policy_of(folder: str | os.PathLike[str], goals: Sequence[Point]) -> np.ndarray:
    """Return (goals, height, width) int8: the greedy action towards each x,y, or -1 for none."""
    actor_group = load_finished_run(Path(folder)).actor_group
    try:
        cells = [actor_group.region_config.grid.resolve_cell(goal, "goal") for goal in goals]
    except UserError as error:
        raise UserError(f"{folder}: on this run's map, {error}") from None
    return np.array([actor_group.compute_policy(cell) for cell in cells], np.int8)


def load_finished_run(directory: Path) -> TickLoop:
    """Load a finished run in-process, sweep its latest counts into its values, and update Γ."""
    _validate_finished(directory)
    run_config, tick_loop = load_stored_run(directory, read_snapshot(directory / RECORDS_FILE))
    parameters = run_config.region_config.parameters
    is_frozen = tick_loop.tick > parameters.freeze_tick
    tick_loop.converge_values(should_sweep=not parameters.uses_td_rule and not is_frozen)
    return tick_loop


def load_stored_run(directory: Path, snapshot: Snapshot) -> tuple[RunConfig, TickLoop]:
    """Load a run in-process, exactly as it was at `snapshot`."""
    run_config = read_run_config(directory / RUN_CONFIG_FILE, {"actors": 0, "address": None})
    return run_config, restore_tick_loop(run_config, InProcessTransport(), snapshot)


def restore_tick_loop(run_config: RunConfig, transport: Transport, snapshot: Snapshot) -> TickLoop:
    """`snapshot` may precede the added event that first made the run's ticks coordinated."""
    was_coordinated = snapshot.state["is_coordinated"]
    saved_config = run_config if was_coordinated else replace(run_config, coordinator_config=None)
    tick_loop = TickLoop(saved_config, transport)
    tick_loop.restore_state(snapshot.state["tick_loop"], snapshot.records)
    if run_config.coordinator_config and not was_coordinated:
        tick_loop.update_run_config(run_config)
    return tick_loop


def load_warm_start(directory: Path, grid: Grid) -> WarmStart:
    """Open the experience of the finished run in `directory`, for a new run on `grid`."""
    _validate_finished(directory)
    stored_grid = read_stored_world(directory / RUN_CONFIG_FILE).grid
    if stored_grid.free.shape != grid.free.shape:
        raise UserError(
            f"{directory}: `start_from` needs a map of the same size, but that run's is "
            f"{stored_grid.width}×{stored_grid.height} and this one is {grid.width}×{grid.height}."
        )
    header, records = read_snapshot(directory / RECORDS_FILE)
    final_grid = Grid(stored_grid.free, header["tick_loop"]["barriers"], grid.trans_prob)
    current, previous = MapConditions.from_grid(grid), MapConditions.from_grid(final_grid)
    return WarmStart(_stream_experience(records), current.find_changed_cells(previous))


def _stream_experience(records: Iterator[bytes]) -> Iterator[Experience]:
    for chunk in batched(records, REGIONS_PER_CHUNK, strict=False):
        decoded = [cast(dict[str, Any], decode_record(record)) for record in chunk]
        arrays = {key: [record[key] for record in decoded] for key in Experience.__annotations__}
        yield cast(Experience, {key: np.concatenate(parts) for key, parts in arrays.items()})


def _validate_finished(directory: Path) -> None:
    validate_files_exist(directory, [RECORDS_FILE, RUN_CONFIG_FILE], "finished run")
