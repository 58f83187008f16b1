"""State abstraction by partition refinement: stochastic bisimulation (Dean and Givan).

Two states share a cluster if their rewards are equal, and so are their probabilities of entering
each cluster: for each action in PolCA, and for each action and observation in PolCA+.
"""

from collections.abc import Callable

import numpy as np

# Maps a random weight per element's cluster to the expected weight of its successors: (elements,)
# or (tests, elements). Different distributions over the clusters give different sums.
type Projection = Callable[[np.ndarray, np.random.Generator], np.ndarray]

_TOLERANCE = 1e-10
_STABLE_ROUND_COUNT = 2  # each with new random weights, so a coincidence cannot hide a difference


def refine_partition(signatures: np.ndarray, project_weights: Projection) -> np.ndarray:
    """Return (elements,): the cluster labels of the coarsest partition that is stable.

    Elements that differ in any row of `signatures`, (tests, elements), are in different clusters.
    """
    rng = np.random.default_rng(0)
    labels = _split_clusters(np.zeros(signatures.shape[1], int), signatures)
    stable_round_count = 0
    while stable_round_count < _STABLE_ROUND_COUNT:
        cluster_count = labels.max() + 1
        labels = _split_clusters(labels, project_weights(rng.random(cluster_count)[labels], rng))
        stable_round_count = stable_round_count + 1 if labels.max() + 1 == cluster_count else 0
    return labels


def find_representatives(labels: np.ndarray) -> np.ndarray:
    """Return (clusters,): the index of the first element of each cluster."""
    return np.unique(labels, return_index=True)[1]


def _split_clusters(labels: np.ndarray, signatures: np.ndarray) -> np.ndarray:
    """Return new labels, with each cluster split wherever a row of `signatures` differs in it."""
    for signature in np.atleast_2d(signatures):
        order = np.lexsort((signature, labels))
        is_different = np.diff(signature[order]) > _TOLERANCE * (1 + abs(signature[order][1:]))
        is_first = is_different | (np.diff(labels[order]) > 0)
        labels = np.zeros_like(labels)
        labels[order[1:]] = np.cumsum(is_first)
    return labels
