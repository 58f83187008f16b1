"""Compiling a policy over beliefs into a controller, which can be saved and evaluated exactly.

The nodes are the beliefs that simulated trajectories visit most. Each observation leads to the node
whose belief has the largest Bhattacharyya coefficient with the posterior.
"""

from collections.abc import Callable

import numpy as np

from zorbi.pomdp.beliefs import (
    BeliefFilter,
    compute_horizon,
    find_best_vectors,
    find_distinct_beliefs,
)
from zorbi.pomdp.controller import PolicyGraph

_MAX_NODES = 2_000
_MAX_EDGES = 2**22
_MAX_OUTCOMES = 2**26  # nodes × the outcomes of an action: the size of the chain, at worst
_MAX_SAMPLE_ENTRIES = 2**24  # beliefs × states
_MAX_TRAJECTORIES = 200
_MAX_STEPS = 300
# Tried in order, until few enough beliefs are distinct.
_RESOLUTIONS = (1e-6, 0.01, 0.03, 0.1, 0.2, 0.4)


def build_belief_graph(
    belief_filter: BeliefFilter,
    policy: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> PolicyGraph:
    """Return a policy graph that approximates `policy`, a map from beliefs to actions."""
    node_beliefs = np.vstack(
        [
            belief_filter.model.start,
            _sample_frequent_beliefs(belief_filter, policy, rng),
            _build_reset_beliefs(belief_filter),
        ]
    )
    action = policy(node_beliefs)
    sqrt_beliefs = np.sqrt(node_beliefs.T)
    reset_nodes = (
        len(node_beliefs) - len(belief_filter.supports) + np.arange(len(belief_filter.supports))
    )
    successors = np.tile(reset_nodes, (len(node_beliefs), 1))
    for observation, rows, states, mass in belief_filter.iterate_observation_updates(
        belief_filter.predict_beliefs(node_beliefs, action), action
    ):
        successors[rows, observation] = find_best_vectors(np.sqrt(mass), sqrt_beliefs[states])[0]
    return PolicyGraph(action, successors).merge_equivalent_nodes()


def _sample_frequent_beliefs(
    belief_filter: BeliefFilter,
    policy: Callable[[np.ndarray], np.ndarray],
    rng: np.random.Generator,
) -> np.ndarray:
    """Return (nodes, S): the beliefs with the highest discounted visit counts under `policy`."""
    model = belief_filter.model
    horizon = compute_horizon(model.discount, 1e-3, _MAX_STEPS)
    trajectory_count = int(
        np.clip(_MAX_SAMPLE_ENTRIES // (horizon * belief_filter.state_count), 1, _MAX_TRAJECTORIES)
    )
    batches = list(
        belief_filter.simulate_beliefs(
            lambda beliefs, _: policy(beliefs), trajectory_count, horizon, rng
        )
    )
    weight = np.repeat(model.discount ** np.arange(len(batches)), [len(batch) for batch in batches])
    samples = np.concatenate(batches)
    outcomes_per_action = model.outcomes.probabilities.nnz // belief_filter.action_count
    max_nodes = min(
        _MAX_NODES,
        _MAX_EDGES // len(belief_filter.supports),
        _MAX_OUTCOMES // (8 * outcomes_per_action) + 1,
    )
    for resolution in _RESOLUTIONS:
        first_indices, group = find_distinct_beliefs(samples, resolution)
        if len(first_indices) <= 2 * max_nodes:
            break
    return samples[first_indices[np.argsort(-np.bincount(group, weight))[:max_nodes]]]


def _build_reset_beliefs(belief_filter: BeliefFilter) -> np.ndarray:
    """Return (O, S): the posterior of each observation from a uniform prior.

    The controller resets to one after an observation that has probability 0 under its belief.
    """
    beliefs = np.full((len(belief_filter.supports), belief_filter.state_count), 1e-300)
    for observation, states in enumerate(belief_filter.supports):
        if len(states):
            beliefs[observation] = 0
            beliefs[observation, states] = belief_filter.likelihoods[observation].sum(axis=0)
    return beliefs / beliefs.sum(axis=1, keepdims=True)
