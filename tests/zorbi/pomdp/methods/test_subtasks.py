import pytest

from tests.zorbi.pomdp.helpers import CHAIN_OPTIMUM, GENEROUS_TIMEOUT_SECONDS
from zorbi import pomdp


@pytest.mark.parametrize("method", ["polca+", "hansen-zhou"])
def test_one_task_with_every_action_is_the_flat_problem(tiger, write_file, method):
    tasks = write_file("tasks.root.actions = [0, 1, 2]", "tasks.toml")
    solution = pomdp.solve(tiger, method, tasks=tasks, seconds=GENEROUS_TIMEOUT_SECONDS)
    assert solution.value == pytest.approx(19.3714, abs=1e-3)


@pytest.mark.parametrize(("method", "shape"), [("polca+", "flat"), ("hansen-zhou", "hierarchical")])
def test_a_subtask_abstracts_away_irrelevant_state(examples_directory, method, shape):
    model = pomdp.load(examples_directory / "parcel.pomdp")
    solution = pomdp.solve(
        model, method, tasks=examples_directory / "parcel.toml", seconds=GENEROUS_TIMEOUT_SECONDS
    )
    assert solution.details["tasks"]["seal"]["states"] == 2
    assert solution.controller.shape == shape
    assert 13 < solution.value < 16.73


def test_a_controller_of_three_levels_reuses_its_subtasks(examples_directory, write_file):
    text = """
    tasks.root.actions = ["thrice", "D"]
    tasks.thrice.actions = ["abc"]
    tasks.thrice.rewards = [{action = "exit", states = 9, value = 1}]
    tasks.abc.actions = ["A", "B", "C"]
    tasks.abc.rewards = [{action = "exit", states = [3, 6, 9], value = 1}]
    """
    tasks = write_file(text, "tasks.toml")
    solution = pomdp.solve(
        examples_directory / "chain-of-chains.pomdp",
        "hansen-zhou",
        tasks=tasks,
        seconds=GENEROUS_TIMEOUT_SECONDS,
    )
    assert solution.value == pytest.approx(CHAIN_OPTIMUM)
    assert solution.controller.action_probabilities.nnz == 4
