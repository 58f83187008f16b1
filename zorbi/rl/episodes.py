"""Independent single-robot episodes, simulated as one BatchedEnv without collisions."""

from typing import Any

import numpy as np

from worlds.errors import UserError, suggest_name
from worlds.graphs import find_free_cells
from zorbi.rl.batched import BatchedEnv, Info
from zorbi.rl.observations import Observation
from zorbi.scenario.loading import ScenarioSource, resolve_scenario

type ResetOptions = dict[str, Any] | None  # may have `start` and `goal`, each as x,y


class EpisodeBatch:
    """One robot per episode, each with its own start, goal and time limit."""

    def __init__(
        self, world: ScenarioSource, episode_count: int, radius: int, settings: dict[str, Any]
    ) -> None:
        if fleet_settings := settings.keys() & {"robots", "collisions", "push"}:
            raise UserError(f"`{min(fleet_settings)}` does not apply to one robot. Use FleetEnv.")
        scenario = resolve_scenario(world, settings)[0]
        if scenario.goal or scenario.goal_areas or scenario.teleport:
            raise UserError(
                "`goal`, `goal_areas` and `teleport` do not apply to episodes. "
                "Pass a goal in the `options` of reset(), or use FleetEnv."
            )
        self.env = BatchedEnv(scenario, radius=radius, robots=episode_count, collisions=False)
        self.scenario = self.env.scenario
        has_breakdown = any(event.kind == "breakdown" for event in self.scenario.events)
        if any(self.env.timeline.change_ticks) or has_breakdown:
            raise UserError(
                "Episodes start at any tick, so `events` must be permanent changes to the map "
                "from tick 0. For other events, use FleetEnv."
            )
        self._candidate_cells = _find_candidate_cells(self.env)
        if len(self._candidate_cells) < 2:
            raise UserError(f"{self.scenario.world}: `events` leaves no two cells connected.")
        self._elapsed_ticks = np.zeros(episode_count, np.int64)
        # A separate copy, because BatchedEnv replaces a goal as soon as it is reached.
        self._goal_points = np.zeros((episode_count, 2), np.int32)

    def start_episodes(
        self, robots: np.ndarray, rng: np.random.Generator, options: ResetOptions = None
    ) -> None:
        """Give each of `robots` a start and a goal: from `options`, or else random and distinct."""
        fixed_cells = self._resolve_options(options)
        candidates, count = self._candidate_cells, len(robots)
        if fixed_cells:
            first_cells = np.full(count, fixed_cells.get("start", fixed_cells.get("goal")))
        else:
            first_cells = candidates[rng.integers(len(candidates), size=count)]
        # Sample from all candidates but the last, which then replaces any duplicate.
        second_cells = candidates[rng.integers(len(candidates) - 1, size=count)]
        second_cells[second_cells == first_cells] = candidates[-1]

        if "goal" not in fixed_cells:
            starts, goals = first_cells, second_cells
        elif "start" not in fixed_cells:
            starts, goals = second_cells, first_cells
        else:
            starts, goals = first_cells, np.full(count, fixed_cells["goal"])
        self.env.reset_robots(robots, starts, goals)
        self._elapsed_ticks[robots] = 0
        self._goal_points[robots] = self.env.goals[robots]

    def apply_actions(self, actions: Any) -> tuple[np.ndarray, np.ndarray]:
        """Run one tick, and return the bool arrays `terminated` (at the goal) and `truncated`."""
        self._elapsed_ticks += 1
        return self.env.move(actions), self._elapsed_ticks >= self.env.max_episode_ticks

    def build_observation(self) -> tuple[Observation, Info]:
        observation, info = self.env.build_observation()
        observation["desired_goal"] = self._goal_points.copy()
        return observation, info

    def render_episode(self, robot: int) -> np.ndarray:
        positions, goals = self.env.positions[[robot]], self._goal_points[[robot]]
        return self.env.observation_builder.render_image(positions, goals)

    def _resolve_options(self, options: ResetOptions) -> dict[str, int]:
        """Return the cell for each key of `options`."""
        cells = {}
        for name, point in (options or {}).items():
            if name not in ("start", "goal"):
                hint = suggest_name(name, ["start", "goal"])
                raise UserError(f"reset() has no option {name!r}. {hint}")
            x, y = map(int, point)
            cells[name] = self.env.grid.resolve_cell((x, y), name)
        return cells


def _find_candidate_cells(env: BatchedEnv) -> np.ndarray:
    """Return the cells for starts and goals: after events, the largest strong component."""
    free_cells = find_free_cells(env.grid)
    if not (reachability := env.reachability):
        return free_cells
    components = np.where(reachability.is_served, reachability.component, -1)[free_cells]
    largest_component = np.bincount(components[components >= 0], minlength=1).argmax()
    return free_cells[components == largest_component]
