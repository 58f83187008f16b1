"""Exact policy evaluation of a controller.

The product of a controller and a model is a Markov chain, whose vertices are pairs of a node and an
augmented state (see `model.Outcomes`). A call is one transition of the chain, to the vertices at
which the caller resumes. Those depend on the calls inside the child, so they are a least fixed
point: reached in one iteration per level, or in the limit if there is recursion.
"""

from copy import copy
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components
from threadpoolctl import threadpool_limits

from worlds.errors import UserError
from zorbi.pomdp.controller import ACT, BRANCH, CALL, EXIT, Controller
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import Model
from zorbi.pomdp.occupancy import solve_absorption, solve_discounted_sum
from zorbi.pomdp.sparse import EntryBudget, SparseEntries, build_one_hot, gather_entries

MAX_PAIRS = 2**29  # of a node and an augmented state, reachable or not
MAX_EDGES = 2**25
_MAX_ITERATIONS = 5_000
_MAX_EFFECTIVE_DISCOUNT = 1 - 2**-46  # keeps the system nonsingular if an episode never ends
_MAX_EXPECTED_STEPS = 1e9  # beyond this, an episode counts as non-terminating


def evaluate(model: Model, controller: Controller) -> float:
    """Return the expected discounted return of `controller` from the model's start belief."""
    with threadpool_limits(1):
        return ProductChain(model, controller).compute_value()


class _ChainEdges(NamedTuple):
    """Weighted edges between keys. A key encodes a node and an augmented state or afterstate.

    An afterstate is an action and its next state, before the observation is sampled.
    """

    source: np.ndarray
    target: np.ndarray
    weight: np.ndarray


class ProductChain:
    """The Markov chain of a controller in a model, restricted to its reachable vertices."""

    def __init__(self, model: Model, controller: Controller) -> None:
        model.validate_discount()
        controller.validate_model(model)
        self._model = model
        self._controller = controller
        # If transitions and observations both branch widely, an afterstate vertex between them
        # saves edges.
        self._has_afterstates = model.outcomes.probabilities.nnz > 3 * (
            model.transition.nnz + model.sensor.nnz
        )
        self._augmented_state_count = len(model.outcomes.state)
        self._keys_per_node = (
            self._augmented_state_count + self._has_afterstates * model.sensor.shape[0]
        )
        self._budget = EntryBudget(
            MAX_EDGES, "transitions in the controller's Markov chain", model.name
        )
        pair_count = len(controller) * self._keys_per_node
        validate_size(pair_count, MAX_PAIRS, "nodes × augmented states", model.name)
        # Vertex index + 1, or 0 if unvisited. Untouched pages use no memory.
        self._vertex_by_key = np.zeros(pair_count, np.int32)
        start_states = np.flatnonzero(model.start)
        start_keys = self._encode_keys(
            np.zeros(len(start_states), int), model.initial_augmented_states[start_states]
        )
        keys, transitions, calls = self._explore_reachable(start_keys)
        self.node, self._augmented_state = np.divmod(keys, self._keys_per_node)
        self._action_vertices = np.flatnonzero(
            (controller.node_types[self.node] == ACT)
            & (self._augmented_state < self._augmented_state_count)
        )
        self.start = np.bincount(
            self._vertex_by_key[start_keys] - 1, model.start[start_states], len(keys)
        )
        self.transition = self._build_matrix(transitions)
        call_matrix = self._build_matrix(calls)
        if call_matrix.nnz:
            self.transition += self._solve_call_returns(call_matrix) + call_matrix
        row, action, probability = gather_entries(
            controller.action_probabilities, self.node[self._action_vertices]
        )
        weighted_reward = (
            probability * model.reward[action, self._augmented_state[self._action_vertices[row]]]
        )
        self.reward = np.bincount(self._action_vertices[row], weighted_reward, len(keys))

    def compute_value(self) -> float:
        """Return the expected discounted return from the start belief."""
        if self._model.discount == 1:
            rewarded_step_count = self.start @ solve_discounted_sum(
                self.transition, (self.reward != 0).astype(float)
            )
            if not 0 <= rewarded_step_count < _MAX_EXPECTED_STEPS:
                raise UserError(
                    f"{self._model.name}: under this controller an episode may never end, so it "
                    "has no undiscounted value. Pass a discount, such as --discount 0.99."
                )
        return float(self.start @ solve_discounted_sum(self.transition, self.reward))

    def compute_occupancy(self) -> np.ndarray:
        """Return (N, S): the discounted occupancy of each ACT node in each state."""
        occupancy = np.zeros((len(self._controller), len(self._model.states)))
        vertex_occupancy = solve_discounted_sum(csr_array(self.transition.T), self.start)
        vertices = self._action_vertices
        nodes, states = self.node[vertices], self._augmented_state[vertices]
        occupancy[nodes, states] = vertex_occupancy[vertices].clip(min=0)
        return occupancy

    def _explore_reachable(
        self, keys: np.ndarray
    ) -> tuple[np.ndarray, list[_ChainEdges], list[_ChainEdges]]:
        """Search breadth-first from `keys`. Return the keys visited, transitions and call edges."""
        controller = self._controller
        visited_keys = []
        transitions = []
        calls = []
        vertex_count = 0
        _, subcontroller = connected_components(controller.adjacency, directed=False)
        callers = csr_array(
            (controller.call_probabilities @ build_one_hot(subcontroller, len(controller))).T
        )
        while len(keys := np.unique(keys[self._vertex_by_key[keys] == 0])):
            self._vertex_by_key[keys] = vertex_count + 1 + np.arange(len(keys))
            vertex_count += len(keys)
            visited_keys.append(keys)
            is_afterstate = keys % self._keys_per_node >= self._augmented_state_count
            afterstates = keys[is_afterstate]
            keys = keys[~is_afterstate]
            node_type = controller.node_types[keys // self._keys_per_node]
            transitions += [
                self._build_action_edges(keys[node_type == ACT]),
                self._build_afterstate_edges(afterstates),
            ]
            frontier = [transitions[-2].target, transitions[-1].target]
            if (node_type != ACT).any():
                transitions.append(self._build_successor_edges(keys[node_type == BRANCH]))
                calls.append(self._build_call_edges(keys[node_type == CALL]))
                node, augmented_state = np.divmod(keys[node_type == EXIT], self._keys_per_node)
                row, caller, _ = self._budget.gather_entries(callers, subcontroller[node])
                resumed = self._build_successor_edges(
                    caller * self._keys_per_node + augmented_state[row]
                )
                frontier += [transitions[-1].target, calls[-1].target, resumed.target]
            keys = np.concatenate(frontier)
        return np.concatenate(visited_keys), transitions, calls

    def _build_action_edges(self, keys: np.ndarray) -> _ChainEdges:
        model = self._model
        node, state = np.divmod(keys, self._keys_per_node)
        key_index, action, probability = self._budget.gather_entries(
            self._controller.action_probabilities, node
        )
        weight = min(model.discount, _MAX_EFFECTIVE_DISCOUNT) * probability
        action_offset = action * len(model.states)
        if not self._has_afterstates:
            return self._build_observation_edges(
                keys[key_index],
                model.outcomes.probabilities,
                action_offset + state[key_index],
                weight,
            )
        row, next_state, probability = self._budget.gather_entries(
            model.transition, action_offset + state[key_index]
        )
        afterstate = (
            node[key_index[row]] * self._keys_per_node
            + self._augmented_state_count
            + action_offset[row]
            + next_state
        )
        return _ChainEdges(keys[key_index[row]], afterstate, weight[row] * probability)

    def _build_afterstate_edges(self, keys: np.ndarray) -> _ChainEdges:
        rows = keys % self._keys_per_node - self._augmented_state_count
        return self._build_observation_edges(
            keys, self._model.outcomes.sensor_probabilities, rows, np.ones(len(keys))
        )

    def _build_observation_edges(
        self, keys: np.ndarray, table: csr_array, rows: np.ndarray, weight: np.ndarray
    ) -> _ChainEdges:
        """Expand each key over the augmented states in its row of `table`, then over its edges."""
        row, augmented_state, probability = self._budget.gather_entries(table, rows)
        edge_row, target, edge_probability = self._follow_edges(
            keys[row] // self._keys_per_node, augmented_state
        )
        return _ChainEdges(
            keys[row[edge_row]], target, (weight[row] * probability)[edge_row] * edge_probability
        )

    def _build_successor_edges(self, keys: np.ndarray) -> _ChainEdges:
        edge_row, target, probability = self._follow_edges(*np.divmod(keys, self._keys_per_node))
        return _ChainEdges(keys[edge_row], target, probability)

    def _build_call_edges(self, keys: np.ndarray) -> _ChainEdges:
        node, augmented_state = np.divmod(keys, self._keys_per_node)
        row, child, probability = self._budget.gather_entries(
            self._controller.call_probabilities, node
        )
        return _ChainEdges(keys[row], self._encode_keys(child, augmented_state[row]), probability)

    def _follow_edges(self, node: np.ndarray, augmented_state: np.ndarray) -> SparseEntries:
        """Return the keys that the edges of each `node` lead to in its `augmented_state`."""
        rows = self._controller.find_edge_rows(
            node, self._model.outcomes.observation[augmented_state]
        )
        row, successor, probability = self._budget.gather_entries(
            self._controller.edge_probabilities, rows
        )
        return SparseEntries(row, self._encode_keys(successor, augmented_state[row]), probability)

    def _encode_keys(self, node: np.ndarray, augmented_state: np.ndarray) -> np.ndarray:
        """Return vertex keys. An ACT node ignores the last observation, so its key omits it."""
        is_action_node = self._controller.node_types[node] == ACT
        return node * self._keys_per_node + np.where(
            is_action_node, self._model.outcomes.state[augmented_state], augmented_state
        )

    def _build_matrix(self, edges: list[_ChainEdges]) -> csr_array:
        shape = len(self.node), len(self.node)
        if not edges:
            return csr_array(shape)
        source, target, weight = map(np.concatenate, zip(*edges, strict=True))
        return csr_array(
            (weight, (self._vertex_by_key[source] - 1, self._vertex_by_key[target] - 1)), shape
        )

    def _solve_call_returns(self, call_matrix: csr_array) -> csr_array:
        """Return (vertices, vertices): the discounted probability that a call resumes at each."""
        is_exit = self._controller.node_types[self.node] == EXIT
        exits = build_one_hot(np.where(is_exit, self._augmented_state, -1), self._keys_per_node)
        returns = csr_array(call_matrix.shape)
        budget = self._budget
        for _ in range(_MAX_ITERATIONS):
            exit_probabilities = (
                call_matrix @ solve_absorption(self.transition + returns, exits)
            ).tocoo()
            # Each iteration replaces the previous one's edges, so the budget is reset.
            self._budget = copy(budget)
            edge_row, target, probability = self._follow_edges(
                self.node[exit_probabilities.row].astype(int), exit_probabilities.col
            )
            coordinates = exit_probabilities.row[edge_row], self._vertex_by_key[target] - 1
            previous = returns
            returns = csr_array(
                (exit_probabilities.data[edge_row] * probability, coordinates), call_matrix.shape
            )
            if abs(returns - previous).max() < 1e-14:
                return returns
        raise UserError(
            f"{self._model.name}: the controller's recursion has not converged in "
            f"{_MAX_ITERATIONS:,} iterations. Pass a lower --discount."
        )
