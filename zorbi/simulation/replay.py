"""Read-only access to a stored run."""

import os
from collections.abc import Callable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import numpy as np

from worlds.errors import UserError
from zorbi.config.updates import set_end_tick
from zorbi.engine.actor_group import ActorGroup
from zorbi.engine.history import DownsampledSeries, RunHistory
from zorbi.simulation.stored_runs import load_stored_run
from zorbi.simulation.view import SimulationView
from zorbi.storage import output_directory as files
from zorbi.storage.checkpoints import read_latest_snapshot


class Replay(SimulationView):
    """Opens at the last tick that was saved, and can `seek` if paths were recorded.

    Robots, parcels and the map follow the tick. Learned values are always those of the last tick.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        directory = self.output_directory = Path(folder)
        files.validate_files_exist(directory, [files.RUN_CONFIG_FILE], "run")
        if not (snapshot := read_latest_snapshot(directory)):
            raise UserError(f"{directory}: its run saved no state. Finish it with `zorbi resume`.")
        run_config, tick_loop = load_stored_run(directory, snapshot)
        self._actor_group = tick_loop.actor_group
        self.ticks = self._tick = tick_loop.tick
        self._run_config = set_end_tick(run_config, self.ticks, tick_loop.has_finished_orders)
        self._history = RunHistory.from_state(snapshot.state["history"])
        if measurements := tick_loop.gamma_scheduler.monitor.history:
            errors = [(int(tick), error) for tick, error, *_ in measurements]
            self._history.gamma_errors = DownsampledSeries(errors)
        self.paths = self._open_paths() if run_config.scenario.paths else None

    def seek(self, tick: int) -> None:
        directory = self.output_directory
        if self.paths is None and tick != self.ticks:
            raise UserError(f"{directory}: only its last tick is stored. Run it with --paths.")
        if not 0 <= tick <= self.ticks:
            raise UserError(f"{directory}: its ticks are 0 to {self.ticks:,}, not {tick:,}.")
        self._tick = tick

    @property
    def tick(self) -> int:
        return self._tick

    @property
    def history(self) -> RunHistory:
        """The history of the entire run, whatever the tick."""
        return self._history

    @property
    def goals_reached(self) -> int:
        if self.tick == self.ticks:
            return super().goals_reached
        return int(np.searchsorted(self._arrivals[:, 0], self.tick, "right"))

    @property
    def positions(self) -> np.ndarray:
        return super().positions if self.paths is None else np.array(self.paths[self.tick])

    def _run_query[Value](self, query: Callable[[ActorGroup], Value]) -> Value:
        return query(self._actor_group)

    def _fetch_robots(self) -> np.ndarray:
        """Before the last tick, a robot's goal is inferred from its next arrival."""
        robots = super()._fetch_robots()
        if self.tick < self.ticks:
            later = self._arrivals[self.goals_reached :]
            ids, firsts, counts = np.unique(later[:, 1], return_index=True, return_counts=True)
            robots["cell"] = self._convert_to_cells(self.positions)
            robots["goal"][ids] = self._convert_to_cells(later[firsts, 2:])
            robots["arrival_count"][ids] -= counts
        return robots

    def _fetch_robot_task(self, robot: int) -> tuple[str | None, int]:
        if self.tick == self.ticks or self.world.orders is None:
            return super()._fetch_robot_task(robot)
        parcels = self.parcels
        orders = parcels["order"][parcels["robot"] == robot]
        return ("carrying", orders[0]) if len(orders) else ("empty", -1)

    @cached_property
    def _arrivals(self) -> np.ndarray:
        """(arrivals, 4): tick, robot, x and y, sorted by tick."""
        path, count = self.output_directory / files.GOALS_FILE, super().goals_reached
        if not count:
            return np.zeros((0, 4), np.int32)
        with suppress(OSError, ValueError):
            rows = np.loadtxt(path, np.int32, delimiter=",", skiprows=1, max_rows=count, ndmin=2)
            if rows.shape == (count, 4):
                return rows
        raise _build_modified_file_error(path)

    def _open_paths(self) -> np.ndarray:
        path = self.output_directory / files.PATHS_FILE
        with suppress(OSError, ValueError):
            paths = np.lib.format.open_memmap(path, "r")[: self.ticks + 1]
            if paths.shape == (self.ticks + 1, self._run_config.robot_count, 2):
                return paths
        raise _build_modified_file_error(path)


def _build_modified_file_error(path: Path) -> UserError:
    return UserError(f"{path}: the file is missing, or has changed since the run wrote it.")
