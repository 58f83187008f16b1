"""Assigning actors to nodes."""

import pytest

from zorbi.runtime.cluster.nodes import assign_actors_to_nodes


@pytest.mark.parametrize(
    ("actor_count", "cpu_counts", "expected"),
    [
        (6, [4, 2], [0, 0, 0, 0, 1, 1]),
        (4, [8, 8], [0, 0, 1, 1]),
        (8, [1, 2, 1], [0, 0, 1, 1, 1, 1, 2, 2]),
        (1, [2, 64], [0]),
    ],
)
def test_consecutive_actors_share_nodes_in_proportion_to_cpus(actor_count, cpu_counts, expected):
    assert assign_actors_to_nodes(actor_count, cpu_counts) == expected
