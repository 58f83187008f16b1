import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.coordinator.gamma.helpers import (
    LOSSY_NETWORK,
    compute_expected_distances,
    generate_random_graph,
    perturb_costs,
)
from zorbi.gamma import Bench


@pytest.mark.parametrize("strategy", ["repair", "gossip"])
@settings(max_examples=10)
@given(st.integers(2, 40), st.integers(0, 2**32))
def test_gamma_converges_over_an_unreliable_network(strategy, landmark_count, seed):
    rng = np.random.default_rng(seed)
    tails, tips, costs = generate_random_graph(rng, landmark_count)
    network = LOSSY_NETWORK | {"gamma_jitter": 25, "gamma_partition_at": 20, "gamma_heal_at": 150}
    bench = Bench(tails, tips, costs, gamma=strategy, seed=seed, **network)
    for _ in range(12):
        costs = perturb_costs(rng, costs, 5)
        bench.step(costs)
    for _ in range(120):
        bench.step()
    np.testing.assert_array_equal(bench.table, compute_expected_distances(tails, tips, costs))


def test_the_delay_applies_to_both_uplink_and_downlink():
    bench = Bench([0], [1], [1], gamma_delay=30)
    distances = []
    for _ in range(8):
        bench.step([2])
        distances.append(bench.table[0, 1])
    assert distances == [1] * 6 + [2] * 2


def test_a_network_partition_leaves_isolated_regions_stale_until_it_heals():
    bench = Bench([0, 1], [1, 0], [1, 1], gamma_partition_at=0, gamma_heal_at=20)
    bench.step([2, 2])
    assert (bench.table[0, 1], bench.table[1, 0]) == (2, 1)
    bench.step()
    assert bench.table[1, 0] == 2


def test_the_fraction_of_lost_messages_matches_gamma_loss():
    tails = np.arange(1, 801)
    bench = Bench(tails, np.zeros_like(tails), np.ones(800), gamma_loss=0.3)
    bench.step(np.full(800, 2))
    assert (bench.table[1:, 0] == 2).mean() == pytest.approx(0.7**2, abs=0.05)


def test_changes_within_the_threshold_are_not_reported():
    bench = Bench([0, 1], [1, 0], [10, 10], gamma_threshold=0.2, gamma_measure=1)
    bench.step([11, 9])
    assert bench.tally.messages == 0
    bench.step([13, 9])
    assert bench.table.tolist() == [[0, 13], [10, 0]]
    assert (bench.tally.messages, bench.tally.bytes) == (2, 16 + 16)
