"""Charlin, Poupart and Shioda's non-convex program, for hierarchical and recursive controllers.

Its equality constraints are solved at each step, which leaves the controller's probabilities as the
only variables. They are softmaxes of bounded logits, optimized by SciPy's L-BFGS-B.
"""

from typing import Self

import numpy as np
from scipy.optimize import Bounds, minimize

from zorbi.pomdp.controller import PolicyGraph
from zorbi.pomdp.deadline import Deadline
from zorbi.pomdp.methods.action_models import ActionModels
from zorbi.pomdp.methods.gradients import (
    ControllerEvaluation,
    ControllerParameters,
    normalize_probabilities,
)

_MAX_ITERATIONS = 100
_PREFERRED_ACTION_WEIGHT = 100
_INITIAL_LOGIT_STD = 1.5
_MAX_LOGIT = 20


class NonlinearProgram:
    """The program for one controller structure."""

    default_restart_count = 500

    def __init__(
        self,
        action_models: ActionModels,
        start: np.ndarray,
        node_names: list[str],
        is_action_node: np.ndarray,
        edge_mask: np.ndarray,
        call_mask: np.ndarray,
    ) -> None:
        """`is_action_node` is (N,) bool. The other nodes are call nodes, except for the exit.

        `edge_mask` and `call_mask` are (N, N) bool: the permitted successors and children.
        """
        self._action_models = action_models.normalize_rewards()
        self._start = start
        self.node_names = node_names
        self._is_action_node = is_action_node
        action_count, observation_count = action_models.transition.shape[:2]
        successors = np.repeat(
            (edge_mask & is_action_node[:, None])[:, None], observation_count, axis=1
        )
        self._variable_masks = ControllerParameters(
            np.outer(is_action_node, np.ones(action_count, bool)),
            successors,
            call_mask,
            edge_mask & ~is_action_node[:, None],
        )
        self._variable_offsets = np.cumsum([mask.sum() for mask in self._variable_masks])
        self.variable_count = int(self._variable_offsets[-1])

    @classmethod
    def build_hierarchical(
        cls, action_models: ActionModels, start: np.ndarray, level_sizes: tuple[int, ...]
    ) -> Self:
        """The lowest level acts, and each other level calls the one below. The top never exits."""
        levels = range(len(level_sizes) - 1, -1, -1)
        node_names = [
            f"level{level}/{node}" for level in levels for node in range(level_sizes[level])
        ]
        level = np.append(np.repeat(levels, level_sizes[::-1]), -2)
        can_exit = level[:, None] < len(level_sizes) - 1
        edge_mask = (level[:, None] == level) | can_exit & (level < 0)
        edge_mask[-1] = False
        return cls(
            action_models,
            start,
            [*node_names, "exit"],
            level == 0,
            edge_mask,
            level[:, None] - 1 == level,
        )

    @classmethod
    def build_recursive(
        cls, action_models: ActionModels, start: np.ndarray, level_sizes: tuple[int, ...]
    ) -> Self:
        """Any node may follow any other. `level_sizes` counts the action and the call nodes.

        A call enters only later nodes, so it always reaches an action: constraint (7).
        """
        action_node_count, call_node_count = level_sizes
        node_names = [
            "root",
            *(f"call{index}" for index in range(call_node_count)),
            *(f"act{index}" for index in range(action_node_count)),
            "exit",
        ]
        node = np.arange(len(node_names))
        is_exit = node == node[-1]
        is_call = node <= call_node_count
        edge_mask = ((node[:, None] > 0) == (node > 0)) & ~is_exit[:, None]
        call_mask = is_call[:, None] & (node > node[:, None]) & ~is_exit
        return cls(action_models, start, node_names, ~is_call & ~is_exit, edge_mask, call_mask)

    def optimize_locally(
        self, seed_graph: PolicyGraph | None, rng: np.random.Generator, deadline: Deadline
    ) -> ControllerParameters:
        """Return the local optimum from random logits, biased to `seed_graph` if given."""

        def check_deadline(_: np.ndarray) -> None:
            if deadline.remaining_seconds < 0:
                raise StopIteration

        initial_logits = np.log(
            self._pack_variables(self._build_initial_weights(seed_graph, rng)) + 1e-6
        )
        result = minimize(
            self._compute_loss,
            initial_logits + _INITIAL_LOGIT_STD * rng.standard_normal(self.variable_count),
            jac=True,
            method="L-BFGS-B",
            bounds=Bounds(-_MAX_LOGIT, _MAX_LOGIT),
            options={"maxiter": _MAX_ITERATIONS},
            callback=check_deadline,
        )
        return self.decode_logits(result.x)

    def _build_initial_weights(
        self, seed_graph: PolicyGraph | None, rng: np.random.Generator
    ) -> ControllerParameters:
        """Return uniform weights, except for one preferred action per node and the seed's edges."""
        weights = ControllerParameters(*(np.ones(mask.shape) for mask in self._variable_masks))
        action_nodes = np.flatnonzero(self._is_action_node)
        action_count = weights.action.shape[1]
        preferred_actions = np.resize(rng.permutation(action_count), len(action_nodes))
        weights.action[action_nodes, preferred_actions] = _PREFERRED_ACTION_WEIGHT
        if seed_graph:
            seeded_nodes = action_nodes[: len(seed_graph.action)]
            identity = np.eye(len(self.node_names))
            weights.action[seeded_nodes] = np.eye(action_count)[seed_graph.action]
            weights.successors[seeded_nodes] = identity[seeded_nodes[seed_graph.successors]]
            weights.call[self._variable_masks.call[:, seeded_nodes[0]]] = identity[seeded_nodes[0]]
        return weights

    def _compute_loss(self, logits: np.ndarray) -> tuple[float, np.ndarray]:
        """Return −log(value) and its gradient. The log keeps it steep when rewards are sparse."""
        parameters = self.decode_logits(logits)
        evaluation = ControllerEvaluation(self._action_models, self._start, parameters)
        logit_gradients = (
            table * (gradient - (gradient * table).sum(axis=-1, keepdims=True))
            for gradient, table in zip(evaluation.compute_gradient(), parameters, strict=True)
        )
        value = max(evaluation.value, 0) + 1e-12
        return -np.log(value), -self._pack_variables(ControllerParameters(*logit_gradients)) / value

    def _pack_variables(self, parameters: ControllerParameters) -> np.ndarray:
        return np.concatenate(
            [table[mask] for table, mask in zip(parameters, self._variable_masks, strict=True)]
        )

    def decode_logits(self, logits: np.ndarray) -> ControllerParameters:
        """Return the controller whose free parameters are the softmax of `logits`."""
        weights = ControllerParameters(*(np.zeros(mask.shape) for mask in self._variable_masks))
        segments = np.split(np.exp(logits), self._variable_offsets[:-1])
        for table, mask, segment in zip(weights, self._variable_masks, segments, strict=True):
            table[mask] = segment
        return ControllerParameters(*map(normalize_probabilities, weights))
