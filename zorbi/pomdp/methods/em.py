"""Factored controllers, by expectation maximization (Toussaint, Charlin and Poupart).

With rewards scaled into [0, 1], and a horizon t that has prior probability γᵗ(1 − γ), a
controller's value is the likelihood of a reward at the final step. A node has one component per
level. The lowest selects the action. Each component's transition depends on the observation, its
own value, the component below, and the new component above.
"""

import math
from itertools import product

import numpy as np

from zorbi.pomdp.controller import PolicyGraph
from zorbi.pomdp.deadline import Deadline
from zorbi.pomdp.methods.action_models import ActionModels
from zorbi.pomdp.methods.gradients import (
    ControllerEvaluation,
    ControllerParameters,
    normalize_probabilities,
)

_MAX_ITERATIONS = 200
_GREEDY_SOFTENING = 3
_GREEDY_NOISE = 1e-3
# Extra weights in the initial factors.
_SELF_TRANSITION_WEIGHT = 10
_PREFERRED_ACTION_WEIGHT = 100
_SEED_WEIGHT = 1_000
_MIN_PROBABILITY = 1e-30


class FactoredEm:
    """EM over a factored controller, with one factor for the action and one for each level.

    Factors broadcast over the axes (components, observation, next components), lowest first.
    """

    default_restart_count = 150

    def __init__(
        self,
        action_models: ActionModels,
        start: np.ndarray,
        level_sizes: tuple[int, ...],
        is_greedy: bool,
    ) -> None:
        self._action_models = action_models.normalize_rewards()
        self._start = start
        self._is_greedy = is_greedy
        self._level_sizes = level_sizes
        self._node_count = math.prod(level_sizes)
        self._observation_count = action_models.transition.shape[1]
        self._joint_shape = (*level_sizes, self._observation_count, *level_sizes)
        self.node_names = [
            "n" + ".".join(map(str, components[::-1]))
            for components in product(*map(range, level_sizes))
        ]

    def optimize_locally(
        self, seed_graph: PolicyGraph | None, rng: np.random.Generator, deadline: Deadline
    ) -> ControllerParameters:
        """Run EM from random factors, biased to `seed_graph` if given. Return the best iterate."""
        factors = self._initialize_factors(seed_graph, rng)
        best_parameters = self._expand_factors(factors)
        best_value = -np.inf
        for _ in range(_MAX_ITERATIONS):
            parameters = self._expand_factors(factors)
            evaluation = ControllerEvaluation(self._action_models, self._start, parameters)
            if evaluation.value > best_value:
                best_parameters = parameters
                best_value = evaluation.value
            if deadline.remaining_seconds < 0:
                break
            # E-step: an expected count is a probability times the value's derivative by it.
            gradient = evaluation.compute_gradient()
            action_counts = (parameters.action * gradient.action).reshape(*self._level_sizes, -1)
            edge_counts = (parameters.successors * gradient.successors).reshape(self._joint_shape)
            counts = [action_counts, *[edge_counts] * len(self._level_sizes)]
            factors = [
                self._run_m_step(factor, _marginalize_counts(count, factor.shape), axis, rng)
                for axis, factor, count in zip(
                    self._get_distribution_axes(), factors, counts, strict=True
                )
            ]
        return best_parameters

    def _get_distribution_axes(self) -> list[int]:
        """Return the axis along which each factor sums to 1: the action's, then each level's."""
        return [-1, *range(-len(self._level_sizes), 0)]

    def _run_m_step(
        self, factor: np.ndarray, counts: np.ndarray, axis: int, rng: np.random.Generator
    ) -> np.ndarray:
        """Return `factor` re-estimated from the expected `counts`.

        The greedy M-step moves towards the entry to which standard EM would converge if the
        expectations were fixed.
        """
        ratio = counts.clip(min=0) / factor
        if self._is_greedy:
            is_best = ratio == ratio.max(axis=axis, keepdims=True)
            ratio = is_best + _GREEDY_SOFTENING + _GREEDY_NOISE * rng.standard_normal(factor.shape)
        updated = normalize_probabilities(factor * (ratio + _MIN_PROBABILITY), axis)
        return updated.clip(min=_MIN_PROBABILITY)

    def _initialize_factors(
        self, seed_graph: PolicyGraph | None, rng: np.random.Generator
    ) -> list[np.ndarray]:
        level_count = len(self._level_sizes)
        action_count = len(self._action_models.reward)
        index = np.indices(self._joint_shape, sparse=True)
        component = index[:level_count]
        observation = index[level_count]
        next_component = index[level_count + 1 :]
        preferred_action = np.resize(rng.permutation(action_count), self._level_sizes[0])
        if seed_graph:
            preferred_action[: len(seed_graph.action)] = seed_graph.action
        action = (
            1
            + rng.random((len(preferred_action), action_count))
            + (_SEED_WEIGHT if seed_graph else _PREFERRED_ACTION_WEIGHT)
            * np.eye(action_count)[preferred_action]
        )
        factors = [action.reshape(len(preferred_action), *[1] * (level_count - 1), action_count)]
        for level in range(level_count):
            factor_axes = [
                *component[max(level - 1, 0) : level + 1],
                observation,
                *next_component[level : level + 2],
            ]
            weights = 1 + rng.random(
                np.broadcast_shapes(*(axis_index.shape for axis_index in factor_axes))
            )
            if level:
                weights += _SELF_TRANSITION_WEIGHT * (component[level] == next_component[level])
            elif seed_graph:
                weights += _SEED_WEIGHT * (
                    seed_graph.successors[component[0] % len(seed_graph.successors), observation]
                    == next_component[0]
                )
            factors.append(weights)
        return [
            normalize_probabilities(factor, axis)
            for factor, axis in zip(factors, self._get_distribution_axes(), strict=True)
        ]

    def _expand_factors(self, factors: list[np.ndarray]) -> ControllerParameters:
        """Return the flat controller that is the product of `factors`."""
        action, *transition_factors = factors
        action = np.broadcast_to(action, (*self._level_sizes, action.shape[-1])).reshape(
            self._node_count, -1
        )
        successors = np.broadcast_to(math.prod(transition_factors), self._joint_shape).reshape(
            self._node_count, self._observation_count, -1
        )
        zeros = np.zeros((self._node_count, self._node_count))
        return ControllerParameters(action, successors, zeros, zeros)


def _marginalize_counts(counts: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    return counts.sum(tuple(axis for axis, size in enumerate(shape) if size == 1), keepdims=True)
