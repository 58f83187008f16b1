import json
from pathlib import Path

import numpy as np
import pytest

from zorbi import pomdp


@pytest.fixture(scope="session")
def examples_directory():
    return Path(__file__).parents[3] / "examples" / "pomdp"


@pytest.fixture(scope="session")
def write_file(tmp_path_factory):
    """Return a function that writes text or bytes to a file, and returns its path."""
    directory = tmp_path_factory.mktemp("pomdp")

    def write_content(content, name="model.pomdp"):
        (directory / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return directory / name

    return write_content


@pytest.fixture(scope="session")
def tiger():
    """Kaelbling, Littman and Cassandra's tiger problem. Its optimal value is 19.3714."""
    uniform = np.full((2, 2), 0.5)
    listen_sensor = [[0.85, 0.15], [0.15, 0.85]]
    rewards = [[-1, -1], [-100, 10], [10, -100]]
    return pomdp.Model.of(
        [np.eye(2), uniform, uniform], [listen_sensor, uniform, uniform], rewards, 0.95
    )


@pytest.fixture(scope="session")
def build_random_model():
    def build_model(seed, state_count=3, action_count=2, observation_count=2, discount=0.5):
        rng = np.random.default_rng(seed)
        transition = rng.dirichlet(np.full(state_count, 0.5), (action_count, state_count))
        sensor = (
            rng.dirichlet(np.ones(observation_count), (action_count, state_count))
            if observation_count
            else None
        )
        return pomdp.Model.of(
            transition, sensor, rng.normal(size=(action_count, state_count)), discount
        )

    return build_model


@pytest.fixture
def load_controller(write_file):
    def read_nodes(model, **nodes):
        document = {"version": 1, "start": next(iter(nodes)), "nodes": nodes}
        return pomdp.read_controller(write_file(json.dumps(document), "controller.json"), model)

    return read_nodes
