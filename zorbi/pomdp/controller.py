"""Finite-state controllers: flat, hierarchical and recursive.

There are four node types. Only ACT takes a time step.

- ACT samples an action, and follows the edge of the resulting observation.
- CALL enters a child node. When the child exits, it follows the edge of the latest observation.
- EXIT returns to the most recent caller.
- BRANCH follows the edge of the latest observation.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components

from worlds.errors import UserError
from zorbi.pomdp.abstraction import find_representatives, refine_partition
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import Model
from zorbi.pomdp.sparse import EntryBudget, build_one_hot, count_row_entries, find_reachable

ACT, CALL, EXIT, BRANCH = range(4)
MAX_EDGE_ROWS = 2**24  # nodes × (observations + 1)
_MAX_INSTANT_EDGES = 2**25
_MAX_INSTANT_TRANSITIONS = 200  # consecutive, with no action between them


@dataclass(frozen=True, eq=False, repr=False)
class Controller:
    """A stochastic finite-state controller of N nodes. It starts in node 0."""

    nodes: tuple[str, ...]
    actions: tuple[str, ...]
    observations: tuple[str, ...]
    action_probabilities: csr_array  # (N, A): Pr(a|n), empty except for ACT nodes
    call_probabilities: csr_array  # (N, N): Pr(n′|n), empty except for CALL nodes
    # (N·(O+1), N): Pr(n′|n,o). A node's last row is its default edge, used for its empty rows.
    edge_probabilities: csr_array

    def __len__(self) -> int:
        return len(self.nodes)

    def __repr__(self) -> str:
        return f"a {self.shape} controller of {len(self):,} node{'s' * (len(self) != 1)}"

    @cached_property
    def node_types(self) -> np.ndarray:
        """(N,): ACT, CALL, EXIT or BRANCH."""
        conditions = [
            count_row_entries(self.action_probabilities) > 0,
            count_row_entries(self.call_probabilities) > 0,
            count_row_entries(self.adjacency) > 0,
        ]
        return np.select(conditions, [ACT, CALL, BRANCH], EXIT)

    @cached_property
    def adjacency(self) -> csr_array:
        """(N, N): nonzero where a node has an edge to another, for any observation."""
        row_offsets = self.edge_probabilities.indptr[:: len(self.observations) + 1]
        adjacency = csr_array(
            (self.edge_probabilities.data, self.edge_probabilities.indices, row_offsets),
            self.call_probabilities.shape,
            copy=True,
        )
        adjacency.sum_duplicates()
        return adjacency

    @cached_property
    def shape(self) -> str:
        """`flat`, `hierarchical`, or `recursive` if a call can be re-entered before it returns."""
        callers, children = self.call_probabilities.nonzero()
        if not len(callers):
            return "flat"
        _, component = connected_components(
            self.adjacency + self.call_probabilities, connection="strong"
        )
        return "recursive" if (component[callers] == component[children]).any() else "hierarchical"

    def find_edge_rows(self, node: np.ndarray, observation: np.ndarray) -> np.ndarray:
        """Return the row of `edge_probabilities` for each `node` and `observation`.

        Observation index O means that there has been no observation yet.
        """
        first_row = node * (len(self.observations) + 1)
        indptr = self.edge_probabilities.indptr
        row = first_row + observation
        return np.where(indptr[row + 1] > indptr[row], row, first_row + len(self.observations))

    def validate_model(self, model: Model) -> None:
        """Raise UserError unless `model` has this controller's actions and observations."""
        if (self.actions, self.observations) != (model.actions, model.observations):
            raise UserError(
                f"{model.name}: the controller and the model differ in actions or observations."
            )

    def validate_control_flow(self, source: str) -> None:
        """Raise UserError if the controller can exit with no caller, or loop without acting."""
        is_reachable = find_reachable(self.adjacency, np.array([0]))
        for node in np.flatnonzero(is_reachable & (self.node_types == EXIT)):
            raise UserError(
                f"{source}: node {self.nodes[node]!r} can exit with no caller to return to. "
                "Start with a node that calls the rest."
            )
        budget = EntryBudget(_MAX_INSTANT_EDGES, "instantaneous edges", source)
        for node in self._find_livelocked_nodes(budget):
            raise UserError(
                f"{source}: from node {self.nodes[node]!r} the controller can loop, or traverse "
                f"over {_MAX_INSTANT_TRANSITIONS} nodes, without acting."
            )

    def _find_livelocked_nodes(self, budget: EntryBudget) -> np.ndarray:
        """Return the nodes that, after some observation, may neither act nor exit.

        The observation is fixed until the next action, so this is a grammar's nullable analysis.
        """
        is_instant = (self.node_types == CALL) | (self.node_types == BRANCH)
        instant_nodes = np.flatnonzero(is_instant)
        rows_per_node = len(self.observations) + 1
        node = np.repeat(instant_nodes, rows_per_node)
        observation = np.tile(np.arange(rows_per_node), len(instant_nodes))
        can_exit = np.repeat(self.node_types == EXIT, rows_per_node)
        can_livelock = np.repeat(is_instant, rows_per_node)
        pending = np.arange(len(node))
        for _ in range(_MAX_INSTANT_TRANSITIONS):
            pending_node = node[pending]
            last_observation = observation[pending]
            tables = (
                (self.call_probabilities, pending_node),
                (self.edge_probabilities, self.find_edge_rows(pending_node, last_observation)),
            )
            edges = [budget.gather_entries(*table) for table in tables]
            (child_exits, next_exits), (child_livelocks, next_livelocks) = (
                [
                    np.bincount(
                        row, flag[target * rows_per_node + last_observation[row]], len(pending_node)
                    )
                    > 0
                    for row, target, _ in edges
                ]
                for flag in (can_exit, can_livelock)
            )
            follows_edge = child_exits | (self.node_types[pending_node] == BRANCH)
            is_livelocked = child_livelocks | follows_edge & next_livelocks
            pending_rows = pending_node * rows_per_node + last_observation
            can_exit[pending_rows] = follows_edge & next_exits
            can_livelock[pending_rows] = is_livelocked
            pending = pending[is_livelocked]
            if is_livelocked.all():
                break
        return node[pending]

    def drop_unreachable_nodes(self) -> Self:
        """Return the controller without the nodes that are unreachable from node 0."""
        kept_indices = np.flatnonzero(
            find_reachable(self.adjacency + self.call_probabilities, np.array([0]))
        )
        rows_per_node = len(self.observations) + 1
        rows = (kept_indices[:, None] * rows_per_node + np.arange(rows_per_node)).ravel()
        tables = (
            self.action_probabilities[kept_indices],
            self.call_probabilities[kept_indices][:, kept_indices],
            self.edge_probabilities[rows][:, kept_indices],
        )
        return type(self)(
            tuple(self.nodes[node] for node in kept_indices),
            self.actions,
            self.observations,
            *tables,
        )


class PolicyGraph(NamedTuple):
    """A deterministic flat controller: the solvers' working form. It starts in node 0."""

    action: np.ndarray  # (N,) int
    successors: np.ndarray  # (N, O) int

    @classmethod
    def from_blind_policies(cls, action_count: int, observation_count: int) -> Self:
        """Return one node per action, which repeats that action after every observation."""
        actions = np.arange(action_count)
        return cls(actions, np.repeat(actions[:, None], observation_count, axis=1))

    def build_controller(self, model: Model) -> Controller:
        node_count = len(self.action)
        # The median is the majority successor, if there is one.
        default_successor = np.sort(self.successors)[:, self.successors.shape[1] // 2]
        rows = np.column_stack(
            [
                np.where(self.successors == default_successor[:, None], -1, self.successors),
                default_successor,
            ]
        )
        edges = build_one_hot(rows.ravel(), node_count)
        tables = (
            build_one_hot(self.action, len(model.actions)),
            csr_array((node_count, node_count)),
            edges,
        )
        nodes = tuple(f"n{node}" for node in range(node_count))
        return Controller(nodes, model.actions, model.observations, *tables)

    def extract_subgraph(self, roots: np.ndarray) -> PolicyGraph:
        """Return the subgraph reachable from `roots`, renumbered with `roots` first."""
        node_count, observation_count = self.successors.shape
        row_offsets = np.arange(node_count + 1) * observation_count
        edges = csr_array(
            (np.ones(node_count * observation_count), self.successors.flatten(), row_offsets),
            (node_count, node_count),
        )
        kept_indices = np.append(
            roots, np.setdiff1d(np.flatnonzero(find_reachable(edges, roots)), roots)
        )
        new_index = np.zeros(node_count, int)
        new_index[kept_indices] = np.arange(len(kept_indices))
        return PolicyGraph(self.action[kept_indices], new_index[self.successors[kept_indices]])

    def merge_equivalent_nodes(self) -> PolicyGraph:
        """Return the minimal graph: merge the nodes that no observation sequence distinguishes."""
        labels = refine_partition(
            self.action[None],
            lambda weight, rng: weight[self.successors] @ rng.random(self.successors.shape[1]),
        )
        kept_indices = find_representatives(labels)
        merged = PolicyGraph(self.action[kept_indices], labels[self.successors[kept_indices]])
        return merged.extract_subgraph(labels[:1])


class ControllerBuilder:
    """Collects a controller's nodes and edges, in any order."""

    def __init__(
        self, actions: tuple[str, ...], observations: tuple[str, ...], source: str
    ) -> None:
        self._actions = actions
        self._observations = observations
        self._source = source
        self._node_indices: dict[str, int] = {}
        self._action_entries: list[tuple[int, int, float]] = []
        self._call_entries: list[tuple[int, int, float]] = []
        self._edge_entries: list[tuple[int, int, float]] = []

    def add_node(self, name: str) -> int:
        """Return the index of node `name`, adding it if it is new. The first is the start node."""
        return self._node_indices.setdefault(name, len(self._node_indices))

    def add_action(self, node: str, action: int, probability: float = 1) -> None:
        self._action_entries.append((self.add_node(node), action, probability))

    def add_call(self, node: str, child: str, probability: float = 1) -> None:
        self._call_entries.append((self.add_node(node), self.add_node(child), probability))

    def add_edge(
        self, node: str, observation: int | None, successor: str, probability: float = 1
    ) -> None:
        """Add an edge. With `observation` None it is the default edge, for all the others."""
        default_row = len(self._observations)
        row_offset = default_row if observation is None else observation
        row = self.add_node(node) * (default_row + 1) + row_offset
        self._edge_entries.append((row, self.add_node(successor), probability))

    def build_controller(self) -> Controller:
        node_count = len(self._node_indices)
        row_count = node_count * (len(self._observations) + 1)
        validate_size(row_count, MAX_EDGE_ROWS, "nodes × observations", self._source)
        tables = (
            _build_csr_matrix(self._action_entries, (node_count, len(self._actions))),
            _build_csr_matrix(self._call_entries, (node_count, node_count)),
            _build_csr_matrix(self._edge_entries, (row_count, node_count)),
        )
        return Controller(tuple(self._node_indices), self._actions, self._observations, *tables)


def _build_csr_matrix(triplets: list[tuple[int, int, float]], shape: tuple[int, int]) -> csr_array:
    """Return the matrix of (row, column, probability) `triplets`, summing duplicates."""
    row, column, probability = np.array(triplets, float).reshape(-1, 3).T
    table = csr_array((probability, (row.astype(int), column.astype(int))), shape)
    table.eliminate_zeros()
    return table
