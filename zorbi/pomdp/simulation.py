"""Monte Carlo evaluation of a controller, over a batch of episodes."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from worlds.errors import UserError
from zorbi.pomdp.controller import ACT, CALL, EXIT, Controller
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import Model
from zorbi.pomdp.sparse import RowSampler

CONFIDENCE = 0.99
MAX_EPISODES = 10**6
MAX_STEPS = 10**5
MAX_STACK_ENTRIES = 2**27  # episodes × call depth
_MIN_DISCOUNT_WEIGHT = 1e-7  # an episode is truncated when discountᵗ falls to this


class Estimate(NamedTuple):
    """The mean discounted return, and its 99% confidence interval."""

    mean: float
    low: float
    high: float
    standard_error: float
    episodes: int
    steps: int  # the length of the longest episode


def simulate(
    model: Model, controller: Controller, episodes: int = 10_000, seed: int = 0
) -> Estimate:
    """Estimate the value of `controller`. The interval is widened by the truncation error."""
    model.validate_discount()
    controller.validate_model(model)
    if not 2 <= episodes <= MAX_EPISODES:
        raise UserError(f"`episodes` must be from 2 to {MAX_EPISODES:,}, not {episodes:,}.")
    batch = _EpisodeBatch(model, controller, episodes, np.random.default_rng(seed % 2**64))
    returns = np.zeros(episodes)
    weight = 1.0
    step_count = 0
    running = np.arange(episodes)
    while len(running) and weight > _MIN_DISCOUNT_WEIGHT and step_count < MAX_STEPS:
        returns[running] += weight * batch.take_actions(running)
        running = running[~model.is_terminal[model.outcomes.state[batch.augmented_state[running]]]]
        weight = weight * model.discount
        step_count = step_count + 1
    if len(running) and model.discount == 1:
        raise UserError(
            f"{model.name}: {len(running):,} episodes have not ended after {step_count:,} steps. "
            "Pass a discount, such as --discount 0.99."
        )
    truncation_bound = (
        weight * abs(model.reward).max() / (1 - model.discount) if len(running) else 0
    )
    mean = float(returns.mean())
    standard_error = float(returns.std(ddof=1)) / math.sqrt(episodes)
    margin = float(stdtrit(episodes - 1, (1 + CONFIDENCE) / 2) * standard_error + truncation_bound)
    margin += 1e-10 * abs(mean)  # covers rounding, the only error if returns are deterministic
    return Estimate(mean, mean - margin, mean + margin, standard_error, episodes, step_count)


class _EpisodeBatch:
    """The state, controller node and call stack of each episode."""

    def __init__(
        self, model: Model, controller: Controller, episode_count: int, rng: np.random.Generator
    ) -> None:
        self._model = model
        self._controller = controller
        tables = (
            controller.action_probabilities,
            controller.call_probabilities,
            controller.edge_probabilities,
            model.outcomes.probabilities,
        )
        self._action_sampler, self._call_sampler, self._edge_sampler, self._outcome_sampler = (
            RowSampler(table, rng) for table in tables
        )
        self.augmented_state = rng.choice(
            model.initial_augmented_states, episode_count, p=model.start
        )
        self._node = np.zeros(episode_count, int)
        self._depth = np.zeros(episode_count, int)
        self._call_stack = np.zeros((episode_count, 1), np.int32)

    def take_actions(self, running: np.ndarray) -> np.ndarray:
        """Take one action in each of the `running` episodes, and return the rewards."""
        self._advance_to_action_nodes(running)
        model = self._model
        state = model.outcomes.state[self.augmented_state[running]]
        action = self._action_sampler.sample_columns(self._node[running])
        outcome = self._outcome_sampler.sample_entry_indices(action * len(model.states) + state)
        self.augmented_state[running] = model.outcomes.probabilities.indices[outcome]
        self._follow_edges(running)
        return model.outcome_rewards[outcome]

    def _advance_to_action_nodes(self, pending: np.ndarray) -> None:
        """Execute CALL, EXIT and BRANCH nodes until each `pending` episode is at an ACT node."""
        node_types = self._controller.node_types
        while len(pending := pending[node_types[self._node[pending]] != ACT]):
            node_type = node_types[self._node[pending]]
            self._enter_calls(pending[node_type == CALL])
            exiting = pending[node_type == EXIT]
            self._depth[exiting] -= 1
            self._node[exiting] = self._call_stack[exiting, self._depth[exiting]]
            self._follow_edges(pending[node_type != CALL])

    def _enter_calls(self, calling: np.ndarray) -> None:
        if self._depth[calling].max(initial=0) == self._call_stack.shape[1]:
            entry_count = 2 * self._call_stack.size
            validate_size(
                entry_count, MAX_STACK_ENTRIES, "episodes × nested calls", self._model.name
            )
            self._call_stack = np.hstack([self._call_stack, self._call_stack])
        self._call_stack[calling, self._depth[calling]] = self._node[calling]
        self._depth[calling] += 1
        self._node[calling] = self._call_sampler.sample_columns(self._node[calling])

    def _follow_edges(self, episodes: np.ndarray) -> None:
        observation = self._model.outcomes.observation[self.augmented_state[episodes]]
        rows = self._controller.find_edge_rows(self._node[episodes], observation)
        self._node[episodes] = self._edge_sampler.sample_columns(rows)
