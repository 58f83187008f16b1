"""The coordinator's configuration: collisions, the planner, order dispatch and sensor noise."""

from dataclasses import dataclass

import numpy as np

from coordinator.dispatch.state import DispatchConfig
from worlds.plugins import Plugin


@dataclass(frozen=True, eq=False)
class CoordinatorConfig:
    start_cells: np.ndarray  # (robots,) int32
    has_collisions: bool
    uses_baseline: bool = False  # plain PIBT on exact shortest paths
    planner: Plugin | None = None  # a user-defined planner
    max_planner_memory_bytes: int = 0  # limit on that planner's shortest-path tables
    turn_ticks: float = 0.0  # per quarter turn
    has_events: bool = False
    dispatch_config: DispatchConfig | None = None  # None without orders
    stops_after_last_order: bool = False
    has_sensor_noise: bool = False  # if so, an action request holds an estimate of the robot's cell
    records_trajectories: bool = False
