"""The policy that a zorbi run has learned, as a function of the environments' observations."""

import os
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, Self

import numpy as np

from coordinator.planners.scores import ACTION_COUNT
from regions.queries import compute_action_scores
from worlds.errors import UserError
from worlds.grid import MOVE_COUNT, WAIT
from zorbi.scenario.loading import ScenarioSource
from zorbi.simulation.live import run
from zorbi.simulation.stored_runs import load_finished_run


class Baseline:
    """The greedy policy of the finished run whose output directory is `folder`.

    It uses only `achieved_goal` and `desired_goal`, and ignores the observation window.
    """

    def __init__(self, folder: str | os.PathLike[str]) -> None:
        self._actor_group = load_finished_run(Path(folder)).actor_group

    @classmethod
    def train(cls, world: ScenarioSource, **settings: Any) -> Self:
        """Return the policy of `zorbi.run(world, **settings)`. `world` may be `env.scenario`."""
        with TemporaryDirectory() as output_directory:
            run(world, out=output_directory, **settings)
            return cls(output_directory)

    def __call__(self, observation: Mapping[str, Any]) -> Any:
        """Return the greedy action for one observation, a batch, or a dict of them by agent."""
        if "achieved_goal" not in observation:
            return self._select_agent_actions(observation)
        scores = self.scores(observation)
        move_scores = scores[..., :MOVE_COUNT]
        should_wait = (scores[..., WAIT] == 0) | np.isinf(move_scores).all(axis=-1)
        actions = np.where(should_wait, WAIT, move_scores.argmin(axis=-1))
        return actions[()]  # a scalar for one observation

    def scores(self, observation: Mapping[str, Any]) -> np.ndarray:
        """Return action scores along a new last axis, for `BatchedEnv.step`. Lower is better."""
        cells = self._resolve_cells(observation, "achieved_goal")
        goals = self._resolve_cells(observation, "desired_goal")
        if cells.shape != goals.shape:
            raise UserError(
                f"`achieved_goal` has {cells.size:,} positions, but `desired_goal` has "
                f"{goals.size:,}. Their shapes must match."
            )
        (scores,) = self._actor_group.call_hosts(
            compute_action_scores, cells.ravel(), goals.ravel()
        )
        return scores.reshape(*cells.shape, ACTION_COUNT)

    def _select_agent_actions(self, observations_by_agent: Mapping[str, Any]) -> dict[str, int]:
        if not observations_by_agent:
            return {}
        batch = {
            key: [observation[key] for observation in observations_by_agent.values()]
            for key in ("achieved_goal", "desired_goal")
        }
        return dict(zip(observations_by_agent, self(batch).tolist(), strict=True))

    def _resolve_cells(self, observation: Mapping[str, Any], key: str) -> np.ndarray:
        """Convert the x,y points under `key` to cells, which must be free in the run's grid."""
        grid = self._actor_group.region_config.grid
        points = np.asarray(observation[key], np.int64)
        x, y = points[..., 0], points[..., 1]
        cells = np.asarray(y * grid.width + x)
        is_valid = (x >= 0) & (x < grid.width) & (y >= 0) & (y < grid.height)
        is_valid &= grid.free.take(cells, mode="clip")
        if not is_valid.all():
            invalid_point = tuple(points[~is_valid][0])
            # This raises a UserError that states the cause.
            grid.resolve_cell(invalid_point, f"On the baseline's training map, {key}")
        return cells
