import gymnasium
import numpy as np
import pytest
from gymnasium.wrappers.vector import RecordEpisodeStatistics

import zorbi
from zorbi.rl import Baseline, FleetEnv


def test_vector_episodes_have_near_optimal_length():
    env = gymnasium.make_vec("zorbi/Goal-v0", num_envs=50, world="open:12x12")
    policy = Baseline.train(env.scenario)
    env = RecordEpisodeStatistics(env)
    observation, _ = env.reset(seed=1)
    optimal_lengths = np.zeros(50)
    is_episode_start, terminated = np.ones(50, bool), np.zeros(50, bool)
    total_length = total_optimal_length = 0

    for _ in range(60):
        assert env.observation_space.contains(observation)
        distances = abs(observation["desired_goal"] - observation["achieved_goal"]).sum(axis=1)
        optimal_lengths[is_episode_start] = distances[is_episode_start]
        is_episode_start = terminated  # the next step resets these episodes
        observation, _, terminated, truncated, info = env.step(policy(observation))
        assert not truncated.any()
        if terminated.any():
            total_length += info["episode"]["l"][terminated].sum()
            total_optimal_length += optimal_lengths[terminated].sum()

    assert 2000 < total_optimal_length <= total_length < 1.05 * total_optimal_length


def test_pettingzoo_fleet_reaches_goals_and_invalid_position_is_rejected():
    env = FleetEnv(robots=20, ticks=100, push=True)
    policy = Baseline.train(env.scenario)
    observations, _ = env.reset()
    goals_reached = 0
    while env.agents:
        observations, rewards, *_ = env.step(policy(observations))
        goals_reached += sum(rewards.values())
    assert goals_reached > 0.6 * zorbi.run(env.scenario).goals_reached
    with pytest.raises(zorbi.UserError, match="99,0 is off the 17×17 map"):
        policy({"achieved_goal": (99, 0), "desired_goal": (1, 1)})
