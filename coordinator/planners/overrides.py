"""Selection of the planner that replaces the regions' action scores: plain PIBT, or a plugin."""

import numpy as np

from coordinator.config import CoordinatorConfig
from coordinator.planners.plugin import PluginPlanner
from coordinator.planners.shortest_path import ShortestPaths, apply_shortest_path_scores
from worlds.actions import NO_GOAL
from worlds.grid import Grid
from worlds.motion import TransitionModel


class BaselinePlanner:
    """The `--planner pibt` baseline, which scores each action by exact shortest-path distance."""

    def __init__(self, transition_model: TransitionModel, robot_count: int) -> None:
        self._shortest_paths = ShortestPaths.from_transition_model(transition_model, robot_count)

    def set_map(self, grid: Grid, transition_model: TransitionModel) -> None:
        self._transition_model = transition_model
        self._shortest_paths.goals[:] = NO_GOAL  # invalidates every distance table

    def apply_scores(self, requests: np.ndarray, kinematic_states: np.ndarray, tick: int) -> None:
        apply_shortest_path_scores(self._shortest_paths, self._transition_model, requests)


def create_planner(
    config: CoordinatorConfig, transition_model: TransitionModel
) -> BaselinePlanner | PluginPlanner | None:
    """Return the planner that overrides the learned scores, or None if they are used."""
    if config.planner:
        return PluginPlanner(config.planner, config.max_planner_memory_bytes)
    if config.uses_baseline:
        return BaselinePlanner(transition_model, len(config.start_cells))
    return None
