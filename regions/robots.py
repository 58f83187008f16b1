"""The robots that are currently in a host's regions, and the host's log of their moves."""

from typing import NamedTuple, Self

import numpy as np

from regions.tables.arrays import NO_INDEX
from regions.tables.index import TableIndex
from worlds.actions import ACTION_REQUEST, STEP_RESULT
from worlds.jit import kernel

ROBOT = np.dtype(
    [
        ("id", "i4"),
        ("cell", "i4"),
        ("goal", "i4"),
        ("arrival_count", "i4"),
        ("target_index", "i4"),  # in its region's table, or NO_INDEX until a target is selected
        ("distance_after_target", "i4"),  # fixed-point; from that target to the goal
    ]
)
TRAJECTORY_POINT = np.dtype([("tick", "i8"), ("robot", "i4"), ("cell", "i4"), ("has_arrived", "?")])
BUFFER_COUNTERS = np.dtype(
    [
        ("robot_count", "i8"),
        ("outgoing_count", "i8"),
        ("log_start_tick", "i8"),
        ("trajectory_point_count", "i8"),
        ("handoff_count", "i8"),  # moves between regions since `log_start_tick`
    ]
)


class RobotBuffers(NamedTuple):
    """Preallocated arrays, as kernels cannot allocate. `counters` has the lengths in use."""

    counters: np.ndarray  # (1,) BUFFER_COUNTERS
    robots: np.ndarray  # (capacity,) ROBOT
    outgoing_robots: np.ndarray  # (capacity,) ROBOT that left the host; also scratch for sorting
    action_requests: np.ndarray  # (capacity,) ACTION_REQUEST
    step_results: np.ndarray  # (capacity,) STEP_RESULT
    arrival_counts: np.ndarray  # int64; one per tick since `log_start_tick`
    trajectory: np.ndarray  # TRAJECTORY_POINT
    sort_bins: np.ndarray  # (owned cells + 1,) int32; scratch for sorting

    @classmethod
    def create_empty(cls, owned_cell_count: int) -> Self:
        return cls(
            counters=np.zeros(1, BUFFER_COUNTERS),
            robots=np.zeros(0, ROBOT),
            outgoing_robots=np.zeros(0, ROBOT),
            action_requests=np.zeros(0, ACTION_REQUEST),
            step_results=np.zeros(0, STEP_RESULT),
            arrival_counts=np.zeros(0, np.int64),
            trajectory=np.zeros(0, TRAJECTORY_POINT),
            sort_bins=np.zeros(owned_cell_count + 1, np.int32),
        )

    @property
    def local_robots(self) -> np.ndarray:
        """A view of the part of `robots` that is in use."""
        return self.robots[: self.counters["robot_count"][0]]

    def append_robots(self, robots: np.ndarray) -> Self:
        """Add `robots`. Use the returned buffers from now on: they may have been reallocated."""
        old_count = self.counters["robot_count"][0]
        new_count = old_count + len(robots)
        buffers = self
        if new_count > len(self.robots):
            buffers = self._replace(
                robots=_grow_buffer(self.robots, new_count),
                outgoing_robots=_grow_buffer(self.outgoing_robots, new_count),
                action_requests=_grow_buffer(self.action_requests, new_count),
                step_results=_grow_buffer(self.step_results, new_count),
            )
        buffers.robots[old_count:new_count] = robots
        buffers.counters["robot_count"] = new_count
        return buffers

    def reserve_log_capacity(self, end_tick: int, new_point_count: int) -> Self:
        """Return buffers that can log up to `end_tick`, and `new_point_count` more points."""
        buffers = self
        tick_count = end_tick - self.counters["log_start_tick"][0]
        if tick_count > len(self.arrival_counts):
            buffers = buffers._replace(arrival_counts=_grow_buffer(self.arrival_counts, tick_count))
        if new_point_count:
            point_count = self.counters["trajectory_point_count"][0] + new_point_count
            if point_count > len(self.trajectory):
                buffers = buffers._replace(trajectory=_grow_buffer(self.trajectory, point_count))
        return buffers


def create_robots(cells: np.ndarray, goals: np.ndarray) -> np.ndarray:
    """Return a ROBOT array with ids from 0, and no targets selected."""
    robots = np.zeros(len(cells), ROBOT)
    robots["id"] = np.arange(len(cells))
    robots["cell"] = cells
    robots["goal"] = goals
    robots["target_index"] = NO_INDEX
    return robots


def _grow_buffer(buffer: np.ndarray, min_length: int) -> np.ndarray:
    new_buffer = np.zeros(min_length + min_length // 4, buffer.dtype)
    new_buffer[: len(buffer)] = buffer
    return new_buffer


@kernel
def sort_robots_by_cell(table_index: TableIndex, buffers: RobotBuffers) -> None:
    """Counting-sort the robots by local cell index, so that table reads hit the CPU cache."""
    robots, bins = buffers.robots[: buffers.counters[0].robot_count], buffers.sort_bins
    for local_index in range(len(bins)):
        bins[local_index] = 0
    for index in range(len(robots)):
        bins[table_index.local_index_of[robots[index].cell] + 1] += 1
        buffers.outgoing_robots[index] = robots[index]
    for local_index in range(1, len(bins)):
        bins[local_index] += bins[local_index - 1]
    for robot in buffers.outgoing_robots[: len(robots)]:
        local_index = table_index.local_index_of[robot.cell]
        robots[bins[local_index]] = robot
        bins[local_index] += 1
