"""A multi-robot environment with PettingZoo's parallel API."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from gymnasium import spaces
from pettingzoo import ParallelEnv

from coordinator.planners.scores import ACTION_COUNT
from worlds.errors import UserError
from worlds.grid import WAIT
from zorbi.rl.batched import BatchedEnv
from zorbi.rl.goal import DEFAULT_WORLD, RENDER_METADATA, validate_render_mode
from zorbi.scenario.loading import ScenarioSource

type AgentDict = dict[str, Any]  # keyed by agent name


class FleetEnv(ParallelEnv):
    """A `BatchedEnv` whose rows are the agents `robot_0`, `robot_1`, and so on."""

    metadata: ClassVar = RENDER_METADATA | {"name": "zorbi_fleet_v0", "is_parallelizable": True}

    def __init__(
        self,
        world: ScenarioSource = DEFAULT_WORLD,
        *,
        render_mode: str | None = None,
        **settings: Any,
    ) -> None:
        self.batched_env = BatchedEnv(world, **settings)
        self.render_mode = validate_render_mode(render_mode)
        self.scenario = self.batched_env.scenario
        self.possible_agents = [f"robot_{index}" for index in range(self.batched_env.robots)]
        self.agents: list[str] = []
        observation_builder = self.batched_env.observation_builder
        self.state_space = observation_builder.build_state_space()
        shared_space = observation_builder.build_observation_space()
        self.observation_spaces = dict.fromkeys(self.possible_agents, shared_space)
        self.action_spaces = {
            agent: spaces.Discrete(ACTION_COUNT) for agent in self.possible_agents
        }

    def observation_space(self, agent: str) -> spaces.Space:
        return self.observation_spaces[agent]

    def action_space(self, agent: str) -> spaces.Space:
        return self.action_spaces[agent]

    def reset(self, seed: int | None = None, options: Any = None) -> tuple[AgentDict, AgentDict]:
        observation, info = self.batched_env.reset(seed=seed)
        self.agents = self.possible_agents.copy()
        return self._split_by_agent(observation), self._split_by_agent(info)

    def step(self, actions: Mapping[str, Any]) -> tuple[AgentDict, ...]:
        """Run one tick. An agent that is missing from `actions` waits."""
        if not self.agents:
            raise UserError("No episode is in progress. Call reset() first.")
        if unknown_agents := actions.keys() - self.action_spaces.keys():
            raise UserError(
                f"`actions` has the unknown agent {unknown_agents.pop()!r}. "
                f"The last agent is {self.agents[-1]}."
            )
        action_array = np.array([actions.get(agent, WAIT) for agent in self.agents]).reshape(-1)
        observation, *signals, info = self.batched_env.step(action_array)
        rewards, terminations, truncations = (
            dict(zip(self.agents, signal.tolist(), strict=True)) for signal in signals
        )
        if self.batched_env.tick >= self.batched_env.max_episode_ticks:
            self.agents = []
        observations, infos = self._split_by_agent(observation), self._split_by_agent(info)
        return observations, rewards, terminations, truncations, infos

    def state(self) -> np.ndarray:
        """Return the global state: the entire map, with the channels of an observation window."""
        return self.batched_env.observation_builder.map_channels.copy()

    def render(self) -> np.ndarray | None:
        return self.batched_env.render() if self.render_mode else None

    def _split_by_agent(self, arrays: dict[str, np.ndarray]) -> AgentDict:
        """Convert `{key: array with a row per robot}` to `{agent: {key: row}}`."""
        rows = zip(self.possible_agents, zip(*arrays.values(), strict=True), strict=True)
        return {agent: dict(zip(arrays, row, strict=False)) for agent, row in rows}
