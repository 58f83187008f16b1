"""Supervising the tick loop: window sizes, logs, checkpoint scheduling and fault recovery."""

import logging
from collections.abc import Callable
from dataclasses import asdict
from pathlib import Path
from time import perf_counter

import numpy as np

from zorbi.config.defaults import round_up_to_sync
from zorbi.config.run_config import RunConfig
from zorbi.engine.history import RunHistory
from zorbi.engine.tick_loop import TickLoop
from zorbi.engine.ticks import find_next_multiple
from zorbi.runtime.interruption import Stopped
from zorbi.runtime.transport import ActorsLostError, Transport
from zorbi.simulation.stored_runs import load_warm_start, restore_tick_loop
from zorbi.storage.checkpoints import (
    CheckpointHeader,
    Snapshot,
    read_latest_snapshot,
    write_checkpoint,
)
from zorbi.storage.trajectories import TrajectoryWriter

TARGET_WINDOW_SECONDS = 0.5  # bounds the latency of a stop request
MAX_WINDOW_GROWTH = 4
MIN_CHECKPOINT_INTERVAL_SECONDS = 60.0
MAX_CHECKPOINT_TIME_FRACTION = 0.05
MAX_CONSECUTIVE_FAULTS = 3  # without progress past the tick of the first

logger = logging.getLogger("zorbi")


class RunSupervisor:
    """Starts from the newest snapshot in `storage_directory`, if there is one."""

    def __init__(
        self, run_config: RunConfig, transport: Transport, storage_directory: Path
    ) -> None:
        self.run_config = run_config
        self.trajectory_writer: TrajectoryWriter | None = None
        if run_config.scenario.paths:
            grid, start_cells = run_config.world.grid, run_config.start_cells
            self.trajectory_writer = TrajectoryWriter(storage_directory, grid, start_cells)
        self.tick = 0  # the highest so far; a recovering tick loop is behind it
        self.recovery_count = self.executed_tick_count = 0
        self.stepping_seconds = self.checkpoint_seconds = 0.0
        self._transport, self._storage_directory = transport, storage_directory
        self._tick_loop: TickLoop | None = None
        self._consecutive_fault_count = self._last_fault_tick = 0
        self._sync_period_ticks = run_config.region_config.parameters.sync_period_ticks
        self._window_ticks = self._sync_period_ticks
        self._next_checkpoint_time = perf_counter() + MIN_CHECKPOINT_INTERVAL_SECONDS
        self.run_with_recovery(lambda tick_loop: None)

    def run_with_recovery[Value](self, action: Callable[[TickLoop], Value]) -> Value:
        """Call `action`. If actors are lost, restore a checkpoint, replay to `tick` and retry."""
        while True:
            try:
                tick_loop = self._tick_loop or self._start_tick_loop()
                while tick_loop.tick < self.tick:
                    self._run_window(tick_loop, self.tick)
                return action(tick_loop)
            except ActorsLostError as error:
                self._record_fault(error)
                self._tick_loop = None
                self._transport.kill_actors()

    def run_window(self, max_end_tick: int) -> None:
        """Run for about TARGET_WINDOW_SECONDS, to `max_end_tick` at the latest."""
        self.run_with_recovery(lambda tick_loop: self._run_window(tick_loop, max_end_tick))

    def update_run_config(self, run_config: RunConfig) -> None:
        """Continue with `run_config`, which may differ only in events that have not begun."""
        self.run_config = run_config
        self.run_with_recovery(lambda tick_loop: tick_loop.update_run_config(run_config))

    def write_checkpoint_at_sync(self) -> None:
        """Run to the next sync, unless this tick is one, and write a checkpoint there."""
        sync_tick = round_up_to_sync(self.tick, self._sync_period_ticks)
        while self.tick < sync_tick and not self.has_ended:
            self.run_window(sync_tick)
        self.run_with_recovery(self._write_checkpoint)

    def build_snapshot(self, tick_loop: TickLoop) -> Snapshot:
        writer = self.trajectory_writer
        header = CheckpointHeader(
            tick_loop=tick_loop.get_state(),
            is_coordinated=bool(self.run_config.coordinator_config),
            history=asdict(self.history),
            trajectory_extent=writer.sync_and_get_offsets() if writer else None,
        )
        return Snapshot(header, tick_loop.actor_group.stream_records())

    def _start_tick_loop(self) -> TickLoop:
        run_config, start_from = self.run_config, self.run_config.scenario.start_from
        if snapshot := read_latest_snapshot(self._storage_directory):
            tick_loop = restore_tick_loop(run_config, self._transport, snapshot)
            self.history = RunHistory.from_state(snapshot.state["history"])
        else:
            tick_loop, grid = TickLoop(run_config, self._transport), run_config.world.grid
            tick_loop.initialize_run(
                load_warm_start(Path(start_from), grid) if start_from else None
            )
            self.history = RunHistory()
        if self.trajectory_writer:
            offsets = snapshot.state["trajectory_extent"] if snapshot else None
            self.trajectory_writer.truncate_files(offsets)
        self._tick_loop = tick_loop
        self._last_checkpoint_tick = tick_loop.tick if snapshot else None
        self._update_progress(tick_loop)
        if start_from:  # so that recovery never needs the previous run's directory
            self._write_checkpoint(tick_loop)
        return tick_loop

    def _run_window(self, tick_loop: TickLoop, max_end_tick: int) -> None:
        start_tick, start_time = tick_loop.tick, perf_counter()
        end_tick = round_up_to_sync(start_tick + self._window_ticks, self._sync_period_ticks)
        if self.run_config.scenario.checkpoint_every:
            end_tick = min(end_tick, find_next_multiple(start_tick, self._checkpoint_period_ticks))
        logs = tick_loop.run_window(min(end_tick, max_end_tick))
        arrival_counts = np.sum([log.arrival_counts for log in logs], axis=0)
        self.history.record_window(arrival_counts, sum(log.handoff_count for log in logs))
        if self.trajectory_writer:
            self.trajectory_writer.append_points([log.trajectory for log in logs])
        self._update_progress(tick_loop)

        tick_count, seconds = tick_loop.tick - start_tick, perf_counter() - start_time
        self.stepping_seconds += seconds
        self.executed_tick_count += tick_count
        target_ticks = int(tick_count * TARGET_WINDOW_SECONDS / seconds)
        self._window_ticks = max(min(target_ticks, MAX_WINDOW_GROWTH * self._window_ticks), 1)
        if self._is_checkpoint_due(tick_loop.tick):
            self._write_checkpoint(tick_loop)

    def _update_progress(self, tick_loop: TickLoop) -> None:
        self.tick = max(self.tick, tick_loop.tick)
        self.ended_order_count = tick_loop.ended_order_count
        self.has_finished_orders = tick_loop.has_finished_orders
        tick_count = self.run_config.tick_count
        is_at_last_tick = tick_count is not None and tick_loop.tick >= tick_count
        self.has_ended = tick_loop.has_finished_orders or is_at_last_tick

    @property
    def _checkpoint_period_ticks(self) -> int:
        """Checkpoints are written only at multiples of this, which is a multiple of the sync."""
        every = self.run_config.scenario.checkpoint_every
        return round_up_to_sync(every or 1, self._sync_period_ticks)

    def _is_checkpoint_due(self, tick: int) -> bool:
        if self.has_ended or tick % self._checkpoint_period_ticks:
            return False
        every = self.run_config.scenario.checkpoint_every
        return perf_counter() >= self._next_checkpoint_time if every is None else every > 0

    def _write_checkpoint(self, tick_loop: TickLoop) -> None:
        if self._last_checkpoint_tick == tick_loop.tick:
            return
        start_time = perf_counter()
        write_checkpoint(self._storage_directory, tick_loop.tick, self.build_snapshot(tick_loop))
        seconds = perf_counter() - start_time
        self._last_checkpoint_tick = tick_loop.tick
        self.checkpoint_seconds += seconds
        interval = max(MIN_CHECKPOINT_INTERVAL_SECONDS, seconds / MAX_CHECKPOINT_TIME_FRACTION)
        self._next_checkpoint_time = perf_counter() + interval

    def _record_fault(self, error: ActorsLostError) -> None:
        if self.tick > self._last_fault_tick:
            self._consecutive_fault_count = 0
        self._consecutive_fault_count += 1
        self._last_fault_tick = self.tick
        if (fault_count := self._consecutive_fault_count) > MAX_CONSECUTIVE_FAULTS:
            message = f"{error} The run has failed {fault_count} times at tick {self.tick:,}."
            raise Stopped(message) from None
        self.recovery_count += 1
        logger.warning("%s Rolling back to the last checkpoint.", error)
