"""Compiling alpha vectors into a controller.

Each vector becomes a node, with edges to the best vectors at the successors of its mean belief.
This gives a small controller whose value often exceeds the vectors' lower bound. It can also be
lower, when one node serves dissimilar beliefs. The conditional plan that produced the start's
vector then attains the bound exactly.
"""

from collections.abc import Iterable
from contextlib import suppress
from typing import NamedTuple

import numpy as np

from zorbi.pomdp.controller import PolicyGraph
from zorbi.pomdp.deadline import Deadline
from zorbi.pomdp.evaluation import ProductChain
from zorbi.pomdp.limits import SizeLimitError
from zorbi.pomdp.methods.lower_bound import LowerBound
from zorbi.pomdp.methods.problem import Problem
from zorbi.pomdp.sparse import build_one_hot

_MAX_EDGE_UPDATES = 4
_MAX_NODES = 10_000


class CompiledController(NamedTuple):
    value: float
    graph: PolicyGraph


class ControllerCompiler:
    """Holds the best controller found, and estimates the time of the next compilation."""

    def __init__(
        self, problem: Problem, deadline: Deadline, lower_bound: LowerBound, max_nodes: int | None
    ) -> None:
        self._problem = problem
        self._model = problem.model
        self._deadline = deadline
        self._max_nodes = max_nodes or _MAX_NODES
        self._seconds_per_node = 0.0
        self._node_capacity = _MAX_NODES  # reduced if a chain exceeds its size limit
        row_action = np.arange(self._model.sensor.shape[0]) // len(self._model.states)
        observation_mass = (
            build_one_hot(row_action, len(self._model.actions)).T @ self._model.sensor
        )
        self._is_observation_possible = observation_mass.astype(bool).toarray()  # (A, O)
        (start_vector,), (value,) = lower_bound.find_best_vectors(self._model.start[None])
        self.incumbent = CompiledController(float(value), lower_bound.extract_plan(start_vector))

    def estimate_seconds(self, vector_count: int) -> float:
        return (_MAX_EDGE_UPDATES + 1) * self._seconds_per_node * vector_count

    def compile_vectors(self, lower_bound: LowerBound, samples: Iterable[np.ndarray]) -> None:
        """Compile the vectors into a controller, and update the incumbent if it is better.

        Edges are first chosen at the mean of the `samples` at which each vector is best, and then
        repeatedly at each node's discounted occupancy.
        """
        start_vector = lower_bound.find_best_vectors(self._model.start[None])[0]
        lower_bound = lower_bound.select_vectors(
            np.append(start_vector, np.delete(np.arange(len(lower_bound)), start_vector))
        )
        belief_mass = lower_bound.vectors.witness_beliefs.copy()
        previous_value = -np.inf
        update_count = 0
        for batch in samples:
            belief_mass += (
                build_one_hot(lower_bound.find_best_vectors(batch)[0], len(lower_bound)).T @ batch
            )
        node_capacity = min(len(lower_bound), self._node_capacity)
        while update_count < _MAX_EDGE_UPDATES and self._has_time_for(node_capacity):
            if node_capacity < len(lower_bound):
                kept_indices = np.append(
                    0, 1 + np.argsort(-belief_mass.sum(axis=1)[1:])[: node_capacity - 1]
                )
                lower_bound = lower_bound.select_vectors(kept_indices)
                belief_mass = belief_mass[kept_indices]
            beliefs = belief_mass / belief_mass.sum(axis=1, keepdims=True)
            start_seconds = self._deadline.elapsed_seconds
            graph = lower_bound.build_policy_graph(beliefs)
            try:
                chain = ProductChain(self._model, graph.build_controller(self._model))
            except SizeLimitError:
                node_capacity = self._node_capacity = node_capacity // 2
                continue
            value = self._update_incumbent(graph, chain)
            belief_mass = chain.compute_occupancy() + 1e-9 * beliefs
            self._seconds_per_node = (
                self._deadline.elapsed_seconds - start_seconds
            ) / node_capacity
            if (used_count := len(np.unique(chain.node))) > self._max_nodes:
                node_capacity = max(self._max_nodes, used_count * 2 // 3)
            elif abs(value - previous_value) < self._problem.tolerance / 10:
                return
            else:
                previous_value = value
                update_count += 1

    def compile_start_plan(self, lower_bound: LowerBound) -> None:
        """Fall back on the start belief's conditional plan, if it is better and small enough."""
        (start_vector,), (bound_value,) = lower_bound.find_best_vectors(self._model.start[None])
        if bound_value - self.incumbent.value > self._problem.tolerance / 2:
            graph = lower_bound.extract_plan(start_vector)
            if len(graph.action) <= _MAX_NODES and self._has_time_for(len(graph.action) // 4 + 1):
                with suppress(SizeLimitError):
                    self._update_incumbent(
                        graph, ProductChain(self._model, graph.build_controller(self._model))
                    )

    def _has_time_for(self, node_count: int) -> bool:
        return (
            node_count > 0
            and self._deadline.remaining_seconds > self._seconds_per_node * node_count
        )

    def _update_incumbent(self, graph: PolicyGraph, chain: ProductChain) -> float:
        """Return the value of `graph`. If it is the best, store it without unused parts."""
        value = chain.compute_value()
        used_nodes = np.unique(chain.node)
        if value > self.incumbent.value:
            successors = np.where(np.isin(graph.successors, used_nodes), graph.successors, 0)
            is_possible = self._is_observation_possible[graph.action]
            default_successor = np.take_along_axis(
                successors, is_possible.argmax(axis=1)[:, None], axis=1
            )
            minimized = PolicyGraph(
                graph.action, np.where(is_possible, successors, default_successor)
            ).merge_equivalent_nodes()
            if len(minimized.action) <= self._max_nodes:
                self.incumbent = CompiledController(value, minimized)
        return value
