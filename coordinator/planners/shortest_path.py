"""Exact shortest-path distances by breadth-first search, as in plain PIBT.

Each robot has a table of the distances to its goal, which is recomputed when the goal changes.
"""

from typing import NamedTuple, Self

import numpy as np

from worlds.actions import NO_GOAL
from worlds.grid import MOVE_COUNT, WAIT
from worlds.jit import inlined, kernel
from worlds.motion import TransitionModel, compute_intended_cell

_UNREACHABLE_DISTANCE = 2**30


class ShortestPaths(NamedTuple):
    goals: np.ndarray  # (robots,) int32; the goal of each table, or NO_GOAL if the table is invalid
    distances: np.ndarray  # (robots, free cells) int32; the tables
    node_indices: np.ndarray  # (cells,) int32; each free cell's index in a table
    queue: np.ndarray  # (free cells,) int32; a work buffer for the search

    @classmethod
    def from_transition_model(cls, model: TransitionModel, robot_count: int) -> Self:
        free_cell_count = len(model.free_cells)
        node_indices = np.zeros(len(model.exits), np.int32)
        node_indices[model.free_cells] = np.arange(free_cell_count)
        return cls(
            goals=np.full(robot_count, NO_GOAL, np.int32),
            distances=np.empty((robot_count, free_cell_count), np.int32),
            node_indices=node_indices,
            queue=np.empty(free_cell_count, np.int32),
        )


@kernel
def apply_shortest_path_scores(
    paths: ShortestPaths, model: TransitionModel, requests: np.ndarray
) -> None:
    """In each request that has a goal, score each action by its change in distance to the goal."""
    for request in requests:
        if request.goal == NO_GOAL:
            continue
        _update_table(paths, model, request)
        distances = paths.distances[request.robot]
        current_distance = distances[paths.node_indices[request.cell]]
        request.distance = current_distance
        request.action = WAIT
        request.scores[WAIT] = 0
        for move in range(MOVE_COUNT):
            next_cell = compute_intended_cell(model, request.cell, move)
            difference = distances[paths.node_indices[next_cell]] - current_distance
            request.scores[move] = difference if next_cell != request.cell else np.inf
            if request.scores[move] < request.scores[request.action]:
                request.action = move


@kernel
def compute_action_distances(
    paths: ShortestPaths, model: TransitionModel, requests: np.ndarray, action_distances: np.ndarray
) -> None:
    """Fill `action_distances`, (robots, 5), with the distance to the goal after each action.

    An entry is infinite if the action is blocked or the goal is unreachable. The goal of an idle
    robot is its current cell.
    """
    for request in requests:
        for action in range(MOVE_COUNT + 1):
            next_cell = compute_intended_cell(model, request.cell, action)
            if request.goal == NO_GOAL:
                distance = np.int32(action != WAIT)
            else:
                _update_table(paths, model, request)
                distance = paths.distances[request.robot, paths.node_indices[next_cell]]
            is_blocked = action != WAIT and next_cell == request.cell
            is_finite = not is_blocked and distance != _UNREACHABLE_DISTANCE
            action_distances[request.robot, action] = distance if is_finite else np.inf


@inlined
def _update_table(paths: ShortestPaths, model: TransitionModel, request: np.record) -> None:
    if paths.goals[request.robot] != request.goal:
        paths.goals[request.robot] = request.goal
        _run_backward_bfs(paths, model, request.goal, paths.distances[request.robot])


@inlined
def _run_backward_bfs(
    paths: ShortestPaths, model: TransitionModel, goal: int, distances: np.ndarray
) -> None:
    """Fill `distances`, (free cells,), with each cell's distance to `goal` along directed edges."""
    node_indices, queue = paths.node_indices, paths.queue
    for node in range(len(distances)):
        distances[node] = _UNREACHABLE_DISTANCE
    distances[node_indices[goal]] = 0
    queue[0] = goal
    read_index, write_index = 0, 1
    while read_index < write_index:
        cell = queue[read_index]
        read_index += 1
        for move in range(MOVE_COUNT):
            predecessor = cell - model.move_offsets[move]
            has_edge = 0 <= predecessor < len(model.exits) and model.exits[predecessor] >> move & 1
            if has_edge and distances[node_indices[predecessor]] == _UNREACHABLE_DISTANCE:
                distances[node_indices[predecessor]] = distances[node_indices[cell]] + 1
                queue[write_index] = predecessor
                write_index += 1
