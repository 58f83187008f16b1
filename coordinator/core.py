"""The coordinator: it resolves each tick for the whole fleet, if robots interact or have orders."""

from dataclasses import replace
from itertools import accumulate, pairwise
from time import perf_counter
from typing import NamedTuple, NotRequired, TypedDict

import numpy as np

from coordinator.config import CoordinatorConfig
from coordinator.dispatch.dispatcher import Dispatcher
from coordinator.dispatch.distances import DistanceEstimator
from coordinator.dispatch.results import OrderResults
from coordinator.planners.overrides import create_planner
from coordinator.planners.plugin import PluginPlanner
from coordinator.sensing import SensorSimulator
from regions.config import RegionConfig
from regions.dynamics.reachability import Reachability
from regions.dynamics.step import Environment, EnvironmentState
from regions.gamma import Gamma
from worlds.actions import ACTION_REQUEST, STEP_RESULT
from worlds.events import MapConditions
from worlds.jit import as_read_only
from worlds.motion import TransitionModel


class OrderProgress(NamedTuple):
    end_tick: int | None  # set once the run has ended with its last order
    ended_order_count: int


class TrafficTotals(NamedTuple):
    occupied_ticks: np.ndarray  # (cells,) uint32
    delay_ticks: np.ndarray  # (cells,) uint32
    resolution_seconds: float  # spent in planners and collision resolution

    def compute_occupancy(self, robot_count: int) -> np.ndarray:
        """Return (cells,) float32: the fraction of coordinated ticks that each was occupied."""
        tick_count = max(self.occupied_ticks.sum() / robot_count, 1)
        return (self.occupied_ticks / tick_count).astype(np.float32)


class PlannedEnvironmentState(EnvironmentState):
    planner: NotRequired[bytes | None]  # present with a plugin planner


class CoordinatorState(TypedDict):
    environment: PlannedEnvironmentState
    dispatcher: dict[str, np.ndarray] | None
    end_tick: int | None


class Coordinator:
    def __init__(self, region_config: RegionConfig, config: CoordinatorConfig | None) -> None:
        self._region_config = region_config
        self._dispatcher: Dispatcher | None = None
        self._sensors: SensorSimulator | None = None
        self._end_tick: int | None = None
        self._resolution_seconds = 0.0
        if config:
            self.start_coordination(region_config, config)

    def start_coordination(self, region_config: RegionConfig, config: CoordinatorConfig) -> None:
        """Resolve every tick from now on. Call `set_conditions` before the first one."""
        grid, seed = region_config.grid, region_config.parameters.seed
        transition_model = TransitionModel.from_grid(grid, seed, region_config.goal_distribution)
        self._config = config
        self._requests = np.zeros(len(config.start_cells), ACTION_REQUEST)
        self._environment = Environment(
            transition_model,
            config.start_cells,
            has_collisions=config.has_collisions,
            uses_heuristics=not config.uses_baseline,
            turn_ticks=config.turn_ticks,
        )
        self._kinematic_states = self._environment.kinematics.states
        self._planner = create_planner(config, transition_model)
        if region_config.sensor_config:
            self._sensors = SensorSimulator(region_config, config.records_trajectories)
        if dispatch_config := config.dispatch_config:
            self._dispatcher = Dispatcher(dispatch_config, grid, self._kinematic_states, seed)

    def set_region_config(self, region_config: RegionConfig) -> None:
        self._region_config = region_config

    def reset_distance_estimator(self) -> DistanceEstimator:
        """Give dispatch an empty Γ for the current partition. The caller installs the rows."""
        config = self._region_config
        self._estimator = DistanceEstimator(
            Gamma.from_levels(config.levels, np.arange(len(config.partition))),
            as_read_only(config.partition.region_of),
            config.grid.width,
            config.parameters.fixed_point_scale,
        )
        return self._estimator

    # The tick

    def resolve_tick(
        self, tick: int, requests_by_host: list[np.ndarray]
    ) -> list[np.ndarray | None]:
        """Return each host's step results, in the order of its action requests.

        Ticks are submitted ahead, so some come after the last order has ended. They return None.
        """
        if self._end_tick is not None:
            return [None] * len(requests_by_host)
        environment, requests = self._environment, self._requests
        results = np.empty(len(requests), STEP_RESULT)
        offsets = accumulate(map(len, requests_by_host), initial=0)
        host_slices = [slice(*bounds) for bounds in pairwise(offsets)]
        for host_slice, part in zip(host_slices, requests_by_host, strict=True):
            if len(part):  # NumPy would copy a structured array field by field
                requests[host_slice].data.cast("B")[:] = part.data.cast("B")

        start_time = perf_counter()
        if self._planner:
            self._planner.apply_scores(requests, self._kinematic_states, tick)
        if self._config.has_sensor_noise:  # requests have estimated cells, not the true ones
            requests["cell"] = self._kinematic_states["cell"][requests["robot"]]
        environment.apply_actions(requests, results, tick)
        self._resolution_seconds += perf_counter() - start_time

        if self._dispatcher:
            self._dispatcher.run_tick(self._estimator, environment, requests, results, tick + 1)
            self._end_if_finished(tick + 1)
        if self._sensors:
            self._sensors.simulate_readings(requests, results, tick)
        return [results[host_slice] for host_slice in host_slices]

    def get_progress(self) -> OrderProgress:
        ended_order_count = self._dispatcher.ended_order_count if self._dispatcher else 0
        return OrderProgress(self._end_tick, ended_order_count)

    def _end_if_finished(self, tick: int) -> None:
        is_finished = self._dispatcher is not None and self._dispatcher.is_finished
        if is_finished and self._config.stops_after_last_order:
            self._end_tick = tick

    # Events

    def enable_events(self) -> None:
        self._config = replace(self._config, has_events=True)

    def get_robot_cells(self) -> np.ndarray:
        return self._kinematic_states["cell"].copy()

    def set_conditions(
        self,
        conditions: MapConditions,
        permanent_conditions: MapConditions,
        robot_cells: np.ndarray,
    ) -> None:
        """Apply new map `conditions`. With orders, call `rebuild_assignments` afterwards."""
        has_events, goal_reachability = self._config.has_events, None
        if self._dispatcher:
            current = permanent = Reachability.from_conditions(conditions, robot_cells)
            if has_events:
                permanent = Reachability.from_conditions(permanent_conditions, robot_cells)
            self._dispatcher.rebuild_territories(conditions, current, permanent, robot_cells)
        elif has_events:
            goal_reachability = Reachability.from_conditions(conditions, robot_cells)
        self._environment.set_conditions(conditions, goal_reachability)
        if self._planner:
            self._planner.set_map(conditions.grid, self._environment.static_transition_model)

    def rebuild_assignments(self, tick: int) -> np.ndarray | None:
        """Reassign every order, and return each robot's goal. Return None without orders."""
        if not self._dispatcher:
            return None
        self._dispatcher.rebuild_assignments(self._estimator, tick)
        self._end_if_finished(tick)
        return self._dispatcher.goals

    # Results and checkpoints

    def get_traffic_totals(self) -> TrafficTotals:
        kinematics = self._environment.kinematics
        return TrafficTotals(
            kinematics.occupied_ticks, kinematics.delay_ticks, self._resolution_seconds
        )

    def drain_trajectory(self) -> np.ndarray:
        """Return the true trajectory points since the last call. With sensor noise only."""
        assert self._sensors
        return self._sensors.drain_trajectory()

    def get_order_results(self) -> OrderResults | None:
        return self._dispatcher.get_order_results() if self._dispatcher else None

    def get_robot_tasks(self) -> np.ndarray | None:
        return self._dispatcher.tasks if self._dispatcher else None

    def get_state(self) -> CoordinatorState:
        environment = PlannedEnvironmentState(**self._environment.get_state())
        if isinstance(self._planner, PluginPlanner):
            environment["planner"] = self._planner.get_state()
        dispatcher = self._dispatcher.get_state() if self._dispatcher else None
        return {"environment": environment, "dispatcher": dispatcher, "end_tick": self._end_tick}

    def restore_state(self, state: CoordinatorState) -> None:
        self._environment.restore_state(state["environment"])
        if isinstance(self._planner, PluginPlanner):
            self._planner.restore_state(state["environment"]["planner"])
        if self._dispatcher and state["dispatcher"]:
            self._dispatcher.restore_state(state["dispatcher"])
        self._end_tick = state["end_tick"]
