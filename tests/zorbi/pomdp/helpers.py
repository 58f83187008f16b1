"""Constants and helper functions that several POMDP test modules use."""

import numpy as np

from zorbi import pomdp

GENEROUS_TIMEOUT_SECONDS = 600  # so that no result depends on the machine's speed
CHAIN_OPTIMUM = 100 * 0.95**9 / (1 - 0.95**10)


def build_random_nodes(seed):
    """Return the nodes of a stochastic recursive controller that has every node type."""
    rng = np.random.default_rng(seed)

    def sample_distribution(*names):
        return dict(zip(names, rng.dirichlet(np.ones(len(names))), strict=True))

    return {
        "root": {"call": sample_distribution("x", "inner"), "next": {"*": "root"}},
        "x": {
            "action": sample_distribution("0", "1"),
            "next": {
                "0": sample_distribution("inner", "out"),
                "*": sample_distribution("y", "out"),
            },
        },
        "y": {"action": "1", "next": {"1": "x", "*": sample_distribution("out", "fork")}},
        "inner": {
            "call": sample_distribution("x", "y"),
            "next": {"0": "fork", "*": sample_distribution("y", "out")},
        },
        "fork": {"next": {"1": "x", "*": sample_distribution("y", "out")}},
        "out": {"exit": True},
    }


def build_node(target, **fields):
    return {"next": {"*": target}, **fields}


def convert_to_dense(model, table):
    return table.toarray().reshape(len(model.actions), len(model.states), -1)


def assert_models_equal(expected, actual):
    for field in "states", "actions", "observations", "discount", "is_cost", "is_observed":
        assert getattr(expected, field) == getattr(actual, field)
    assert (
        (expected.transition != actual.transition).nnz
        == (expected.sensor != actual.sensor).nnz
        == 0
    )
    np.testing.assert_array_equal(expected.outcome_rewards, actual.outcome_rewards)
    np.testing.assert_array_equal(expected.start, actual.start)


def round_trip_model(model, directory):
    pomdp.write_pomdp(model, directory / "copy.pomdp")
    return pomdp.load(directory / "copy.pomdp")


def run_value_iteration(model, sweep_count=400):
    value = np.zeros(len(model.states))
    for _ in range(sweep_count):
        future_values = (model.transition @ value).reshape(model.reward.shape)
        value = (model.reward + model.discount * future_values).max(axis=0)
    return model.start @ value
