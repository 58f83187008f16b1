from collections import defaultdict

import numpy as np
import pytest

from tests.zorbi.pomdp.helpers import build_node, build_random_nodes, convert_to_dense
from zorbi import UserError, pomdp
from zorbi.pomdp.controller import PolicyGraph


def compute_unrolled_value(model, nodes, step_count):
    """Return the value over `step_count` steps, by propagating mass through every call stack."""
    transition, sensor = (
        convert_to_dense(model, table) for table in (model.transition, model.sensor)
    )

    def list_outcomes(distribution):
        return distribution.items() if isinstance(distribution, dict) else [(distribution, 1)]

    def list_successors(name, observation):
        return list_outcomes(nodes[name]["next"].get(observation, nodes[name]["next"].get("*")))

    def find_action_nodes(stack, name, observation):
        node = nodes[name]
        if "action" in node:
            return [((stack, name), 1)]
        if "call" in node:
            stack = (*stack, name)
            edges = list_outcomes(node["call"])
        else:
            stack, edges = (
                (stack[:-1], list_successors(stack[-1], observation))
                if "exit" in node
                else (stack, list_successors(name, observation))
            )
        return [
            (configuration, probability * edge_probability)
            for target, probability in edges
            for configuration, edge_probability in find_action_nodes(stack, target, observation)
        ]

    total = 0
    next_masses = {((), "root", None): model.start}
    for step in range(step_count):
        masses = defaultdict(float)
        previous_masses = next_masses
        next_masses = defaultdict(float)
        for key, mass in previous_masses.items():
            for configuration, probability in find_action_nodes(*key):
                masses[configuration] += probability * mass
        for (stack, name), mass in masses.items():
            for action, probability in list_outcomes(nodes[name]["action"]):
                total += model.discount**step * probability * mass @ model.reward[int(action)]
                for observation in 0, 1:
                    next_mass = (
                        probability
                        * mass
                        @ transition[int(action)]
                        * sensor[int(action), :, observation]
                    )
                    for target, edge_probability in list_successors(name, str(observation)):
                        next_masses[stack, target, str(observation)] += edge_probability * next_mass
    return total


@pytest.mark.parametrize("seed", range(3))
def test_a_recursive_controllers_value_equals_the_sum_over_all_call_stacks(
    build_random_model, load_controller, seed
):
    model = build_random_model(seed)
    nodes = build_random_nodes(seed)
    controller = load_controller(model, **nodes)
    assert controller.shape == "recursive"
    assert pomdp.evaluate(model, controller) == pytest.approx(
        compute_unrolled_value(model, nodes, 36), abs=1e-9
    )


def test_a_dense_models_value_equals_a_dense_solve(build_random_model):
    model = build_random_model(0, state_count=30, observation_count=8, discount=0.95)
    rng = np.random.default_rng(0)
    action = rng.integers(2, size=40)
    successors = rng.integers(40, size=(40, 8))
    transition, sensor = (
        convert_to_dense(model, table)[action] for table in (model.transition, model.sensor)
    )
    chain_transition = np.einsum(
        "nst,nto,nom->nsmt", transition, sensor, np.eye(40)[successors]
    ).reshape(1200, 1200)
    values = np.linalg.solve(np.eye(1200) - 0.95 * chain_transition, model.reward[action].ravel())
    value = pomdp.evaluate(model, PolicyGraph(action, successors).build_controller(model))
    assert value == pytest.approx(model.start @ values[:30], abs=1e-8)


def test_six_recursive_nodes_solve_the_counting_task_and_six_flat_nodes_do_not(examples_directory):
    model = pomdp.load(examples_directory / "counting-30.pomdp")
    recursive = pomdp.read_controller(examples_directory / "counting.json", model)
    optimum = np.mean(0.99 ** (2 * np.arange(1, 31)))
    assert len(recursive) == 6
    assert pomdp.evaluate(model, recursive) == pytest.approx(optimum, abs=1e-12)
    assert pomdp.solve(model, "nlp", nodes=6, restarts=1).value < optimum / 3


def test_an_episode_that_never_ends_has_no_undiscounted_value(load_controller):
    model = pomdp.load("Taxi-v4")
    with pytest.raises(UserError, match="may never end"):
        pomdp.evaluate(model, load_controller(model, a=build_node("a", action="north")))
