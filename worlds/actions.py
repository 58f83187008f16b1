"""The records that robots and the environment exchange each tick: action requests and results."""

import numpy as np

from worlds.grid import MOVE_COUNT

NO_GOAL = -1
ACTION_REQUEST = np.dtype(
    [
        ("robot", "i4"),
        ("cell", "i4"),
        ("goal", "i4"),
        ("arrival_count", "i4"),  # goals reached so far
        ("distance", "f4"),  # estimated remaining distance to the goal, in steps
        ("scores", "f4", MOVE_COUNT + 1),  # by action; lower is better, and infinity forbids it
        ("action", "i4"),  # the preferred action
    ]
)
STEP_RESULT = np.dtype(
    [
        ("cell", "i4"),  # after the step
        ("goal", "i4"),  # after the step; a new goal if the robot has arrived
        ("action", "i2"),  # the executed action, which may differ from the requested one
        ("has_arrived", "i1"),
        ("is_at_goal", "i1"),  # with sensor noise: whether the true cell is the request's goal
        ("ticks_per_move", "f4"),
    ]
)
