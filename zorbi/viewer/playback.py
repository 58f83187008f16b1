"""Schedules ticks: at the requested speed, in short time slices, up to the next breakpoint."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from time import perf_counter

from zorbi.engine.ticks import find_next_multiple

# Requests are handled between time slices, so these bound their latency.
MIN_TIME_SLICE_SECONDS = 0.04
MAX_TIME_SLICE_SECONDS = 0.5
RUN_TO_REQUEST_TIME_RATIO = 3  # seconds of simulation per second of request handling


@dataclass
class PlaybackController:
    """The run/pause state, speed and breakpoints of a session. Times are `perf_counter` values."""

    is_running: bool = False
    ticks_per_second: float | None = 10  # None for no limit
    breakpoint_ticks: tuple[int, ...] = ()
    breakpoint_period_ticks: int | None = None  # also pause at each multiple of this
    request_handling_seconds: float = 0  # since the last time slice

    _next_tick_time: float = 0
    _seconds_per_tick: float = math.inf  # as measured in the last time slice

    def start_playback(self) -> None:
        """Start running. The first time slice is a single tick, which measures the cost of one."""
        self.is_running = True
        self._next_tick_time = perf_counter()
        self._seconds_per_tick = math.inf

    def run_due_ticks(
        self, tick: int, end_tick: int | None, advance_ticks: Callable[[int], None]
    ) -> float:
        """Run one time slice from `tick`, and return the seconds until the next tick is due.

        `advance_ticks` takes a tick count. Playback pauses at a breakpoint or at `end_tick`.
        """
        if not self.is_running:
            return math.inf
        start_time = perf_counter()
        if start_time < self._next_tick_time:
            return self._next_tick_time - start_time

        # Limit the backlog, so that a run that falls behind does not exceed its speed later.
        self._next_tick_time = max(self._next_tick_time, start_time - MAX_TIME_SLICE_SECONDS)
        pause_tick = self._find_next_breakpoint(tick, end_tick)
        max_tick_count = min(self._compute_tick_budget(start_time), pause_tick - tick)
        tick_count = max(int(max_tick_count), 1)

        advance_ticks(tick_count)
        if tick + tick_count >= pause_tick:
            self.is_running = False
        self._seconds_per_tick = (perf_counter() - start_time) / tick_count
        self.request_handling_seconds = 0
        if self.ticks_per_second:
            self._next_tick_time += tick_count / self.ticks_per_second
        return max(self._next_tick_time - perf_counter(), 0)

    def _compute_tick_budget(self, start_time: float) -> float:
        """Return the number of ticks that are due at `start_time` and fit in one time slice."""
        slice_seconds = RUN_TO_REQUEST_TIME_RATIO * self.request_handling_seconds
        slice_seconds = min(max(slice_seconds, MIN_TIME_SLICE_SECONDS), MAX_TIME_SLICE_SECONDS)
        ticks_per_slice = slice_seconds / self._seconds_per_tick
        if not self.ticks_per_second:
            return ticks_per_slice
        due_tick_count = (start_time - self._next_tick_time) * self.ticks_per_second + 1
        return min(due_tick_count, ticks_per_slice)

    def _find_next_breakpoint(self, tick: int, end_tick: int | None) -> float:
        """Return the first tick after `tick` at which to pause, or infinity if there is none."""
        candidates = list(self.breakpoint_ticks)
        if period_ticks := self.breakpoint_period_ticks:
            candidates.append(find_next_multiple(tick, period_ticks))
        if end_tick is not None:
            candidates.append(end_tick)
        return min((candidate for candidate in candidates if candidate > tick), default=math.inf)
