"""Collision resolution: safety on random maps, and progress at bottlenecks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import ExactModel, check_no_collision, generate_irregular_worlds

import zorbi


@settings(max_examples=80)
@given(
    generate_irregular_worlds(),
    st.floats(0.1, 1),
    st.sampled_from([1.0, 0.5]),
    st.sampled_from(
        [{}, {"prior": "none"}, {"planner": "pibt"}, {"turn_time": 1.5}, {"rule": "td"}]
    ),
)
def test_paths_are_valid_and_collision_free_at_any_density(
    write_map, world, density, trans_prob, options
):
    rows, membranes = world
    options = options | {"membranes": membranes, "trans_prob": trans_prob, "actors": 0}
    is_free = zorbi.run(write_map(*rows), ticks=0, **options).regions >= 0
    robot_count = max(int(is_free.sum() * density), 2)
    result = zorbi.run(write_map(*rows), robots=robot_count, ticks=120, paths=True, **options)
    check_no_collision(result.paths)
    blocked_edges = [membrane[::-1] for membrane in membranes]
    ExactModel(is_free, trans_prob, blocked_edges).check_moves(result.paths)
    np.testing.assert_array_equal(result.paths[-1], result.positions)


@pytest.mark.parametrize(
    ("rows", "robot_count"),
    [
        (["............", "@@@@@.@@@@@@"], 2),
        (["..........", "....@@@@@@", "....@@@@@@"], 4),
        ([".@.@.@.@.", ".@.@.@.@.", ".........", "........."], 10),
        (["...@@@@@@...", "............", "...@@@@@@..."], 8),
    ],
    ids=["passing bay", "dead end", "parallel dead ends", "corridor between rooms"],
)
@pytest.mark.parametrize("seed", range(3))
def test_no_robot_starves_where_passing_is_possible(write_map, rows, robot_count, seed):
    options = {"robots": robot_count, "seed": seed, "ticks": 3000, "actors": 0}
    with zorbi.Simulation(write_map(*rows), **options) as simulation:
        simulation.step(2000)
        initial_goals = simulation.goals
        has_new_goal = np.zeros(robot_count, bool)
        for _ in range(20):
            simulation.step(50)
            has_new_goal |= (simulation.goals != initial_goals).any(axis=1)
    assert has_new_goal.all()


def test_deadlocked_run_ends_and_reports_the_location(write_map):
    result = zorbi.run(write_map("........"), robots=8, ticks=3000)
    assert any("stuck at" in note for note in result.summary["notes"])
