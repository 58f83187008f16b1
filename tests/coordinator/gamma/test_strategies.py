import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.coordinator.gamma.helpers import (
    LOSSY_NETWORK,
    compute_expected_distances,
    generate_lattice,
    generate_random_graph,
    perturb_costs,
)
from zorbi.gamma import Bench


@pytest.mark.parametrize("strategy", ["floyd-warshall", "sparse", "repair"])
@settings(max_examples=25)
@given(st.integers(2, 120), st.integers(1, 3), st.integers(0, 2**32))
def test_exact_strategies_equal_dijkstra_after_every_change(
    strategy, landmark_count, shard_count, seed
):
    rng = np.random.default_rng(seed)
    tails, tips, costs = generate_random_graph(rng, landmark_count, degree=1 + seed % 4)
    bench = Bench(tails, tips, costs, gamma=strategy, gamma_shards=shard_count)
    for change_count in 1, 1, 2, 4, landmark_count, 3, 1, 0:
        costs = perturb_costs(rng, costs, change_count)
        bench.step(costs)
        np.testing.assert_array_equal(bench.table, compute_expected_distances(tails, tips, costs))


def test_gossip_converges_to_within_one_percent_with_loss_and_delay():
    rng = np.random.default_rng(0)
    tails, tips, costs = generate_lattice(rng, 10)
    bench = Bench(tails, tips, costs, gamma="gossip", **LOSSY_NETWORK)
    costs = rng.permutation(costs)
    expected, errors = compute_expected_distances(tails, tips, costs), []
    for _ in range(120):
        bench.step(costs)
        errors.append((abs(bench.table - expected) / expected.clip(1)).max())
    assert errors[0] > 0.5
    assert errors[-1] < 0.01


@pytest.mark.parametrize(("network", "ticks_per_hop"), [({}, 10), (LOSSY_NETWORK, 40)])
def test_gossip_detects_an_unreachable_landmark_with_no_count_to_infinity(network, ticks_per_hop):
    tails, tips, costs = generate_lattice(np.random.default_rng(1), 6)
    max_hop_count = 6**2 - 1
    bench = Bench(tails, tips, costs, gamma="gossip", **network)
    for _ in range(20):
        bench.step()
    disconnect_tick, max_path_length = bench.tick, np.sort(costs)[-max_hop_count:].sum()
    while np.isfinite(bench.table[1:, 0]).any():
        bench.step(np.where(tips == 0, np.inf, costs))
        assert bench.table.max(where=np.isfinite(bench.table), initial=0) <= max_path_length
        assert bench.tick - disconnect_tick <= max_hop_count * ticks_per_hop


def test_incremental_applies_the_thesis_update_rule_at_each_crossing():
    bench = Bench([0, 1, 0], [1, 2, 2], [1, 1, 5], gamma="incremental", gamma_rate=0.5)
    bench.step([3, 1, 1], crossings=[0, 0, 0])
    assert bench.table[0, 2] == 2
    bench.step(crossings=[2, 0, 0])
    assert bench.table[0, 2] == 4 + (2 - 4) * 0.5**2
    bench.step(crossings=[0, 0, 1])
    assert bench.table[0, 2] == 0.5 * 5 + 0.5 * 1
    bench.step([1, 1, 7], crossings=[1, 0, 0])  # the uncrossed edge's value increases from 3 to 5
    assert bench.table[0, 2] == 0.5 * 3.75 + 0.5 * 2
    bench.step([9, 1, 1], crossings=[1, 0, 0])  # but it does not decrease
    assert bench.table[0, 2] == 5


def test_incremental_converges_if_every_edge_is_crossed():
    tails, tips, costs = generate_lattice(np.random.default_rng(2), 5)
    bench = Bench(tails, tips, costs, gamma="incremental")
    for _ in range(60):
        bench.step(costs[::-1])
    expected = compute_expected_distances(tails, tips, costs[::-1])
    np.testing.assert_allclose(bench.table, expected, rtol=1e-4)
