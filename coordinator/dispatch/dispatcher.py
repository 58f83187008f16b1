"""The dispatcher: allocates the `DispatchState`, and calls this package's kernels on each tick."""

import math
from typing import Any

import numpy as np

from coordinator.dispatch.battery import build_chargers, release_all_chargers
from coordinator.dispatch.distances import DistanceEstimator
from coordinator.dispatch.goals import assign_goals
from coordinator.dispatch.order_assignment import assign_orders
from coordinator.dispatch.orders import abort_stuck_orders
from coordinator.dispatch.relay import schedule_rendezvous
from coordinator.dispatch.results import DELIVERY, HANDOVER, UNRELEASED, OrderResults
from coordinator.dispatch.state import (
    NONE,
    ORDER_PROGRESS,
    ORDER_QUEUE,
    ROBOT_TASK,
    TOTALS,
    DispatchConfig,
    DispatchState,
    OrderStops,
)
from coordinator.dispatch.stations import build_stations
from coordinator.dispatch.tasks import rebuild_assignments, update_tasks
from coordinator.dispatch.territories import assign_territories, build_territories
from regions.dynamics.reachability import Reachability, find_operational_robots
from regions.dynamics.step import Environment
from worlds.events import MapConditions
from worlds.grid import Grid
from worlds.order_book import DEFAULT_DWELL

# The stall timeout grows by this many times the expected failed attempts to cross a porous edge.
POROUS_EDGE_TIMEOUT_FACTOR = 20


class Dispatcher:
    """Dispatches orders to robots.

    Call `rebuild_territories` and then `rebuild_assignments` before the first tick, and after every
    change to the map. `kinematic_states` is the environment's array, which tasks modify in place.
    """

    def __init__(
        self, config: DispatchConfig, grid: Grid, kinematic_states: np.ndarray, seed: int
    ) -> None:
        self._config = config
        self._seed = seed
        self._grid_shape = grid.free.shape
        order_book, parameters = config.orders, config.parameters
        robot_count = len(kinematic_states)
        self._has_arrived = np.zeros(robot_count, bool)
        self._handover_batches = [np.zeros(0, HANDOVER)]

        dwell_ticks = np.where(
            order_book.dwell_ticks == DEFAULT_DWELL, parameters.load_ticks, order_book.dwell_ticks
        )
        stations, station_indices, self._service_ticks = build_stations(
            grid, order_book.stops, dwell_ticks
        )
        order_stops = OrderStops(
            stop_offsets=np.array(order_book.stop_offsets, np.int32),
            cells=np.array(order_book.stops, np.int32),
            dwell_ticks=np.array(dwell_ticks, np.int32),
            station_indices=np.array(station_indices, np.int32),
        )

        deliveries = np.full(len(order_book), NONE, DELIVERY)
        deliveries["status"] = UNRELEASED
        deliveries["release"] = order_book.release_ticks
        deliveries["carriers"] = 0
        order_progress = np.full(len(order_book), NONE, ORDER_PROGRESS)
        order_progress["stop_index"] = order_book.stop_offsets[:-1]
        tasks = np.zeros(robot_count, ROBOT_TASK)  # 0 is TaskKind.IDLE
        tasks["order"] = NONE

        unset: Any = None  # until `rebuild_territories`
        self._state = DispatchState(
            parameters=parameters,
            order_stops=order_stops,
            reachability=unset,
            permanent_reachability=unset,
            territories=unset,
            kinematic_states=kinematic_states,
            tasks=tasks,
            deliveries=deliveries,
            order_progress=order_progress,
            stations=stations,
            slot_queues=np.full(len(stations), NONE, ORDER_QUEUE),
            deferred_queues=np.full(len(stations), NONE, ORDER_QUEUE),
            assignment_queues=unset,
            idle_list_heads=unset,
            chargers=build_chargers(config.charger_cells),
            is_gate_reserved=np.zeros(grid.free.size if parameters.is_relay_mode else 0, bool),
            handovers=np.zeros(robot_count, HANDOVER),
            totals=np.zeros(1, TOTALS),
        )

    def rebuild_territories(
        self,
        conditions: MapConditions,
        reachability: Reachability,
        permanent_reachability: Reachability,
        robot_cells: np.ndarray,
    ) -> None:
        """Recompute territories, home territories and the stall timeout for new `conditions`."""
        repair_tick_by_robot = conditions.repair_tick_by_robot
        self._repair_ticks = np.zeros(len(robot_cells), np.int64)
        self._repair_ticks[list(repair_tick_by_robot)] = list(repair_tick_by_robot.values())
        active_robots = find_operational_robots(len(robot_cells), repair_tick_by_robot)
        active_cells = robot_cells[active_robots]
        territories = build_territories(
            conditions.grid, reachability, active_cells, self._config.territory_count, self._seed
        )
        territory_count = len(territories.centre_cells)

        parameters, bounds = self._config.parameters, conditions.event_bounds
        stall_timeout_ticks = math.ceil(
            parameters.stall_timeout_ticks * bounds.max_ticks_per_move
            + POROUS_EDGE_TIMEOUT_FACTOR * (1 / bounds.min_pass_prob - 1)
        )
        self._state = self._state._replace(
            parameters=parameters._replace(
                stall_timeout_ticks=stall_timeout_ticks,
                last_reopening_tick=bounds.last_reopening_tick,
            ),
            reachability=reachability,
            permanent_reachability=permanent_reachability,
            territories=territories,
            assignment_queues=np.full(territory_count, NONE, ORDER_QUEUE),
            idle_list_heads=np.full(territory_count, NONE, np.int32),
        )
        home_territories = self._state.tasks["home_territory"]
        home_territories[:] = NONE
        home_territories[active_robots] = assign_territories(
            territories, reachability, active_cells, self._state.order_stops
        )

    def rebuild_assignments(self, estimator: DistanceEstimator, tick: int) -> None:
        """Clear every queue and reservation, then recompute the tasks and the order assignment."""
        state = self._state
        for queues in state.slot_queues, state.deferred_queues, state.assignment_queues:
            queues["head"] = NONE
        state.stations["inbound_count"] = 0
        state.is_gate_reserved[:] = False
        release_all_chargers(state)
        rebuild_assignments(state, estimator, self._repair_ticks, tick)
        self._assign_idle_robots(estimator, tick)

    def run_tick(
        self,
        estimator: DistanceEstimator,
        environment: Environment,
        requests: np.ndarray,
        results: np.ndarray,
        tick: int,
    ) -> None:
        """Advance the tasks after a tick's moves, and set `goal` and `has_arrived` in `results`."""
        state, has_arrived = self._state, self._has_arrived
        transition_model = environment.transition_model
        priority_states = environment.pibt_solver.priority_states
        update_tasks(state, estimator, transition_model, priority_states, has_arrived, tick)
        if state.parameters.is_relay_mode and (handover_count := state.totals["handover_count"][0]):
            self._handover_batches.append(state.handovers[:handover_count].copy())
        self._assign_idle_robots(estimator, tick)
        is_stalled = assign_goals(
            state, transition_model, priority_states, has_arrived, requests, results, tick
        )
        if is_stalled:
            abort_stuck_orders(state, tick)
            self.rebuild_assignments(estimator, tick)

    def _assign_idle_robots(self, estimator: DistanceEstimator, tick: int) -> None:
        """Assign idle robots to hand-overs first, and then to waiting orders."""
        if self._state.parameters.is_relay_mode:
            schedule_rendezvous(self._state, estimator, tick)
        assign_orders(self._state, estimator, tick)

    @property
    def goals(self) -> np.ndarray:
        return self._state.tasks["goal"].copy()

    @property
    def tasks(self) -> np.ndarray:
        return self._state.tasks.copy()

    @property
    def ended_order_count(self) -> int:
        return int(self._state.totals[0]["ended_count"])

    @property
    def is_finished(self) -> bool:
        return self.ended_order_count == len(self._state.deliveries)

    def get_order_results(self) -> OrderResults:
        state, totals = self._state, self._state.totals[0]
        return OrderResults(
            deliveries=state.deliveries.copy(),
            handovers=self._merge_handover_batches(),
            territory_map=state.territories.cell_territory.reshape(self._grid_shape),
            service_ticks=self._service_ticks,
            working_ticks=int(totals["working_ticks"]),
            charging_ticks=int(totals["charging_ticks"]),
            depleted_battery_ticks=int(totals["depleted_battery_ticks"]),
        )

    def get_state(self) -> dict[str, np.ndarray]:
        return self._get_persistent_arrays() | {"handovers": self._merge_handover_batches()}

    def restore_state(self, saved_arrays: dict[str, np.ndarray]) -> None:
        for name, array in self._get_persistent_arrays().items():
            array[:] = saved_arrays[name]
        self._handover_batches = [saved_arrays["handovers"]]

    def _merge_handover_batches(self) -> np.ndarray:
        handovers = np.concatenate(self._handover_batches)
        self._handover_batches = [handovers]
        return handovers

    def _get_persistent_arrays(self) -> dict[str, np.ndarray]:
        """Return the arrays that a checkpoint stores, by their keys in `format_v1.DISPATCHER`."""
        state = self._state
        return {
            "tasks": state.tasks,
            "deliveries": state.deliveries,
            "order_progress": state.order_progress,
            "stations": state.stations,
            "slot_queues": state.slot_queues,
            "deferred_queues": state.deferred_queues,
            "assignment_queues": state.assignment_queues,
            "chargers": state.chargers,
            "is_gate_reserved": state.is_gate_reserved,
            "totals": state.totals,
        }
