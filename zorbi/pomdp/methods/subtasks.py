"""Solving the subtasks of a partially observable hierarchy, by Hansen's policy iteration.

Each iteration evaluates the controller exactly, and backs it up at a fixed set of beliefs. New
nodes replace the old ones that they dominate, and unreachable nodes are pruned.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from worlds.errors import UserError
from zorbi.pomdp.abstraction import find_representatives
from zorbi.pomdp.beliefs import (
    BeliefFilter,
    compute_horizon,
    find_best_vectors,
    find_distinct_beliefs,
)
from zorbi.pomdp.controller import PolicyGraph
from zorbi.pomdp.deadline import Deadline
from zorbi.pomdp.methods.action_models import ActionModels, ControllerTransitions
from zorbi.pomdp.methods.problem import Problem
from zorbi.pomdp.occupancy import solve_discounted_sum
from zorbi.pomdp.sources.tasks import HierarchyTask
from zorbi.pomdp.sparse import build_one_hot

_MAX_NODES = 400
_MIN_IMPROVEMENT = 1e-7  # of a backup, relative to the value
_MAX_SAMPLED_BELIEFS = 300  # in addition to the corners of the simplex
_SOLVE_TIME_FRACTION = 0.6  # the rest is for compilation and evaluation


class SubtaskSolution(NamedTuple):
    graph: PolicyGraph  # its actions are indices into the task's `ActionModels`
    values: np.ndarray  # (S, nodes)
    cluster_count: int  # the state count after abstraction


def schedule_tasks(problem: Problem) -> Iterator[tuple[HierarchyTask, Deadline]]:
    """Yield each task, bottom-up, with a deadline for an equal part of the remaining time."""
    for task in problem.tasks:
        if task.is_terminal.any():
            raise UserError(
                f"{problem.model.name}: task {task.name!r} has `ends`, but the state is hidden, so "
                "they cannot be detected. Reward its `exit` action in those states instead."
            )
    deadline = problem.deadline.allocate_fraction(_SOLVE_TIME_FRACTION)
    for solved_count, task in enumerate(problem.tasks):
        yield task, deadline.allocate_fraction(1 / (len(problem.tasks) - solved_count))


def sample_beliefs(problem: Problem) -> np.ndarray:
    """Return the start belief, the corners of the simplex, and the most visited beliefs.

    Half of the simulated actions are random, and half are greedy in the fast informed bound.
    """
    model = problem.model
    rng = problem.rng

    def select_actions(batch: np.ndarray, _: np.ndarray) -> np.ndarray:
        random_actions = rng.integers(len(model.actions), size=len(batch))
        return np.where(
            rng.random(len(batch)) < 0.5,
            random_actions,
            (batch @ problem.informed_bound).argmax(axis=1),
        )

    horizon = compute_horizon(model.discount, 0.1, 100)
    batches = BeliefFilter(model).simulate_beliefs(select_actions, 50, horizon, rng)
    visited = np.concatenate(list(batches))
    first_indices, group = find_distinct_beliefs(visited, 1e-4)
    visit_counts = np.bincount(group) + rng.random(len(first_indices))  # ties break at random
    most_frequent = np.argsort(-visit_counts)[:_MAX_SAMPLED_BELIEFS]
    return np.vstack(
        [model.start, np.eye(len(model.states)), visited[first_indices[most_frequent]]]
    )


def solve_subtask(
    action_models: ActionModels, beliefs: np.ndarray, can_exit: bool, deadline: Deadline
) -> SubtaskSolution:
    """Solve a task on its abstract states. If `can_exit`, action 0 and node 0 are the exit."""
    labels = action_models.cluster_states()
    representatives = find_representatives(labels)
    aggregation = build_one_hot(labels, labels.max() + 1).toarray()
    abstract_models = ActionModels(
        action_models.reward[:, representatives],
        action_models.transition[:, :, representatives] @ aggregation,
    )
    iteration = _PolicyIteration(abstract_models, beliefs @ aggregation, int(can_exit))
    max_iteration_seconds = 0.0
    while (
        deadline.remaining_seconds > 2 * max_iteration_seconds
        and len(iteration.graph.action) <= _MAX_NODES
    ):
        start_seconds = deadline.elapsed_seconds
        if not iteration.improve_controller():
            break
        max_iteration_seconds = max(max_iteration_seconds, deadline.elapsed_seconds - start_seconds)
    return SubtaskSolution(iteration.graph, iteration.values[labels], len(representatives))


def _evaluate_graph(action_models: ActionModels, graph: PolicyGraph) -> np.ndarray:
    """Return (S, nodes): the exact value of each node of `graph` in each state."""
    transitions = ControllerTransitions.from_graph(action_models, graph)
    reward = action_models.reward[graph.action]
    transition = csr_array(
        (transitions.weight, (transitions.source, transitions.target)), (reward.size, reward.size)
    )
    return solve_discounted_sum(transition, reward.ravel()).reshape(reward.shape).T


class _PolicyIteration:
    """Point-based policy iteration over policy graphs, starting from the blind policies."""

    def __init__(self, action_models: ActionModels, beliefs: np.ndarray, exit_count: int) -> None:
        self._action_models = action_models
        self._beliefs = beliefs
        self._exit_count = exit_count
        self.graph = PolicyGraph.from_blind_policies(*action_models.transition.shape[:2])
        self.values = _evaluate_graph(action_models, self.graph)

    def improve_controller(self) -> bool:
        """Run one iteration, and return whether any backup improved the value."""
        best_nodes, current_values = self._find_best_nodes(self.values)
        new_nodes, new_values = self._back_up_beliefs(current_values)
        if not len(new_nodes.action):
            return False
        graph = PolicyGraph(*map(np.concatenate, zip(self.graph, new_nodes, strict=True)))
        values = np.hstack([self.values, new_values])
        replacement = np.arange(len(graph.action))
        old_nodes = np.arange(self._exit_count, len(self.graph.action))
        for node in old_nodes:
            if (dominates := (new_values >= values[:, [node]]).all(axis=0)).any():
                replacement[node] = len(self.graph.action) + dominates.argmax()
        # Heuristic that closes loops early: replace each node by the best node at its mean
        # belief, and keep the result only if the value improves.
        greedy_replacement = replacement.copy()
        used_nodes = np.unique(best_nodes)
        mean_beliefs = (build_one_hot(best_nodes, len(replacement)).T @ self._beliefs)[used_nodes]
        greedy_replacement[used_nodes] = (
            self._exit_count + find_best_vectors(mean_beliefs, values[:, self._exit_count :])[0]
        )
        roots = np.unique(self._find_best_nodes(values)[0])
        self.graph = self._redirect_edges(graph, greedy_replacement, roots)
        self.values = _evaluate_graph(self._action_models, self.graph)
        previous_mean = current_values.mean()
        new_mean = self._find_best_nodes(self.values)[1].mean()
        if new_mean <= previous_mean + _MIN_IMPROVEMENT * (1 + abs(previous_mean)):
            self.graph = self._redirect_edges(graph, replacement, roots)
            self.values = _evaluate_graph(self._action_models, self.graph)
        return True

    def _find_best_nodes(self, values: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the best start node at each belief, and its value. The exit node is excluded."""
        node, value = find_best_vectors(self._beliefs, values[:, self._exit_count :])
        return node + self._exit_count, value

    def _back_up_beliefs(self, current_values: np.ndarray) -> tuple[PolicyGraph, np.ndarray]:
        """Return the distinct new nodes that improve on `current_values`, and their values."""
        reward, transition = self._action_models
        beliefs = self._beliefs
        # Each row is an action, followed by its successor for each observation.
        plans = np.zeros((len(beliefs), 1 + transition.shape[1]), int)
        best_values = threshold = current_values + _MIN_IMPROVEMENT * (1 + abs(current_values))
        new_values = np.zeros_like(beliefs)
        observations = np.arange(transition.shape[1])
        for action in range(self._exit_count, len(reward)):
            projections = transition[action] @ self.values  # (O, S, nodes)
            successors = np.column_stack(
                [find_best_vectors(beliefs, projection)[0] for projection in projections]
            )
            values = reward[action] + projections[observations, :, successors].sum(axis=1)
            is_improved = (scores := (values * beliefs).sum(axis=1)) > best_values
            plans[is_improved, 0] = action
            plans[is_improved, 1:] = successors[is_improved]
            new_values[is_improved] = values[is_improved]
            best_values = np.maximum(best_values, scores)
        has_new_plan = best_values > threshold
        plans, first_indices = np.unique(plans[has_new_plan], axis=0, return_index=True)
        return PolicyGraph(plans[:, 0], plans[:, 1:]), new_values[has_new_plan][first_indices].T

    def _redirect_edges(
        self, graph: PolicyGraph, replacement: np.ndarray, roots: np.ndarray
    ) -> PolicyGraph:
        """Redirect each edge to its target's `replacement`, and keep what `roots` can reach."""
        return PolicyGraph(graph.action, replacement[graph.successors]).extract_subgraph(
            np.union1d(np.arange(self._exit_count), roots)
        )
