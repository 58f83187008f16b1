"""Random graphs as (tails, tips, costs), and SciPy's Dijkstra as the oracle."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

LOSSY_NETWORK = {"gamma_delay": 10, "gamma_loss": 0.3}


def generate_random_graph(rng, landmark_count, degree=3):
    """Return a directed graph. The last landmark has an edge, so that it is part of the graph."""
    pairs = rng.integers(landmark_count, size=(degree * landmark_count, 2))
    pairs = np.vstack([pairs, [0, landmark_count - 1]])
    pairs = rng.permutation(np.unique(pairs[pairs[:, 0] != pairs[:, 1]], axis=0))
    return *pairs.T, rng.integers(1, 100, len(pairs)).astype(float)


def generate_lattice(rng, side_length):
    nodes = np.arange(side_length**2).reshape(side_length, side_length)
    starts = np.concatenate([nodes[:, :-1], nodes[:-1]], axis=None)
    ends = np.concatenate([nodes[:, 1:], nodes[1:]], axis=None)
    return np.append(starts, ends), np.append(ends, starts), rng.uniform(1, 10, 2 * len(starts))


def perturb_costs(rng, costs, change_count):
    """Raise, lower, close and reopen edges. Some costs become 0, as under the TD rule at first."""
    edges, costs = rng.integers(len(costs), size=change_count), costs.copy()
    random_costs = rng.integers(0, 100, change_count)
    choices = [costs[edges] * 2, 1, np.inf, random_costs]
    costs[edges] = np.choose(rng.integers(len(choices), size=change_count), choices)
    return costs


def compute_expected_distances(tails, tips, costs):
    landmark_count = max(tails.max(), tips.max()) + 1
    return dijkstra(csr_array((costs, (tails, tips)), (landmark_count, landmark_count)))
