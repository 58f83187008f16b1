"""The observation model of noisy position sensors, which sometimes report an adjacent free cell."""

from typing import NamedTuple, Self

import numpy as np

from worlds.exit_masks import count_exits
from worlds.grid import MOVE_COUNT, WAIT, Grid
from worlds.jit import as_read_only, inlined, kernel
from worlds.rng import SENSOR_STREAM, sample_uniform


class Sensor(NamedTuple):
    """The sensor's parameters. They include no true robot state, so learners may read them."""

    noise: float  # the probability of a wrong reading
    neighbour_masks: np.ndarray  # (cell_count,) uint8; bit a is set if neighbour a is a free cell
    action_offsets: np.ndarray  # (MOVE_COUNT + 1,) int32; the change in cell index, 0 for WAIT

    @classmethod
    def from_grid(cls, grid: Grid, noise: float) -> Self:
        action_offsets = np.append(grid.move_offsets, 0).astype(np.int32)
        return cls(noise, as_read_only(grid.barrier_free_grid.exits), as_read_only(action_offsets))


@inlined
def _count_neighbours(sensor: Sensor, cell: int) -> int:
    return count_exits(sensor.neighbour_masks[cell])


@inlined
def compute_reading_likelihood(sensor: Sensor, reading: int, direction: int) -> float:
    """Return P(reading | the true cell is next to `reading` in `direction`).

    With WAIT as `direction`, the true cell is `reading` itself.
    """
    if direction == WAIT:
        return 1 - sensor.noise
    if not sensor.neighbour_masks[reading] >> direction & 1:
        return 0.0
    return sensor.noise / _count_neighbours(sensor, reading + sensor.action_offsets[direction])


@kernel
def apply_sensor_noise(
    sensor: Sensor, requests: np.ndarray, results: np.ndarray, seed: int, tick: int
) -> None:
    """In `results`, set `is_at_goal` from the true cell, then replace that cell with a reading."""
    for index in range(len(requests)):
        request, result = requests[index], results[index]
        cell = result.cell
        result.is_at_goal = cell == request.goal
        quantile = sample_uniform(seed, request.robot, tick, SENSOR_STREAM)
        if quantile < sensor.noise:
            skip_count = int(quantile / sensor.noise * _count_neighbours(sensor, cell))
            for direction in range(MOVE_COUNT):
                if sensor.neighbour_masks[cell] >> direction & 1:
                    if skip_count == 0:
                        result.cell = cell + sensor.action_offsets[direction]
                    skip_count -= 1
