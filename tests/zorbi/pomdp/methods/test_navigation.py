import pytest

from tests.zorbi.pomdp.helpers import run_value_iteration
from zorbi import pomdp


def test_hpomdp_navigation_is_near_the_bound_and_beats_certainty_equivalence(tmp_path):
    noisy_model = pomdp.load("rooms:9x9:4", trans_prob=0.8, sensor_noise=0.3)
    solution = pomdp.solve(noisy_model, "hpomdp", landmarks=4)
    pomdp.write_controller(
        pomdp.solve(pomdp.load("rooms:9x9:4", trans_prob=0.8)).controller, tmp_path / "c.json"
    )
    certainty_equivalent_value = pomdp.evaluate(
        noisy_model, pomdp.read_controller(tmp_path / "c.json", noisy_model)
    )
    assert (
        certainty_equivalent_value + 1
        < solution.value
        <= solution.upper_bound
        < solution.value * 0.97
    )


def test_options_between_landmarks_are_nearly_optimal():
    model = pomdp.load("rooms:19x19:4", trans_prob=0.7)
    solution = pomdp.solve(model, "options", landmarks=12)
    assert solution.controller.shape == "hierarchical"
    assert solution.upper_bound == pytest.approx(run_value_iteration(model))
    assert 1.05 * solution.upper_bound < solution.value <= solution.upper_bound
