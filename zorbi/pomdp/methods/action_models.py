"""Dense models of primitive and abstract actions, for small partially observable problems."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from zorbi.pomdp.abstraction import refine_partition
from zorbi.pomdp.controller import PolicyGraph
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import Model
from zorbi.pomdp.sparse import gather_entries

MAX_ENTRIES = 2**24


class ActionModels(NamedTuple):
    """Dense models of C actions, primitive or abstract. One with no transitions ends the task."""

    reward: np.ndarray  # (C, S)
    transition: np.ndarray  # (C, O, S, S): discounted Pr(o, s′ | s, c)

    @classmethod
    def from_model(cls, model: Model) -> Self:
        action_count, state_count = model.reward.shape
        shape = action_count, len(model.observations), state_count, state_count
        validate_size(
            int(np.prod(shape, dtype=float)),
            MAX_ENTRIES,
            "actions × observations × states²",
            model.name,
        )
        action, state, next_state, observation = model.outcomes.compute_coordinates()
        transition = np.zeros(shape)
        transition[action, observation, state, next_state] = (
            model.discount * model.outcomes.probabilities.data
        )
        return cls(model.reward, transition)

    @classmethod
    def concatenate_models(cls, models: list[Self], source: str) -> Self:
        entry_count = sum(model.transition.size for model in models)
        validate_size(
            entry_count, 2 * MAX_ENTRIES, "abstract actions × observations × states²", source
        )
        return cls(*map(np.concatenate, zip(*models, strict=True)))

    def normalize_rewards(self) -> Self:
        """Return a copy with rewards scaled into [0, 1], which preserves the order of policies."""
        return self._replace(reward=(self.reward - self.reward.min()) / (np.ptp(self.reward) or 1))

    def cluster_states(self) -> np.ndarray:
        """Return (S,) cluster labels, by PolCA+'s state abstraction criteria."""
        matrices = self.transition.reshape(-1, *self.transition.shape[2:])
        return refine_partition(
            self.reward, lambda weight, rng: rng.random(len(matrices)) @ (matrices @ weight)
        )


class ControllerTransitions(NamedTuple):
    """Every transition of a policy graph in a model. A vertex is node · S + state."""

    source: np.ndarray
    observation: np.ndarray
    target: np.ndarray
    weight: np.ndarray

    @classmethod
    def from_graph(cls, action_models: ActionModels, graph: PolicyGraph) -> Self:
        action_count, _, state_count, _ = action_models.transition.shape
        node, flat_index, weight = gather_entries(
            csr_array(action_models.transition.reshape(action_count, -1)), graph.action
        )
        observation, state, next_state = np.unravel_index(
            flat_index, action_models.transition.shape[1:]
        )
        return cls(
            node * state_count + state,
            observation,
            graph.successors[node, observation] * state_count + next_state,
            weight,
        )
