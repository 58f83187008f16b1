import numpy as np
import pytest
from oracles import check_no_collision

import zorbi
from tests.zorbi.rl.samples import EVENTS
from zorbi.rl import BatchedEnv

ACTION_DELTAS = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (0, 0)])  # x,y


@pytest.mark.parametrize("extra_settings", [{"events": EVENTS}, {"goal_areas": [(0, 0, 7, 7, 30)]}])
def test_same_scores_give_same_paths_and_goals_as_a_run(extra_settings):
    scores_by_tick = np.random.default_rng(0).random((80, 30, 5))
    settings = {"robots": 30, "trans_prob": 0.6, "collisions": False, "seed": 4, **extra_settings}
    expected = zorbi.run(
        "open:16x16",
        planner=lambda situation: scores_by_tick[situation.tick],
        ticks=80,
        paths=True,
        **settings,
    )

    env = BatchedEnv("open:16x16", **settings)
    observation, _ = env.reset()
    paths, goals_reached = [observation["achieved_goal"]], 0
    for scores in scores_by_tick:
        observation, rewards, *_ = env.step(scores)
        paths.append(observation["achieved_goal"])
        goals_reached += rewards.sum()

    np.testing.assert_array_equal(paths, expected.paths)
    assert goals_reached == expected.goals_reached > 0


@pytest.mark.parametrize("push", [False, True])
def test_dense_fleet_never_collides_and_deviates_from_actions_only_with_push(push):
    env = BatchedEnv("open:7x7", robots=35, push=push)
    actions_by_tick = np.random.default_rng(0).integers(5, size=(100, 35))
    positions = [env.positions]
    positions += [env.step(actions)[0]["achieved_goal"] for actions in actions_by_tick]
    paths = np.array(positions)

    check_no_collision(paths)
    displacements = np.diff(paths, axis=0)
    matches_action = (displacements == ACTION_DELTAS[actions_by_tick]).all(axis=-1)
    has_moved = displacements.any(axis=-1)
    assert (has_moved & matches_action).sum() > 500
    assert (has_moved & ~matches_action).any() == push


def test_windows_show_blocked_cells_robots_and_walls(write_map):
    rows = [".....", ".@@..", "....."]
    free_points = {(x, y) for y, x in np.ndindex(3, 5) if rows[y][x] == "."}
    wall_bits = {(3, 0): 1 << 2, (4, 0): 1 << 3}  # east and west
    env = BatchedEnv(write_map(*rows), robots=4, radius=2, walls=[((3, 0), (4, 0))])
    rng = np.random.default_rng(0)
    for _ in range(20):
        observation = env.step(rng.integers(5, size=4))[0]
        positions = [tuple(point) for point in observation["achieved_goal"]]
        for (x, y), window in zip(positions, observation["observation"], strict=True):
            for row, column in np.ndindex(5, 5):
                point = x + column - 2, y + row - 2
                expected = [point not in free_points, point in positions, wall_bits.get(point, 0)]
                assert window[row, column].tolist() == expected


@pytest.mark.parametrize(
    ("actions", "message"),
    [
        ([0, 5], "action 5 for robot 1"),
        ([0.5, 1], "float64 of shape"),
        (np.zeros((2, 4)), r"shape \(2, 4\)"),
    ],
)
def test_invalid_actions_are_rejected(actions, message):
    env = BatchedEnv("open:5x5", robots=2)
    with pytest.raises(zorbi.UserError, match=message):
        env.step(actions)


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"radius": -1}, "`radius` cannot be -1"),
        ({"demand": {"rate": 1, "orders": 2}}, "`demand` does not apply"),
    ],
)
def test_invalid_settings_are_rejected(settings, message):
    with pytest.raises(zorbi.UserError, match=message):
        BatchedEnv("open:5x5", **settings)
