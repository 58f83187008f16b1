"""Relay mode (thesis §13.1): robots of adjacent territories hand over a parcel at a gate.

A gate is a pair of adjacent cells on a boundary between territories. The giver and the taker each
reserve one of them, and rendezvous there.

Loaded robots that wait for each other would deadlock. Two loaded robots therefore swap parcels if
that advances both, or if the older parcel has waited for FORCED_SWAP_AFTER_TICKS. So the oldest
parcel always advances.
"""

import numpy as np

from coordinator.dispatch.distances import DistanceEstimator, compute_manhattan_distance
from coordinator.dispatch.order_assignment import assign_order, pop_nearest_idle_robot
from coordinator.dispatch.state import (
    NONE,
    DispatchState,
    TaskKind,
    get_next_stop_cell,
    get_next_stop_territory,
    push_robot,
    start_task,
)
from worlds.grid import MOVE_COUNT
from worlds.jit import allocating_kernel, inlined
from worlds.motion import TransitionModel, compute_intended_cell
from worlds.rng import TIE_BREAK_STREAM, hash_random_bits

FORCED_SWAP_AFTER_TICKS = 100  # of waiting, before a swap may move a newer parcel backwards
RENDEZVOUS_TIMEOUT_TICKS = 60  # in which neither robot approaches its gate cell
MAX_BACKOFF_TICKS = 200  # before a rendezvous that timed out is retried


@allocating_kernel
def schedule_rendezvous(state: DispatchState, estimator: DistanceEstimator, tick: int) -> None:
    """Reserve a partner and a gate for each robot in SEEKING_PARTNER, oldest order first."""
    tasks = state.tasks
    givers = np.array(
        [robot for robot in range(len(tasks)) if tasks[robot].kind == TaskKind.SEEKING_PARTNER]
    )
    givers = givers[np.argsort(np.array([tasks[robot].order for robot in givers]))]
    giver_list_heads = np.full(len(state.assignment_queues), NONE, np.int32)
    for robot in givers:  # each territory's list has the newest order first
        push_robot(state, giver_list_heads, robot)
    for robot in givers:
        task = tasks[robot]
        if task.kind != TaskKind.SEEKING_PARTNER:  # already matched, as the taker in a swap
            continue
        if state.order_progress[task.order].backoff_until_tick <= tick:
            _match_giver(state, estimator, giver_list_heads, robot, tick)


@inlined
def _match_giver(
    state: DispatchState,
    estimator: DistanceEstimator,
    giver_list_heads: np.ndarray,
    giver: int,
    tick: int,
) -> None:
    """Start a rendezvous at the lowest-cost free gate that has a taker, if there is one."""
    task, territories = state.tasks[giver], state.territories
    giver_cell = state.kinematic_states[giver].cell
    stop_cell = get_next_stop_cell(state, task.order)
    is_retry = state.order_progress[task.order].backoff_until_tick >= task.start_tick
    gate_start = territories.gate_offsets[task.home_territory]
    gate_end = territories.gate_offsets[task.home_territory + 1]
    best_gate, taker, min_cost = NONE, NONE, 0
    for gate in range(gate_start, gate_end):
        inner_cell, outer_cell = territories.gates[gate]
        if state.is_gate_reserved[inner_cell] or state.is_gate_reserved[outer_cell]:
            continue
        territory = territories.cell_territory[outer_cell]
        if not _is_closer_to_next_stop(state, task, territory):
            continue
        candidate = state.idle_list_heads[territory]
        if candidate == NONE:
            candidate = _find_swap_partner(state, giver_list_heads[territory], task, tick)
        if candidate == NONE:
            continue
        cost = compute_manhattan_distance(estimator.grid_width, giver_cell, inner_cell)
        cost += compute_manhattan_distance(estimator.grid_width, outer_cell, stop_cell) // 2
        if is_retry:  # the nearest gate has just timed out, so choose one at random
            cost = hash_random_bits(0, gate, tick, TIE_BREAK_STREAM)
        if best_gate == NONE or cost < min_cost:
            best_gate, taker, min_cost = gate, candidate, cost
    if best_gate == NONE:
        return

    inner_cell, outer_cell = territories.gates[best_gate]
    if state.tasks[taker].order == NONE:  # any idle robot of that territory can be the taker
        territory = territories.cell_territory[outer_cell]
        taker = pop_nearest_idle_robot(state, estimator, territory, outer_cell)
    _start_rendezvous(state, giver, taker, inner_cell, tick)
    _start_rendezvous(state, taker, giver, outer_cell, tick)


@inlined
def _is_closer_to_next_stop(state: DispatchState, task: np.record, territory: int) -> bool:
    """Return whether `territory` is fewer hops from the order's next stop than the robot's own."""
    hop_counts = state.territories.hop_counts
    stop_territory = get_next_stop_territory(state, task.order)
    return hop_counts[stop_territory, territory] < hop_counts[stop_territory, task.home_territory]


@inlined
def _find_swap_partner(state: DispatchState, robot: int, giver_task: np.record, tick: int) -> int:
    """Return the first loaded robot that should swap with the giver, in the list from `robot`."""
    is_overdue = tick - giver_task.start_tick >= FORCED_SWAP_AFTER_TICKS
    while robot != NONE:
        task = state.tasks[robot]
        if task.kind == TaskKind.SEEKING_PARTNER:
            is_forced = is_overdue and giver_task.order < task.order
            if is_forced or _is_closer_to_next_stop(state, task, giver_task.home_territory):
                break
        robot = task.next_robot
    return robot


@inlined
def _start_rendezvous(
    state: DispatchState, robot: int, partner: int, gate_cell: int, tick: int
) -> None:
    start_task(state.tasks[robot], TaskKind.TO_RENDEZVOUS, gate_cell, tick)
    state.tasks[robot].partner = partner
    state.is_gate_reserved[gate_cell] = True


@inlined
def cancel_rendezvous(state: DispatchState, task: np.record, tick: int) -> None:
    """Release both gate cells, and mark the partner's task to be recomputed."""
    partner_task = state.tasks[task.partner]
    state.is_gate_reserved[task.goal] = False
    state.is_gate_reserved[partner_task.goal] = False
    start_task(partner_task, TaskKind.AWAITING_PATH, NONE, tick)


@inlined
def back_off_if_timed_out(state: DispatchState, robot: int, tick: int) -> bool:
    """Return whether the robot's rendezvous has timed out. If so, delay its retry.

    Two pairs of robots can block each other indefinitely (livelock), so the backoff is random.
    """
    task = state.tasks[robot]
    if task.kind != TaskKind.TO_RENDEZVOUS:
        return False
    last_progress_tick = max(
        task.start_tick,
        state.kinematic_states[robot].last_progress_tick,
        state.kinematic_states[task.partner].last_progress_tick,
    )
    if tick - last_progress_tick <= RENDEZVOUS_TIMEOUT_TICKS:
        return False
    backoff_ticks = hash_random_bits(0, robot, tick, TIE_BREAK_STREAM) % MAX_BACKOFF_TICKS
    for order in task.order, state.tasks[task.partner].order:
        if order != NONE:
            state.order_progress[order].backoff_until_tick = tick + backoff_ticks
    return True


@inlined
def hand_over_if_adjacent(
    state: DispatchState, transition_model: TransitionModel, robot: int, tick: int
) -> None:
    """Exchange parcels once `robot` is adjacent to its partner, even if away from their gate."""
    task, kinematic_state = state.tasks[robot], state.kinematic_states[robot]
    partner = task.partner
    partner_task, partner_state = state.tasks[partner], state.kinematic_states[partner]
    is_adjacent = False
    for move in range(MOVE_COUNT):
        neighbour_cell = compute_intended_cell(transition_model, kinematic_state.cell, move)
        is_adjacent |= neighbour_cell == partner_state.cell
    if not is_adjacent:
        return
    start_tick = max(tick, kinematic_state.busy_until_tick, partner_state.busy_until_tick)
    end_tick = start_tick + state.parameters.load_ticks
    order, partner_order = task.order, partner_task.order
    task.order = partner_task.order = NONE
    _start_handover(state, order, robot, partner, tick, end_tick)
    _start_handover(state, partner_order, partner, robot, tick, end_tick)


@inlined
def _start_handover(
    state: DispatchState, order: int, giver: int, taker: int, tick: int, end_tick: int
) -> None:
    """Occupy `giver` until `end_tick`, and transfer its `order`, unless NONE, to `taker`."""
    state.is_gate_reserved[state.tasks[giver].goal] = False
    state.kinematic_states[giver].busy_until_tick = end_tick
    start_task(state.tasks[giver], TaskKind.HANDING_OVER, NONE, tick)
    if order == NONE:
        return
    assign_order(state, order, taker)
    state.deliveries[order].carriers += 1

    totals = state.totals[0]
    handover = state.handovers[totals.handover_count]
    handover.tick = tick
    handover.order = order
    handover.giver = giver
    handover.taker = taker
    handover.cell = state.kinematic_states[giver].cell
    totals.handover_count += 1
    totals.last_progress_tick = tick
