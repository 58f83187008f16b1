"""Value iteration and the TD update, against exact dynamic programming."""

import pytest

import zorbi


@pytest.mark.parametrize("trans_prob", [0.2, 1.0])
@pytest.mark.parametrize("world", ["rooms:40x40", "maze:31x31", "warehouse:50x26"])
def test_counting_rule_learns_near_optimal_routes_without_a_prior(
    measure_efficiency, world, trans_prob
):
    options = {"prior": "none", "trans_prob": trans_prob, "robots": 300, "ticks": 2000}
    assert measure_efficiency(world, **options) > 0.965


def test_untrained_policy_without_a_prior_has_zero_efficiency(measure_efficiency):
    assert measure_efficiency("rooms:40x40", prior="none", ticks=0) == 0


def test_slip_is_learned_and_not_read_from_the_transition_model(measure_efficiency):
    options = {"trans_prob": 0.2, "robots": 300}
    assert measure_efficiency("random:30x30", ticks=0, **options) < 0.96
    assert measure_efficiency("random:30x30", ticks=2000, **options) > 0.975


@pytest.mark.parametrize("exploration", ["ue", "boltzmann"])
@pytest.mark.parametrize("rule", ["counting", "td"])
def test_each_rule_improves_under_each_exploration_policy(rule, exploration):
    options = {"rule": rule, "exploration": exploration, "prior": "none", "trans_prob": 0.2}
    result = zorbi.run("open:20x20", robots=5, ticks=60_000, collisions=False, actors=0, **options)
    rates = result.curve[:, 1] / 5  # goals per tick and robot
    optimal_rate = 0.061  # by exact dynamic programming
    assert rates[:10].mean() < 0.7 * optimal_rate
    assert 0.7 * optimal_rate < rates[-1000:].mean() < 1.03 * optimal_rate


def test_td_rule_converges_to_shortest_paths_without_slip(measure_efficiency):
    options = {"rule": "td", "prior": "none", "landmarks": 1, "exploitation": 0.5}
    assert measure_efficiency("maze:12x12", robots=50, ticks=5000, **options) > 0.999
