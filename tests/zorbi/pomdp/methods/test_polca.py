import json

import gymnasium
import numpy as np
import pytest

from tests.zorbi.pomdp.helpers import run_value_iteration
from zorbi import pomdp


@pytest.mark.parametrize(("is_rainy", "optimum"), [(False, 7.93), (True, 3.954575)])
def test_polca_solves_the_taxi_with_25_states_for_navigation(examples_directory, is_rainy, optimum):
    model = pomdp.load("Taxi-v4", env={"is_rainy": is_rainy})
    solution = pomdp.solve(model, "polca", tasks=examples_directory / "taxi.toml")
    unabstracted = pomdp.solve(model, "bottom-up", tasks=examples_directory / "taxi.toml")
    assert solution.value == pytest.approx(optimum, abs=1e-6) == unabstracted.value
    assert solution.details["tasks"]["to-red"]["states"] == 25
    assert unabstracted.details["tasks"]["to-red"]["states"] == 501


def test_the_saved_controller_achieves_its_value_in_gymnasium(examples_directory, tmp_path):
    solution = pomdp.solve("Taxi-v4", tasks=examples_directory / "taxi.toml")
    pomdp.write_controller(solution.controller, tmp_path / "taxi.json")
    nodes = json.loads((tmp_path / "taxi.json").read_text())["nodes"]
    taxi = gymnasium.make("Taxi-v4").unwrapped
    returns = []
    for state in np.flatnonzero(taxi.initial_state_distrib):
        taxi.reset()
        taxi.s = state
        name = "root"
        callers = []
        total = 0
        is_terminated = False
        while not is_terminated:
            if "call" in (node := nodes[name]):
                callers.append(node)
                name = node["call"]
                continue
            if "action" in node:
                _, reward, is_terminated, *_ = taxi.step(
                    solution.controller.actions.index(node["action"])
                )
                total += reward
            edges = (callers.pop() if "exit" in node else node)["next"]
            name = edges.get(f"s{taxi.s}", edges["*"])
        returns.append(total)
    assert np.mean(returns) == pytest.approx(7.93)


@pytest.mark.parametrize("name", ["FrozenLake-v1", "CliffWalkingSlippery-v1"])
def test_policy_iteration_agrees_with_value_iteration(name):
    model = pomdp.load(name)
    assert pomdp.solve(model).value == pytest.approx(run_value_iteration(model, 3_000), abs=1e-6)
