"""Reachability between cells while events close parts of the map."""

from collections.abc import Collection
from typing import NamedTuple, Self

import numpy as np

from worlds.events import MapConditions
from worlds.graphs import label_strong_components
from worlds.grid import MOVE_COUNT, Grid
from worlds.jit import inlined, kernel
from worlds.motion import TransitionModel
from worlds.rng import GOAL_STREAM, sample_uniform

_MAX_GOAL_SAMPLES = 32  # per robot and tick


class Reachability(NamedTuple):
    """The strongly connected components of the open cells, and of the closed cells.

    A robot may leave a closed cell, but cannot enter one from an open cell.
    """

    component: np.ndarray  # (cells,) int32; for a closed cell, that of its nearest open cell
    is_served: np.ndarray  # (cells,) bool; open, and in a component with an operational robot
    closed_component: np.ndarray  # (cells,) int32, or -1 if open; empty if no cell is closed
    closed_component_exits: np.ndarray  # (pairs, 2) int32; a closed component, an open successor

    @classmethod
    def from_conditions(cls, conditions: MapConditions, robot_cells: np.ndarray) -> Self:
        """Label the components. `robot_cells` has the cell of each robot, by id."""
        grid, is_closed = conditions.grid, conditions.closed
        component = label_strong_components(grid)
        if is_closed.any():
            closed_component = np.where(is_closed, component, -1)
        else:
            closed_component = np.empty(0, component.dtype)
        sources, targets = _list_outgoing_edges(grid, np.flatnonzero(is_closed))
        exits = np.column_stack([component[sources], component[targets]])[~is_closed[targets]]

        # Breadth-first search backwards from the open cells, which labels the closed ones.
        is_labelled = ~is_closed
        while (is_frontier := is_labelled[targets] & ~is_labelled[sources]).any():
            component[sources[is_frontier]] = component[targets[is_frontier]]
            is_labelled[sources[is_frontier]] = True

        robots = find_operational_robots(len(robot_cells), conditions.repair_tick_by_robot)
        is_served = np.isin(component, component[robot_cells[robots]]) & ~is_closed
        return cls(component, is_served, closed_component, np.unique(exits, axis=0))


def _list_outgoing_edges(grid: Grid, cells: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the source cell and the target cell of every open move from `cells`."""
    indices, moves = np.nonzero(grid.exits[cells, None] >> np.arange(MOVE_COUNT) & 1)
    return cells[indices], cells[indices] + grid.move_offsets[moves]


def find_operational_robots(robot_count: int, broken_robots: Collection[int]) -> np.ndarray:
    return np.delete(np.arange(robot_count), list(broken_robots))


@inlined
def can_reach(reachability: Reachability, cell: int, goal: int) -> bool:
    component, closed_component = reachability.component, reachability.closed_component
    if len(closed_component) and closed_component[goal] >= 0:
        return False
    is_reachable = component[cell] == component[goal] and component[goal] >= 0
    if len(closed_component) and closed_component[cell] >= 0:
        for index in range(len(reachability.closed_component_exits)):
            source, target = reachability.closed_component_exits[index]
            is_reachable |= source == closed_component[cell] and target == component[goal]
    return is_reachable


@inlined
def sample_reachable_goal(
    reachability: Reachability, model: TransitionModel, robot: int, cell: int, tick: int
) -> int:
    """Rejection-sample a free cell that is reachable from `cell`.

    After _MAX_GOAL_SAMPLES rejections, return the last sample although it is unreachable.
    """
    for attempt in range(_MAX_GOAL_SAMPLES):
        counter = tick * _MAX_GOAL_SAMPLES + attempt
        uniform = sample_uniform(model.seed + 1, robot, counter, GOAL_STREAM)
        goal = model.free_cells[int(uniform * len(model.free_cells))]
        if can_reach(reachability, cell, goal):
            break
    return goal


@kernel
def replace_unreachable_goals(
    reachability: Reachability,
    model: TransitionModel,
    requests: np.ndarray,
    results: np.ndarray,
    tick: int,
) -> None:
    """Resample each unreachable goal in `results`. This is for runs without orders."""
    for index in range(len(requests)):
        robot, result = requests[index].robot, results[index]
        if not can_reach(reachability, result.cell, result.goal):
            result.goal = sample_reachable_goal(reachability, model, robot, result.cell, tick)
