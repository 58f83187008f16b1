"""Simulation of noisy position sensors. Region hosts receive readings, never the true cells."""

import numpy as np

from regions.config import RegionConfig
from regions.robots import TRAJECTORY_POINT
from worlds.sensor import Sensor, apply_sensor_noise


class SensorSimulator:
    """Generates sensor readings, and records the true trajectories, which hosts cannot."""

    def __init__(self, region_config: RegionConfig, records_trajectories: bool) -> None:
        assert region_config.sensor_config
        self._sensor = Sensor.from_grid(region_config.grid, region_config.sensor_config.noise)
        self._seed = region_config.parameters.seed
        self._records_trajectories = records_trajectories
        self._trajectory_batches = [np.zeros(0, TRAJECTORY_POINT)]

    def simulate_readings(self, requests: np.ndarray, results: np.ndarray, tick: int) -> None:
        """Replace the true cells in the step `results` with noisy readings, in place."""
        if self._records_trajectories:
            points = np.empty(len(requests), TRAJECTORY_POINT)
            points["tick"] = tick + 1
            points["robot"] = requests["robot"]
            points["cell"] = results["cell"]
            points["has_arrived"] = results["has_arrived"]
            self._trajectory_batches.append(points)
        apply_sensor_noise(self._sensor, requests, results, self._seed, tick)

    def drain_trajectory(self) -> np.ndarray:
        """Return the trajectory points recorded since the previous call, and discard them."""
        points = np.concatenate(self._trajectory_batches)
        self._trajectory_batches = [np.zeros(0, TRAJECTORY_POINT)]
        return points
