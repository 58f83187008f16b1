from functools import partial

import pytest
from pettingzoo.test import parallel_api_test, parallel_seed_test

import zorbi
from tests.zorbi.rl.samples import EVENTS
from zorbi.rl import FleetEnv


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("push", [False, True])
def test_pettingzoo_api_and_seed_tests_pass(push):
    create_env = partial(FleetEnv, robots=12, ticks=60, trans_prob=0.5, events=EVENTS, push=push)
    parallel_api_test(create_env(), num_cycles=100)
    parallel_seed_test(create_env)
    env = create_env()
    observations, _ = env.reset()
    assert env.observation_space("robot_3").contains(observations["robot_3"])
    assert env.state_space.contains(env.state())


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"sensor_noise": 0.1}, "`sensor_noise` does not apply.*true positions"),
        ({"teleport": True}, "one robot on another"),
    ],
)
def test_unsupported_settings_are_rejected(settings, message):
    with pytest.raises(zorbi.UserError, match=message):
        FleetEnv(**settings)


def test_step_before_reset_is_rejected():
    with pytest.raises(zorbi.UserError, match="Call reset"):
        FleetEnv().step({})
