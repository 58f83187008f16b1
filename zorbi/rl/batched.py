"""A multi-robot environment with array inputs and outputs, on which the other environments build.

It steps with `regions.dynamics.step.Environment`, as zorbi's own runs do.
"""

from typing import Any

import numpy as np

from coordinator.planners.plugin import get_action_mask
from coordinator.planners.scores import ACTION_COUNT, apply_action_scores, validate_scores
from regions.dynamics.reachability import Reachability
from regions.dynamics.step import Environment
from worlds.actions import ACTION_REQUEST, STEP_RESULT
from worlds.errors import UserError
from worlds.events import Timeline
from worlds.goals import GoalDistribution
from worlds.grid import WAIT
from worlds.motion import TransitionModel, choose_starts, sample_initial_goals
from zorbi.config.compatibility import validate_setting_compatibility
from zorbi.config.coordinator import convert_setting_to_ticks
from zorbi.config.defaults import DEFAULT_TICK_COUNT
from zorbi.config.memory import validate_memory_requirements
from zorbi.config.run_config import resolve_robot_count
from zorbi.config.world import build_clock, load_scenario_world
from zorbi.rl.observations import CHANNEL_COUNT, Observation, ObservationBuilder
from zorbi.scenario.loading import ScenarioSource, resolve_scenario
from zorbi.scenario.model import Scenario

type Info = dict[str, np.ndarray]

_REASONS_BY_UNSUPPORTED_SETTING = {
    "orders": "goals are sampled at random",
    "demand": "goals are sampled at random",
    "planner": "the caller of step() selects the actions",
    "sensor_noise": "observations contain the true positions",
}
# Scores of the actions that were not requested. Both exceed PIBT's penalty for pushing a robot.
_WAIT_SCORE = 2.0
_YIELD_SCORE = 3.0


class BatchedEnv:
    """A lifelong task: a robot that reaches its goal gets a new one. Arrays have a row per robot.

    `world` and `settings` are as for `zorbi.run`. An observation window extends `radius` cells in
    each direction. With `push`, PIBT may displace a robot from a cell that another one requests;
    without it, the requesting robot waits.
    """

    def __init__(
        self, world: ScenarioSource, *, radius: int = 5, push: bool = False, **settings: Any
    ) -> None:
        self.scenario = scenario = resolve_scenario(world, settings)[0]
        _reject_unsupported_settings(scenario)
        self._world = load_scenario_world(scenario)
        if self._world.orders is not None:
            raise UserError(
                f"{scenario.world}: the file has tasks, but zorbi.rl samples goals at random. "
                "Set `world` to its map file."
            )
        self.grid = self._world.grid
        clock = build_clock(scenario, self._world)
        self.robots = resolve_robot_count(scenario, self._world, int(self.grid.free.sum()))
        validate_setting_compatibility(scenario, self.robots, has_orders=False)
        self._goal_distribution = GoalDistribution.from_grid(
            self.grid, scenario.goal_point, scenario.goal_areas, scenario.teleport
        )
        self.max_episode_ticks = DEFAULT_TICK_COUNT if scenario.ticks is None else scenario.ticks
        self.timeline = Timeline(scenario.events, self._world, clock, self.robots)
        self.observation_builder = ObservationBuilder(self.grid, radius)
        window_bytes = CHANNEL_COUNT * self.observation_builder.window_size**2
        # Allow for two batches of windows: the caller's previous one, and the next.
        validate_memory_requirements(
            scenario, {"observation windows": 2 * window_bytes * self.robots}
        )
        all_cells = np.arange(self.grid.free.size, dtype=np.int32)
        self._points_by_cell = self.grid.convert_to_points(all_cells)
        self._turn_ticks = float(convert_setting_to_ticks(scenario, "turn_time", clock))
        self._has_collisions = scenario.collisions and self.robots > 1
        self._scores_by_action = _build_score_table(push)
        self._change_ticks = set(self.timeline.change_ticks)
        self._reset_state(scenario.seed)
        self._next_seed = scenario.seed

    def reset(self, *, seed: int | None = None) -> tuple[Observation, Info]:
        """Restart with the starts and goals of `zorbi.run` for `seed`; by default the next seed."""
        seed = self._next_seed if seed is None else seed
        if not (isinstance(seed, int | np.integer) and seed >= 0):
            raise UserError(f"`seed` cannot be {seed!r}: it must be a non-negative integer.")
        self._reset_state(int(seed) % 2**63)
        self._next_seed = int(seed) + 1
        return self.build_observation()

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        """Apply (robots,) integer actions, or (robots, 5) action scores as a planner returns them.

        Return observations, rewards (1 for reaching a goal), terminations, truncations and info.
        """
        rewards = self.move(actions).astype(np.float32)
        observation, info = self.build_observation()
        info["action"] = self._results["action"].astype(np.int64)
        terminated = np.zeros(self.robots, bool)
        truncated = np.full(self.robots, self.tick >= self.max_episode_ticks)
        return observation, rewards, terminated, truncated, info

    def move(self, actions: Any) -> np.ndarray:
        """Like `step`, but build no observation. Return (robots,) bool: true on reaching a goal."""
        requests, results = self._requests, self._results
        self._set_action_requests(np.asarray(actions))
        if self._has_collisions:  # nothing is learned, so PIBT's priorities use Manhattan distance
            x_distances, y_distances = np.abs(self.goals - self.positions).T
            requests["distance"] = x_distances + y_distances
        self._environment.apply_actions(requests, results, self.tick)
        requests["cell"] = results["cell"]
        requests["goal"] = results["goal"]
        requests["arrival_count"] += results["has_arrived"]
        self.tick += 1
        if self.tick in self._change_ticks:
            self._update_conditions()
        self._update_points()
        return results["has_arrived"] > 0

    def build_observation(self) -> tuple[Observation, Info]:
        if self._has_collisions:
            self.observation_builder.mark_robots(self.positions)
        observation = {
            "observation": self.observation_builder.extract_windows(self.positions),
            "achieved_goal": self.positions.copy(),
            "desired_goal": self.goals.copy(),
        }
        action_mask = get_action_mask(self._exits[self._requests["cell"]]).view(np.int8)
        is_busy = self._environment.kinematics.states["busy_until_tick"] > self.tick
        return observation, {"action_mask": action_mask, "busy": is_busy}

    def render(self) -> np.ndarray:
        return self.observation_builder.render_image(self.positions, self.goals)

    def reset_robots(self, robots: np.ndarray, cells: np.ndarray, goals: np.ndarray) -> None:
        """Start new episodes for these robots. Requires free `cells`, and collisions disabled."""
        self._requests["cell"][robots] = cells
        self._requests["goal"][robots] = goals
        kinematic_states = self._environment.kinematics.states
        kinematic_states["heading"][robots] = WAIT
        kinematic_states["busy_until_tick"][robots] = 0
        kinematic_states["fractional_ticks"][robots] = 0
        self._update_points()

    def _reset_state(self, seed: int) -> None:
        model = TransitionModel.from_grid(self.grid, seed, self._goal_distribution)
        start_cells = choose_starts(self.grid, self.robots, seed, self._world.starts)
        self.tick = 0
        self._environment = Environment(
            model, start_cells, has_collisions=self._has_collisions, turn_ticks=self._turn_ticks
        )
        self._requests = np.zeros(self.robots, ACTION_REQUEST)
        self._results = np.zeros(self.robots, STEP_RESULT)
        self._requests["robot"] = np.arange(self.robots)
        self._requests["cell"] = start_cells
        self._requests["goal"] = sample_initial_goals(model, self.robots)
        self._update_conditions()
        self._update_points()

    def _update_conditions(self) -> None:
        """Apply the events that are active at the current tick."""
        cells = self._requests["cell"].copy()
        conditions = self.timeline.compute_conditions(self.tick, cells)
        self.reachability: Reachability | None = None
        if self.scenario.events:
            self.reachability = Reachability.from_conditions(conditions, cells)
        self._environment.set_conditions(conditions, self.reachability)
        self._exits = conditions.grid.exits
        self.observation_builder.set_conditions(conditions.grid, conditions.closed)

    def _update_points(self) -> None:
        """Set `positions` and `goals`, both (robots, 2) int32 x,y, from the current cells."""
        self.positions = self._points_by_cell.take(self._requests["cell"], axis=0)
        self.goals = self._points_by_cell.take(self._requests["goal"], axis=0)

    def _set_action_requests(self, actions: np.ndarray) -> None:
        requests = self._requests
        try:
            if actions.ndim == 2:
                scores = validate_scores(actions, self.robots)
                # `apply_action_scores` skips robots whose scores are unchanged; NaN prevents that.
                requests["scores"] = np.nan
                seed = self._environment.transition_model.seed
                apply_action_scores(scores, requests, seed, self.tick)
            else:
                _validate_actions(actions, self.robots)
                requests["action"] = actions
                requests["scores"] = self._scores_by_action.take(actions, axis=0)
        except ValueError as error:
            raise UserError(
                f"step() received {error}. It requires {self.robots:,} integers from 0 to 4, or "
                f"scores of shape ({self.robots}, {ACTION_COUNT}), each a number or +inf."
            ) from None


def _build_score_table(can_push: bool) -> np.ndarray:
    """Return (5, 5) float32: row a has the PIBT action scores of a robot that requests action a."""
    other_move_score = _YIELD_SCORE if can_push else np.inf
    scores = np.full((ACTION_COUNT, ACTION_COUNT), other_move_score, np.float32)
    scores[:, WAIT] = _WAIT_SCORE
    np.fill_diagonal(scores, 0)
    return scores


def _validate_actions(actions: np.ndarray, robot_count: int) -> None:
    """Raise ValueError with a noun phrase that describes invalid `actions`."""
    if actions.dtype.kind not in "iu" or actions.shape != (robot_count,):
        raise ValueError(f"{actions.dtype} of shape {actions.shape}")
    is_invalid = (actions < 0) | (actions >= ACTION_COUNT)
    if is_invalid.any():
        raise ValueError(f"action {actions[is_invalid][0]} for robot {is_invalid.argmax()}")


def _reject_unsupported_settings(scenario: Scenario) -> None:
    for name, value in scenario.model_dump(exclude_defaults=True).items():
        if value and name in _REASONS_BY_UNSUPPORTED_SETTING:
            reason = _REASONS_BY_UNSUPPORTED_SETTING[name]
            raise UserError(f"`{name}` does not apply to zorbi.rl: {reason}.")
