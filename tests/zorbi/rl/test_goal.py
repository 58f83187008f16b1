import gymnasium
import pytest
from gymnasium.utils.env_checker import check_env

import zorbi
from tests.zorbi.rl.samples import EVENTS
from zorbi.rl import GoalEnv

EAST = 2


@pytest.mark.filterwarnings("error")
def test_gymnasium_env_checker_passes():
    check_env(gymnasium.make("zorbi/Goal-v0", trans_prob=0.5, render_mode="rgb_array").unwrapped)


def test_episode_terminates_on_goal_and_hindsight_methods_agree():
    env = GoalEnv("open:5x5")
    env.reset(options={"start": (0, 0), "goal": (2, 0)})
    for expected in (-1, False), (0, True):
        observation, reward, terminated, _, info = env.step(EAST)
        goals = observation["achieved_goal"], observation["desired_goal"]
        assert (reward, terminated) == expected
        assert (env.compute_reward(*goals, info), env.compute_terminated(*goals, info)) == expected


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"events": EVENTS[:1]}, "from tick 0"),
        ({"goal": (1, 1)}, "`options` of reset"),
        ({"robots": 3}, "Use FleetEnv"),
    ],
)
def test_fleet_settings_are_rejected(settings, message):
    with pytest.raises(zorbi.UserError, match=message):
        GoalEnv(**settings)


def test_out_of_bounds_goal_option_is_rejected():
    with pytest.raises(zorbi.UserError, match="off the 17×17 map"):
        GoalEnv().reset(options={"goal": (99, 0)})
