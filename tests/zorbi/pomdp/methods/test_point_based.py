import numpy as np
import pytest

from tests.zorbi.pomdp.helpers import GENEROUS_TIMEOUT_SECONDS
from zorbi import pomdp

SARSOP_LOWER_BOUNDS = {
    "tiger": 19.3713,
    "paint": 3.2936,
    "shuttle": 32.8896,
    "4x4": 3.7323,
    "cheese": 3.4861,
    "4x3": 1.8899,
}


def compute_expectimax(model, belief, depth):
    shape = len(model.actions), len(belief), -1
    transition, sensor = (
        table.toarray().reshape(shape) for table in (model.transition, model.sensor)
    )

    def compute_values(beliefs, depth):  # one unnormalized belief per row
        q_values = beliefs @ model.reward.T
        if depth > 1:
            posteriors = np.einsum("bs,ast,ato->baot", beliefs, transition, sensor)
            future_values = compute_values(posteriors.reshape(-1, len(belief)), depth - 1)
            q_values += model.discount * future_values.reshape(posteriors.shape[:3]).sum(axis=2)
        return q_values.max(axis=1)

    return compute_values(belief[None], depth)[0]


def test_the_default_converges_on_the_tiger_with_five_nodes(tiger):
    solution = pomdp.solve(tiger, seconds=GENEROUS_TIMEOUT_SECONDS)
    assert (solution.stopped, len(solution.controller)) == ("converged", 5)
    assert 19.3713 < solution.value <= solution.upper_bound < 19.3715


@pytest.mark.parametrize("seed", range(4))
def test_both_bounds_converge_to_the_expectimax_value(build_random_model, seed):
    model = build_random_model(seed, discount=0.25)
    solution = pomdp.solve(model, seconds=GENEROUS_TIMEOUT_SECONDS)
    optimum = compute_expectimax(model, model.start, 10)
    assert optimum - 1.1e-4 < solution.value < optimum + 1e-5
    assert optimum - 1e-5 < solution.upper_bound < optimum + 1.1e-4


@pytest.mark.parametrize("name", SARSOP_LOWER_BOUNDS)
def test_public_models_reach_sarsops_value(data_directory, name):
    model = pomdp.load(data_directory / "pomdp" / f"{name}.95.pomdp")
    solution = pomdp.solve(model, precision=5e-4, seconds=GENEROUS_TIMEOUT_SECONDS)
    assert solution.value == pytest.approx(SARSOP_LOWER_BOUNDS[name], abs=1e-3)
    assert solution.upper_bound > SARSOP_LOWER_BOUNDS[name] - 1e-4
    assert pomdp.evaluate(model, solution.controller) == pytest.approx(solution.value, abs=1e-8)


def test_an_expired_deadline_still_gives_a_controller_and_a_bound(tiger):
    solution = pomdp.solve(tiger, seconds=1e-9)
    assert solution.stopped == "out of time"
    assert solution.value == pytest.approx(pomdp.evaluate(tiger, solution.controller))
    assert solution.upper_bound > 19.3714


def test_a_chain_over_the_size_limit_gives_a_smaller_controller(tiger, monkeypatch):
    monkeypatch.setattr("zorbi.pomdp.evaluation.MAX_EDGES", 30)
    assert len(pomdp.solve(tiger, seconds=0.3).controller) < 5


def test_the_controller_respects_the_node_limit(tiger):
    assert len(pomdp.solve(tiger, nodes=3, seconds=0.3).controller) <= 3
