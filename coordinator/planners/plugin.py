"""The plugin interface for user-defined planners: the `Situation` input, and the adapter."""

from functools import cached_property
from typing import Any

import numpy as np

from coordinator.planners.scores import ACTION_COUNT, apply_action_scores, validate_scores
from coordinator.planners.shortest_path import ShortestPaths, compute_action_distances
from regions.serialization import deserialize_value, serialize_value
from worlds.actions import NO_GOAL
from worlds.errors import UserError
from worlds.grid import MOVE_COUNT, MOVE_DELTAS, WAIT, Grid
from worlds.jit import as_read_only
from worlds.motion import TransitionModel
from worlds.plugins import Plugin

# Lookup tables, indexed by a cell's exit mask and an action.
_ACTION_MASKS = (np.arange(2**MOVE_COUNT)[:, None] >> np.arange(ACTION_COUNT) & 1).astype(bool)
_ACTION_MASKS[:, WAIT] = True
_DISPLACEMENTS = np.where(_ACTION_MASKS[..., None], [*MOVE_DELTAS, (0, 0)], 0).astype(np.int32)


def get_action_mask(exits: np.ndarray) -> np.ndarray:
    """Return, along a new last axis, whether each action is valid for each exit mask in `exits`."""
    return _ACTION_MASKS.take(exits, axis=0)


class Situation:
    """A planner's observation of the fleet at one tick. Rows are robots by id, and points are x,y.

    Actions are north, south, east, west and wait. Each array is computed on first access.
    """

    def __init__(
        self, planner: PluginPlanner, requests: np.ndarray, kinematic_states: np.ndarray, tick: int
    ) -> None:
        self.tick = tick
        self.robots = len(requests)
        self._planner = planner
        self._grid = planner.grid
        self._kinematic_states = kinematic_states
        request_indices = np.empty(len(requests), np.intp)  # by robot id
        request_indices[requests["robot"]] = np.arange(len(requests))
        self._requests = requests.take(request_indices)

    @property
    def free(self) -> np.ndarray:
        """(height, width) bool: the free cells."""
        return as_read_only(self._grid.free)

    @property
    def exits(self) -> np.ndarray:
        """(height, width) uint8: bit a is set if no wall or closure blocks move a."""
        return as_read_only(self._grid.exits.reshape(self._grid.free.shape))

    @cached_property
    def positions(self) -> np.ndarray:
        """(robots, 2) int32: each robot's position, which is an estimate under sensor noise."""
        return self._grid.convert_to_points(self._requests["cell"])

    @cached_property
    def goals(self) -> np.ndarray:
        """(robots, 2) int32: each robot's goal, or its position if it is idle."""
        goal_cells = np.where(self.idle, self._requests["cell"], self._requests["goal"])
        return self._grid.convert_to_points(goal_cells)

    @cached_property
    def idle(self) -> np.ndarray:
        """(robots,) bool: the robot has no goal."""
        return self._requests["goal"] == NO_GOAL

    @cached_property
    def busy(self) -> np.ndarray:
        """(robots,) bool: the robot cannot move in this tick, regardless of its scores."""
        return self._kinematic_states["busy_until_tick"] > self.tick

    @cached_property
    def open(self) -> np.ndarray:
        """(robots, 5) bool: the action mask, which is true where no wall blocks the action."""
        return get_action_mask(self._grid.exits[self._requests["cell"]])

    @cached_property
    def ahead(self) -> np.ndarray:
        """(robots, 5, 2) int32: the position after each action, without slip."""
        displacements = _DISPLACEMENTS.take(self._grid.exits[self._requests["cell"]], axis=0)
        positions = self.positions.repeat(ACTION_COUNT, axis=0).reshape(displacements.shape)
        return displacements + positions

    @cached_property
    def shortest(self) -> np.ndarray:
        """(robots, 5) float32: the distance to the goal after each action; infinity if blocked."""
        distances = np.empty((self.robots, ACTION_COUNT), np.float32)
        shortest_paths = self._planner.get_shortest_paths(self.robots)
        compute_action_distances(
            shortest_paths, self._planner.transition_model, self._requests, distances
        )
        return distances

    @cached_property
    def learned(self) -> np.ndarray:
        """(robots, 5) float32: the action scores of zorbi's built-in planner."""
        return self._requests["scores"].copy()

    @cached_property
    def rng(self) -> np.random.Generator:
        """A random number generator that depends only on the seed and the tick."""
        return np.random.default_rng([self._planner.transition_model.seed, self.tick])


class PluginPlanner:
    """Adapts a user's planner, which maps a `Situation` to (robots, 5) action scores.

    The plugin is a callable, or a class that is instantiated once. If it has `state` and `restore`
    methods, its state is stored in checkpoints.
    """

    def __init__(self, plugin: Plugin, max_memory_bytes: int) -> None:
        self._plugin = plugin
        self._max_memory_bytes = max_memory_bytes
        self._shortest_paths: ShortestPaths | None = None
        self._restored_state: bytes | None = None
        self._user_planner: Any = None  # until the first tick

    def set_map(self, grid: Grid, transition_model: TransitionModel) -> None:
        self.grid = grid
        self.transition_model = transition_model
        self._shortest_paths = None

    def apply_scores(self, requests: np.ndarray, kinematic_states: np.ndarray, tick: int) -> None:
        """Replace the scores in the action `requests` with those of the user's planner."""
        with self._plugin.wrap_errors():
            if self._user_planner is None:
                self._user_planner = self._load_user_planner()
            returned_value = self._user_planner(Situation(self, requests, kinematic_states, tick))
        try:
            scores = validate_scores(returned_value, len(requests))
        except (ValueError, TypeError, RuntimeError) as error:
            raise UserError(
                f"your planner {self._plugin.name} returned {error} at tick {tick:,}. It must "
                f"return scores of shape ({len(requests)}, {ACTION_COUNT}), each a number or +inf."
            ) from None
        apply_action_scores(scores, requests, self.transition_model.seed, tick)

    def get_shortest_paths(self, robot_count: int) -> ShortestPaths:
        """Return the distance tables, which are allocated on first use if they fit in memory."""
        entry_count = robot_count * len(self.transition_model.free_cells)
        required_bytes = entry_count * np.dtype(np.int32).itemsize
        if required_bytes > self._max_memory_bytes:
            raise UserError(
                f"your planner {self._plugin.name} reads `shortest`, whose distance tables "
                f"require {required_bytes / 2**30:,.1f} GiB for {robot_count:,} robots; the limit "
                f"on this machine is {self._max_memory_bytes / 2**30:,.1f} GiB. "
                "Read `learned` instead, or decrease `robots`."
            )
        if self._shortest_paths is None:
            self._shortest_paths = ShortestPaths.from_transition_model(
                self.transition_model, robot_count
            )
        return self._shortest_paths

    def get_state(self) -> bytes | None:
        """Return the serialized result of the user's `state()`, or None if there is no state."""
        if not hasattr(self._user_planner, "state"):  # stateless, or not loaded yet
            return self._restored_state
        with self._plugin.wrap_errors():
            state = self._user_planner.state()
        try:
            serialized_state = serialize_value(state)
            deserialize_value(serialized_state)  # fail now, instead of when the run is resumed
        except ValueError, TypeError, AttributeError, OverflowError:
            raise UserError(
                f"your planner {self._plugin.name} has a state() that cannot be stored. Return "
                "arrays, numbers and strings, in lists or in dicts with string keys."
            ) from None
        return serialized_state

    def restore_state(self, state: bytes | None) -> None:
        self._restored_state = state

    def _load_user_planner(self) -> Any:
        """Called on the first tick, so that opening a stored run does not run the user's code."""
        target = self._plugin.target
        user_planner: Any = target() if isinstance(target, type) else target
        if self._restored_state is not None:
            user_planner.restore(deserialize_value(self._restored_state))
        return user_planner
