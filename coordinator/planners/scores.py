"""Validation of user-supplied action scores, and their conversion to action requests."""

from typing import Any

import numpy as np

from worlds.grid import MOVE_COUNT, WAIT
from worlds.jit import as_read_only, inlined, kernel
from worlds.rng import TIE_BREAK_STREAM, hash_random_bits

ACTION_COUNT = MOVE_COUNT + 1  # the moves, and WAIT
_MAX_FINITE_SCORE = 1e30  # so that finite scores stay finite in float32
_TIE_BREAK_BITS = 10  # random bits per action
_TIE_BREAK_MASK = 2**_TIE_BREAK_BITS - 1


def validate_scores(value: Any, robot_count: int) -> np.ndarray:
    """Return `value` as a read-only (robot_count, 5) float64 array without NaN or -inf.

    Otherwise raise ValueError, with a noun phrase that describes `value` for the caller's message.
    """
    scores = np.asarray(value)
    if scores.dtype.kind not in "iuf":
        raise ValueError("None" if value is None else f"values of type {scores.dtype}")
    if scores.shape != (robot_count, ACTION_COUNT):
        raise ValueError(f"an array of shape {scores.shape}")
    if not scores.min() > -np.inf:  # also true for NaN
        robot, action = np.argwhere(~(scores > -np.inf))[0]
        raise ValueError(f"{scores[robot, action]} for action {action} of robot {robot}")
    return as_read_only(scores.astype(np.float64, copy=False))


@kernel
def apply_action_scores(scores: np.ndarray, requests: np.ndarray, seed: int, tick: int) -> None:
    """Set each request's action to the argmin of its robot's row of `scores`, (robots, 5).

    The request stores the scores relative to that minimum. A request whose scores equal the row is
    left unchanged, so a planner that returns the learned scores reproduces the built-in planner.
    """
    for request in requests:
        robot_scores = scores[request.robot]
        is_unchanged = True
        for action in range(ACTION_COUNT):
            is_unchanged &= robot_scores[action] == request.scores[action]
        if is_unchanged:
            continue
        random_bits = hash_random_bits(seed, request.robot, tick, TIE_BREAK_STREAM)
        request.action = _select_best_action(robot_scores, random_bits)
        for action in range(ACTION_COUNT):
            difference = min(robot_scores[action] - robot_scores[request.action], _MAX_FINITE_SCORE)
            request.scores[action] = difference if robot_scores[action] < np.inf else np.inf


@inlined
def _select_best_action(scores: np.ndarray, random_bits: int) -> int:
    """Return the argmin of `scores`, with ties broken at random, or WAIT if all are infinite."""
    best_action, min_score, min_tie_break = WAIT, np.inf, _TIE_BREAK_MASK + 1
    for action in range(ACTION_COUNT):
        tie_break = (random_bits >> _TIE_BREAK_BITS * action) & _TIE_BREAK_MASK
        is_tied = scores[action] == min_score and min_score < np.inf
        if scores[action] < min_score or (is_tied and tie_break < min_tie_break):
            best_action, min_score, min_tie_break = action, scores[action], tie_break
    return best_action
