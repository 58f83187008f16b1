"""Potential-based routing, against exact dynamic programming."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import ExactModel, generate_irregular_worlds

import zorbi


@pytest.mark.parametrize("level_count", [2, 3])
def test_routes_are_near_optimal_with_a_landmark_hierarchy(measure_efficiency, level_count):
    options = {"levels": level_count, "landmarks": 900, "ticks": 0, "rings": 2}
    assert measure_efficiency("rooms:90x90", **options) > 0.9


def test_paths_of_thousands_of_steps_fit_in_fixed_point_values(measure_efficiency, write_map):
    efficiency = measure_efficiency(write_map("." * 2500), goal_count=1, landmarks=2, ticks=0)
    assert efficiency == pytest.approx(1)


@settings(max_examples=60)
@given(
    generate_irregular_worlds(),
    st.integers(1, 12),
    st.integers(1, 3),
    st.sampled_from(["map", "none"]),
)
def test_every_goal_is_reached_from_every_cell_of_an_irregular_world(
    write_map, world, landmark_count, level_count, prior
):
    rows, membranes = world
    options = {"membranes": membranes, "prior": prior, "levels": level_count, "robots": 20}
    options |= {"collisions": False, "actors": 0}
    with zorbi.Simulation(write_map(*rows), **options) as simulation:
        is_free = simulation.regions >= 0
    options["landmarks"] = min(landmark_count, int(is_free.sum()))
    options["rings"] = 1 + landmark_count % 3
    model = ExactModel(is_free, blocked_edges=[membrane[::-1] for membrane in membranes])
    with zorbi.Simulation(write_map(*rows), paths=True, **options) as simulation:
        simulation.step(2010)
        for goal in model.sample_goals(8):
            assert np.isfinite(model.evaluate_policy(goal, simulation.policy(goal))).all()
        result = simulation.finish()
    model.check_moves(result.paths[:200])
    assert (result.arrivals > 0).all()
    assert result.arrivals.sum() == result.goals_reached
