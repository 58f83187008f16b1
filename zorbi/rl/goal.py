"""Goal-conditioned, single-robot Gymnasium environments: a scalar one and a vectorized one."""

from typing import Any, ClassVar

import gymnasium
import numpy as np
from gymnasium import spaces
from gymnasium.vector import AutoresetMode, VectorEnv
from gymnasium.vector.utils import batch_space

from coordinator.planners.scores import ACTION_COUNT
from worlds.errors import UserError
from zorbi.rl.batched import Info
from zorbi.rl.episodes import EpisodeBatch, ResetOptions
from zorbi.rl.observations import Observation
from zorbi.scenario.loading import ScenarioSource

DEFAULT_WORLD = "rooms:17x17"
RENDER_METADATA = {"render_modes": ["rgb_array"], "render_fps": 8}


def validate_render_mode(render_mode: str | None) -> str | None:
    if render_mode not in (None, "rgb_array"):
        raise UserError(f"`render_mode` cannot be {render_mode!r}: it must be 'rgb_array' or None.")
    return render_mode


class _HindsightMixin:
    """The methods that hindsight experience replay (HER) calls to relabel a step's goal."""

    def compute_terminated(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        return np.equal(achieved_goal, desired_goal).all(axis=-1)

    def compute_reward(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        return self.compute_terminated(achieved_goal, desired_goal) - 1.0

    def compute_truncated(self, achieved_goal: Any, desired_goal: Any, info: Any = None) -> Any:
        return np.zeros(np.shape(achieved_goal)[:-1], bool)[()]  # a scalar for one goal


class GoalEnv(_HindsightMixin, gymnasium.Env):
    """The reward is 0 for a step that ends on the goal, else -1. `ticks` limits an episode."""

    metadata = RENDER_METADATA

    def __init__(
        self,
        world: ScenarioSource = DEFAULT_WORLD,
        *,
        radius: int = 5,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._episodes = EpisodeBatch(world, 1, radius, settings)
        self.scenario = self._episodes.scenario
        self.render_mode = validate_render_mode(render_mode)
        self.observation_space = self._episodes.env.observation_builder.build_observation_space()
        self.action_space = spaces.Discrete(ACTION_COUNT)

    def reset(self, *, seed: int | None = None, options: ResetOptions = None) -> tuple[Any, Info]:
        """Start an episode. `options` may have `start` and `goal`, each as x,y."""
        if seed is not None or self._np_random is None:
            super().reset(seed=self.scenario.seed if seed is None else seed)
            self._episodes.env.reset(seed=seed)
        self._episodes.start_episodes(np.zeros(1, np.intp), self.np_random, options)
        return self._build_observation()

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict[str, Any]]:
        terminated, truncated = map(bool, self._episodes.apply_actions(np.reshape(action, -1)))
        reward = 0.0 if terminated else -1.0
        observation, info = self._build_observation()
        return observation, reward, terminated, truncated, info | {"is_success": terminated}

    def render(self) -> Any:
        return self._episodes.render_episode(0) if self.render_mode else None

    def _build_observation(self) -> tuple[Observation, Info]:
        """Return the observation and info without their batch axis."""
        observation, info = self._episodes.build_observation()
        return (
            {key: batch[0] for key, batch in observation.items()},
            {key: batch[0] for key, batch in info.items()},
        )


class GoalVectorEnv(_HindsightMixin, VectorEnv):
    """`num_envs` independent `GoalEnv` episodes on one map, stepped as one batch."""

    metadata: ClassVar = RENDER_METADATA | {"autoreset_mode": AutoresetMode.NEXT_STEP}  # type: ignore[misc]

    def __init__(
        self,
        world: ScenarioSource = DEFAULT_WORLD,
        *,
        num_envs: int = 1,
        radius: int = 5,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self._episodes = EpisodeBatch(world, num_envs, radius, settings)
        self.num_envs = num_envs
        self.scenario = self._episodes.scenario
        self.render_mode = validate_render_mode(render_mode)
        observation_builder = self._episodes.env.observation_builder
        self.single_observation_space = observation_builder.build_observation_space()
        self.single_action_space = spaces.Discrete(ACTION_COUNT)
        self.observation_space = batch_space(self.single_observation_space, num_envs)
        self.action_space = batch_space(self.single_action_space, num_envs)
        self._autoreset_indices = np.zeros(0, np.intp)  # the episodes that the last step ended

    def reset(self, *, seed: int | None = None, options: ResetOptions = None) -> tuple[Any, Info]:
        if seed is not None or self._np_random is None:
            super().reset(seed=self.scenario.seed if seed is None else seed)
            self._episodes.env.reset(seed=seed)
        self._episodes.start_episodes(np.arange(self.num_envs), self.np_random, options)
        self._autoreset_indices = np.zeros(0, np.intp)
        return self._build_observation()

    def step(self, actions: Any) -> tuple[Observation, np.ndarray, np.ndarray, np.ndarray, Info]:
        terminated, truncated = self._episodes.apply_actions(actions)
        rewards = np.where(terminated, 0.0, -1.0)
        if len(indices := self._autoreset_indices):
            self._episodes.start_episodes(indices, self.np_random)
            rewards[indices] = 0
            terminated[indices] = truncated[indices] = False
        self._autoreset_indices = np.flatnonzero(terminated | truncated)
        observation, info = self._build_observation(is_success=terminated.copy())
        return observation, rewards, terminated, truncated, info

    def render(self) -> Any:
        if not self.render_mode:
            return None
        return tuple(map(self._episodes.render_episode, range(self.num_envs)))

    def _build_observation(self, **extra_info: np.ndarray) -> tuple[Observation, Info]:
        observation, info = self._episodes.build_observation()
        info |= extra_info
        # In Gymnasium's vector API, the mask `_key` marks the environments whose info has `key`.
        presence_masks = {f"_{key}": np.ones(self.num_envs, bool) for key in info}
        return observation, info | presence_masks
