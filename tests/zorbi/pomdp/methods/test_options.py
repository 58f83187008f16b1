import numpy as np
import pytest

from zorbi import pomdp
from zorbi.pomdp.methods.options import OptionModelCache, build_option_controller


def test_an_options_model_is_the_sum_over_its_durations(build_random_model):
    model = build_random_model(0, state_count=4, observation_count=0, discount=0.8)
    rng = np.random.default_rng(0)
    option = pomdp.Option("o", [0, 1], rng.dirichlet([1, 1], 4), rng.random(4))
    policy_transition = np.einsum(
        "sa,ast->st", option.policy, model.transition.toarray().reshape(2, 4, 4)
    )
    reward = np.zeros(4)
    transition = np.zeros((4, 4))
    continuing = np.eye(4)
    for _ in range(200):
        reward += continuing @ (option.policy * model.reward.T).sum(axis=1)
        next_mass = 0.8 * continuing @ policy_transition
        transition = transition + next_mass * option.stop
        continuing = next_mass * (1 - option.stop)
    option_model = OptionModelCache(model)[option]
    np.testing.assert_allclose(option_model.reward, reward)
    np.testing.assert_allclose(option_model.transition.toarray(), transition)


def test_a_users_option_with_stochastic_termination_preserves_the_optimum(write_map):
    model = pomdp.load(write_map("......"), start=(0, 0))
    east = pomdp.Option("east", [2], np.ones((6, 1)), np.full(6, 0.5))
    solution = pomdp.solve(model, "options", options=[east])
    assert solution.value == pytest.approx(-sum(0.99**transition for transition in range(5)))


def test_an_option_controllers_value_equals_its_option_model(build_random_model):
    model = build_random_model(0, state_count=4, observation_count=0, discount=0.8)
    rng = np.random.default_rng(0)
    option = pomdp.Option("o", [0, 1], rng.dirichlet([1, 1], 4), rng.random(4))
    root = pomdp.Option("root", [0, option], rng.dirichlet([1, 1], 4), np.zeros(4))
    expected = model.start @ OptionModelCache(model)[root].reward
    assert pomdp.evaluate(model, build_option_controller(model, root)) == pytest.approx(expected)
