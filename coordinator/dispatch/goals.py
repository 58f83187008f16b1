"""Navigation goals for robots with and without a task, and detection of a stalled fleet."""

import numpy as np

from coordinator.dispatch.state import NONE, DispatchState, TaskKind, is_timed_task
from regions.dynamics.reachability import can_reach, sample_reachable_goal
from worlds.jit import inlined, kernel
from worlds.motion import TransitionModel

# An idle robot that was blocking another keeps its priority boost for this many ticks at junctions.
MAX_IDLE_BOOST_TICKS = 3
# A robot returning to its home territory has its priority lowered by this many ticks of waiting.
HOMING_PRIORITY_PENALTY_TICKS = 10_000


@kernel
def assign_goals(
    state: DispatchState,
    transition_model: TransitionModel,
    priority_states: np.ndarray,
    has_arrived: np.ndarray,
    requests: np.ndarray,
    results: np.ndarray,
    tick: int,
) -> bool:
    """Set `goal` and `has_arrived` in each step result. Return whether the fleet has stalled."""
    for index in range(len(requests)):
        request, result = requests[index], results[index]
        task, priority_state = state.tasks[request.robot], priority_states[request.robot]
        _record_progress(state, request)
        priority_state.last_goal_tick = min(priority_state.last_goal_tick, tick)  # end any penalty
        result.has_arrived = has_arrived[request.robot]
        result.goal = task.goal
        if task.goal == NONE and not is_timed_task(task) and task.kind != TaskKind.OUT_OF_SERVICE:
            result.goal = _choose_idle_goal(
                state, transition_model, priority_state, request, result.cell, tick
            )
    return _is_stalled(state, tick)


@inlined
def _record_progress(state: DispatchState, request: np.record) -> None:
    """Advance the fleet's `last_progress_tick` if this robot has approached its task's goal."""
    totals, task = state.totals[0], state.tasks[request.robot]
    if task.goal == NONE or request.goal != task.goal:
        return
    # A rendezvous can be retried indefinitely, so only the first after a timed task is progress.
    if task.kind == TaskKind.TO_RENDEZVOUS and task.start_tick > totals.last_service_tick + 1:
        return
    robot_progress_tick = state.kinematic_states[request.robot].last_progress_tick
    totals.last_progress_tick = max(totals.last_progress_tick, robot_progress_tick)


@inlined
def _is_stalled(state: DispatchState, tick: int) -> bool:
    totals, parameters = state.totals[0], state.parameters
    has_open_orders = totals.released_count > totals.ended_count
    timeout_start_tick = max(totals.last_progress_tick, parameters.last_reopening_tick)
    return has_open_orders and tick - timeout_start_tick > parameters.stall_timeout_ticks


@inlined
def _choose_idle_goal(
    state: DispatchState,
    transition_model: TransitionModel,
    priority_state: np.record,
    request: np.record,
    cell: int,
    tick: int,
) -> int:
    """Return a goal for a robot whose task has none, or NONE if it should stay on `cell`.

    A robot that blocks another, and so has a priority boost, gets a random goal. In relay mode, a
    robot outside its home territory returns to that territory's centre, at low priority.
    """
    if priority_state.boost_ticks_left > 0:
        priority_state.boost_ticks_left = min(priority_state.boost_ticks_left, MAX_IDLE_BOOST_TICKS)
        has_pending_goal = request.goal != NONE and request.goal != cell
        if has_pending_goal and can_reach(state.reachability, cell, request.goal):
            return request.goal
        return sample_reachable_goal(
            state.reachability, transition_model, request.robot, cell, tick
        )
    home_territory = state.tasks[request.robot].home_territory
    if (
        state.parameters.is_relay_mode
        and home_territory != NONE
        and home_territory != state.territories.cell_territory[cell]
    ):
        priority_state.last_goal_tick = tick + HOMING_PRIORITY_PENALTY_TICKS
        return state.territories.centre_cells[home_territory]
    return NONE
