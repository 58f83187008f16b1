"""Batteries and chargers.

A battery drains by one tick for each tick of an active task. An idle robot whose battery is low
goes through AWAITING_CHARGER, TO_CHARGER and CHARGING, and holds the index of its reserved charger
in `task.partner`. A robot with an order finishes the order first, even with a depleted battery.
"""

import math

import numpy as np

from coordinator.dispatch.distances import DistanceEstimator, estimate_distance
from coordinator.dispatch.state import NONE, DispatchState, TaskKind, start_task
from regions.dynamics.reachability import can_reach
from worlds.jit import inlined

CELL_COLUMN, ROBOT_COLUMN = 0, 1  # of `DispatchState.chargers`


def build_chargers(charger_cells: np.ndarray) -> np.ndarray:
    """Return `DispatchState.chargers`, with no reservations."""
    chargers = np.full((len(charger_cells), 2), NONE, np.int32)
    chargers[:, CELL_COLUMN] = charger_cells
    return chargers


def release_all_chargers(state: DispatchState) -> None:
    state.chargers[:, ROBOT_COLUMN] = NONE


@inlined
def is_charging_task(task: np.record) -> bool:
    return task.kind in (TaskKind.AWAITING_CHARGER, TaskKind.TO_CHARGER, TaskKind.CHARGING)


@inlined
def drain_battery(state: DispatchState, task: np.record) -> None:
    """Use one tick of battery if `task` is active, and count the tick if none was left."""
    if task.kind in (
        TaskKind.IDLE,
        TaskKind.OUT_OF_SERVICE,
        TaskKind.AWAITING_PATH,
        TaskKind.AWAITING_CHARGER,
        TaskKind.CHARGING,
    ):
        return
    task.battery_used_ticks += 1
    if 0 < state.parameters.battery_life_ticks < task.battery_used_ticks:
        state.totals[0].depleted_battery_ticks += 1


@inlined
def is_battery_low(state: DispatchState, task: np.record) -> bool:
    has_battery = state.parameters.battery_life_ticks > 0
    return has_battery and task.battery_used_ticks >= state.parameters.recharge_after_ticks


@inlined
def request_charger(
    state: DispatchState, estimator: DistanceEstimator, robot: int, tick: int
) -> None:
    """Send `robot` to the nearest free and reachable charger. Do nothing if there is none."""
    robot_cell = state.kinematic_states[robot].cell
    nearest_charger, min_distance = NONE, np.inf
    for charger in range(len(state.chargers)):
        charger_cell, reserving_robot = state.chargers[charger]
        if reserving_robot == NONE and can_reach(state.reachability, robot_cell, charger_cell):
            distance = estimate_distance(estimator, robot_cell, charger_cell)
            if distance < min_distance:
                nearest_charger, min_distance = charger, distance
    if nearest_charger != NONE:
        goal = state.chargers[nearest_charger, CELL_COLUMN]
        start_task(state.tasks[robot], TaskKind.TO_CHARGER, goal, tick)
        reserve_charger(state, nearest_charger, robot)


@inlined
def reserve_charger(state: DispatchState, charger: int, robot: int) -> None:
    state.tasks[robot].partner = charger
    state.chargers[charger, ROBOT_COLUMN] = robot


@inlined
def release_charger(state: DispatchState, task: np.record) -> None:
    state.chargers[task.partner, ROBOT_COLUMN] = NONE


@inlined
def start_charging(state: DispatchState, robot: int, tick: int) -> None:
    """Occupy `robot` at its charger for a time proportional to the battery that it has used."""
    parameters, task = state.parameters, state.tasks[robot]
    duration_ticks = math.ceil(
        parameters.charge_ticks * task.battery_used_ticks / parameters.battery_life_ticks
    )
    kinematic_state = state.kinematic_states[robot]
    kinematic_state.busy_until_tick = max(kinematic_state.busy_until_tick, tick) + duration_ticks
    start_task(task, TaskKind.CHARGING, NONE, tick)


@inlined
def finish_charging(state: DispatchState, task: np.record) -> None:
    task.battery_used_ticks = 0
    release_charger(state, task)
