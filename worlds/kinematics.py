"""Robot kinematics: headings, and the extra ticks that turns and slow cells cost."""

from typing import NamedTuple

import numpy as np

from worlds.actions import NO_GOAL
from worlds.grid import MOVE_COUNT, WAIT
from worlds.jit import inlined

TURN_PENALTY = 0.4  # steps added to a score per quarter turn; breaks ties but forces no detour
_ROUNDING_TOLERANCE_TICKS = 1e-4

KINEMATIC_STATE = np.dtype(
    [
        ("cell", "i4"),
        ("heading", "i4"),  # the last move, or WAIT before the first
        ("busy_until_tick", "i8"),  # before this tick the robot neither moves nor can be pushed
        ("fractional_ticks", "f8"),  # accumulated move time not yet added to `busy_until_tick`
        ("goal", "i4"),
        ("min_goal_distance", "f4"),  # the estimated distance to `goal` at `last_progress_tick`
        ("last_progress_tick", "i8"),  # when the goal last changed or became one step nearer
    ]
)


class Kinematics(NamedTuple):
    """The kinematic state of a fleet, its parameters, and occupancy and delay counts by cell."""

    states: np.ndarray  # (robot_count,) KINEMATIC_STATE, indexed by robot
    occupied_ticks: np.ndarray  # (cell_count,) uint32; robot-ticks on the cell
    delay_ticks: np.ndarray  # (cell_count,) uint32; robot-ticks in which others blocked a move
    ticks_per_move: np.ndarray  # (cell_count,) float32, by source cell; empty means 1 everywhere
    turn_ticks: float  # per quarter turn


@inlined
def _count_quarter_turns(heading: int, move: int) -> int:
    return 0 if heading == WAIT else (heading != move) + (heading == move ^ 1)


@inlined
def apply_motion_constraints(kinematics: Kinematics, requests: np.ndarray, tick: int) -> None:
    """Edit `requests` in place: busy robots wait, and the others' scores get a turn penalty."""
    for request in requests:
        state = kinematics.states[request.robot]
        if state.busy_until_tick > tick:
            request.action = WAIT
        elif kinematics.turn_ticks > 0 and request.action != WAIT:
            for move in range(MOVE_COUNT):
                turn_count = _count_quarter_turns(state.heading, move)
                request.scores[move] += TURN_PENALTY * min(kinematics.turn_ticks, 1) * turn_count
            for move in range(MOVE_COUNT):
                if request.scores[move] < request.scores[request.action]:
                    request.action = move


@inlined
def update_kinematics(
    kinematics: Kinematics, requests: np.ndarray, results: np.ndarray, tick: int
) -> None:
    """Apply `results` to `kinematics`, and set `ticks_per_move` in them.

    A move takes effect at once. If it costs more than one tick, the robot is busy afterwards.
    """
    for index in range(len(requests)):
        request, result = requests[index], results[index]
        state = kinematics.states[request.robot]
        state.cell = result.cell
        if request.goal != state.goal or request.distance <= state.min_goal_distance - 1:
            state.goal = request.goal
            state.min_goal_distance = request.distance
            state.last_progress_tick = tick
        kinematics.occupied_ticks[request.cell] += 1
        if request.goal != NO_GOAL and request.action != WAIT:
            kinematics.delay_ticks[request.cell] += result.action != request.action
        if result.action == WAIT:
            continue
        if len(kinematics.ticks_per_move):
            result.ticks_per_move = kinematics.ticks_per_move[request.cell]
        else:
            result.ticks_per_move = 1
        turn_count = _count_quarter_turns(state.heading, result.action)
        state.fractional_ticks += result.ticks_per_move - 1 + kinematics.turn_ticks * turn_count
        extra_ticks = int(state.fractional_ticks + _ROUNDING_TOLERANCE_TICKS)
        state.heading = result.action
        state.busy_until_tick = tick + 1 + extra_ticks
        state.fractional_ticks -= extra_ticks
