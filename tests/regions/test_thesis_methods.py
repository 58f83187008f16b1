"""The thesis's methods, against exact solutions."""

from dataclasses import replace

import numpy as np
import pytest
from oracles import MOVE_DELTAS, ExactModel
from scipy.sparse.csgraph import connected_components

import zorbi
from worlds.exact_solver import GridMdp
from worlds.generators import generate_grid
from worlds.grid import EAST, NORTH, SOUTH, WEST
from zorbi.config.run_config import build_run_config
from zorbi.scenario.settings.thesis import METHOD_PRESETS
from zorbi.storage.records import decode_record
from zorbi.studies.layout import layout_quality

THESIS_TASK = {"robots": 1, "trans_prob": 0.2, "teleport": True, "collisions": False, "actors": 0}
CORNER_GOAL_AREAS = [(0, 0, 4, 4, 60)]
FIXED_POINT_SCALE = 64  # on the small maps of these tests


def run_thesis_task(world, method=None, **options):
    return zorbi.run(world, method=method, **THESIS_TASK | options)


def build_exact_model(result):
    grid = result.world.grid
    blocked_edges = [
        ((x, y), (x + dx, y + dy))
        for move, (dx, dy) in enumerate(MOVE_DELTAS)
        for y, x in np.argwhere(grid.barriers >> move & 1).tolist()
    ]
    return ExactModel(grid.free, result.scenario.trans_prob, blocked_edges)


def compute_exact_distances(model):
    """Return the optimal expected steps, as (start states, goal states)."""
    return np.column_stack([model.compute_optimal_steps(goal) for goal in model.points])


def fetch_records(simulation):
    records = simulation._run_query(lambda actor_group: list(actor_group.stream_records()))
    return [decode_record(record) for record in records]


def learn_flat_table(world, method, **options):
    """Return the exact model, and the learned steps as (start states, goal states)."""
    with zorbi.Simulation(world, method=method, **THESIS_TASK | options) as simulation:
        simulation.step(simulation.scenario.ticks)
        (record,) = fetch_records(simulation)
        values = record["value"][:, 1:] / FIXED_POINT_SCALE  # column 0 is the landmark
        return build_exact_model(simulation.finish()), values


# Flat methods


@pytest.mark.parametrize(("width", "optimal_rate"), [(10, 0.1071), (20, 0.0610), (30, 0.0431)])
def test_optimal_agent_matches_dynamic_programming(width, optimal_rate):
    result = run_thesis_task(f"open:{width}x{width}", "optimal", robots=20, ticks=10_000)
    assert result.goals_per_tick / 20 == pytest.approx(optimal_rate, rel=0.02)


def test_exact_values_agree_with_an_independent_solver():
    model, values = learn_flat_table("membranes:8x7:0.3", "optimal", ticks=0)
    expected = compute_exact_distances(model)
    np.testing.assert_allclose(values, expected, rtol=0.01)
    mdp = GridMdp.from_grid(run_thesis_task("membranes:8x7:0.3", ticks=0).world.grid)
    np.testing.assert_allclose(mdp.compute_optimal_steps(np.arange(len(expected))), expected, 1e-4)


@pytest.mark.parametrize(
    ("trans_prob", "final_learning_rate", "max_relative_error"), [(1, 0.4, 1e-9), (0.2, 0.01, 0.03)]
)
def test_dg_values_converge_to_exact_distances(trans_prob, final_learning_rate, max_relative_error):
    options = {"trans_prob": trans_prob, "final_learning_rate": final_learning_rate}
    options |= {"temperature": 5, "robots": 20, "ticks": 20_000}
    model, values = learn_flat_table("membranes:6x6:0.3", "dg", **options)
    expected = compute_exact_distances(model)
    assert np.abs(values - expected).mean() < max_relative_error * expected.mean()


def test_q_values_equal_the_discounted_reward_of_the_shortest_path():
    options = {"trans_prob": 1, "goal": (3, 0), "discount": 0.8, "temperature": 1}
    model, values = learn_flat_table("open:6x5", "q", ticks=30_000, learning_rate=1, **options)
    steps, q_values = model.compute_optimal_steps((3, 0)), (1 - 0.2 * values) / 0.8
    np.testing.assert_allclose(q_values[steps > 0, 3], 0.8 ** (steps[steps > 0] - 1), atol=0.01)
    other_goals = np.delete(q_values - np.eye(30) / 0.8, 3, axis=1)
    assert (other_goals < 1e-9).all()  # they are not learned


def test_learning_rate_follows_its_schedule():
    def compute_mean_value(**schedule):
        _, values = learn_flat_table("open:5x5", "dg", ticks=400, **schedule)
        return values.mean()

    decay = {"learning_rate": 0.9, "final_learning_rate": 0.1}
    assert (
        compute_mean_value(learning_rate=0.1)
        < compute_mean_value(**decay)
        < compute_mean_value(**decay, schedule_ticks=400)
        < compute_mean_value(learning_rate=0.9)
    )


# Goals


def test_robot_teleports_only_from_its_goal():
    options = {"goal": "8,0", "trans_prob": 1, "ticks": 3_000, "paths": True, "prior": "map"}
    result = run_thesis_task("open:9x9", "dg", **options)
    path = result.paths[:, 0]
    is_at_goal = (path == (8, 0)).all(axis=1)
    has_teleported = np.abs(np.diff(path, axis=0)).sum(axis=1) > 1
    assert is_at_goal.sum() == result.goals_reached > 100
    assert has_teleported.sum() > 100
    assert not (has_teleported & ~is_at_goal[:-1]).any()


@pytest.mark.parametrize("has_collisions", [False, True])
def test_goals_are_sampled_by_area_weight(has_collisions):
    areas = [(0, 0, 29, 29, 3), (30, 0, 59, 59, 0)]
    options = {"teleport": False, "collisions": has_collisions, "robots": 500, "ticks": 150}
    result = run_thesis_task("open:60x60", goal_areas=areas, **options)
    x, y = result.goals.T
    assert result.goals_reached > 250
    assert (x < 30).all()
    assert np.mean(y < 30) == pytest.approx(0.75, abs=0.08)


# Hierarchical methods


def test_thesis_routing_targets_the_next_landmark_on_the_shortest_path():
    landmarks = [(0, 0), (6, 4), (12, 0)]
    options = {"prior": "exact", "trans_prob": 1, "landmark_cells": landmarks, "ticks": 0}
    with zorbi.Simulation("open:13x5", method="hdg", **THESIS_TASK | options) as simulation:
        assert simulation.policy((12, 0))[0, 4] in (SOUTH, EAST)
        assert simulation.policy((12, 0))[4, 6] in (NORTH, EAST)
        assert (simulation.policy((0, 0))[0, 1:4] == WEST).all()
        assert simulation.regions[0, 6] == simulation.regions[4, 6]
        assert sorted(map(tuple, simulation.landmarks.tolist())) == landmarks


def test_thesis_routing_can_cycle_where_potential_routing_does_not():
    options = {"layout": "random", "landmarks": 12, "rings": 1, "halo": 0, "trans_prob": 1}
    options |= {"mapping": "voronoi"}
    assert layout_quality("rooms:17x17", routing="thesis", **options).trapped > 0
    assert layout_quality("rooms:17x17", **options).trapped == 0


def test_each_level_of_thesis_routing_lengthens_paths():
    options = {"method": "hdg-h", "landmarks": 54, "trans_prob": 0.2}
    stretches = [
        layout_quality("open:18x18", levels=level_count, **options).stretch
        for level_count in (1, 2, 3)
    ]
    assert 1 < stretches[0] < stretches[1] < stretches[2] < 2


@pytest.mark.parametrize("exploration", ["ue", "boltzmann"])
def test_landmark_exploration_reduces_throughput_until_it_decays(exploration):
    def count_goals(**options):
        result = run_thesis_task("open:12x12", "hdg", prior="exact", ticks=5_000, **options)
        return result.goals_reached

    exploring = {"landmark_exploration": exploration, "landmark_temperature": 100}
    if exploration == "ue":
        exploring["landmark_exploitation"] = 0
    decayed = exploring | {
        "final_landmark_exploitation": 1,
        "landmark_temperature": 0.01,
        "landmark_confidence": 0,
        "schedule_ticks": 9,
    }
    assert count_goals(**exploring) < 0.7 * count_goals(**decayed)


@pytest.mark.parametrize("method", ["hdgl", "hdgm"])
def test_learned_mappings_account_for_walls_and_membranes(method):
    options = {"to_mapping": True, "landmarks": 12, "robots": 20, "ticks": 8_000}
    result = run_thesis_task("membranes:13x13:0.25", method, **options)
    model, partition = build_exact_model(result), result.partition
    distances, is_free = compute_exact_distances(model), partition.region_of >= 0
    landmark_states = [model.state_by_point[x, y] for x, y in result.landmarks.tolist()]
    to_landmarks, from_landmarks = distances[:, landmark_states], distances[landmark_states].T

    def compute_nearest_fraction(landmark_distances, region_of):
        """Return the fraction of cells whose landmark is within 10% of the nearest."""
        assigned = np.take_along_axis(landmark_distances, region_of[is_free, None], axis=1)[:, 0]
        return np.mean(assigned <= 1.1 * landmark_distances.min(axis=1))

    nearest_from = compute_nearest_fraction(to_landmarks, partition.region_of)
    nearest_to = compute_nearest_fraction(from_landmarks, partition.to_region_of)
    assert min(nearest_from, nearest_to) >= 0.9
    assert compute_nearest_fraction(from_landmarks, partition.region_of) < 0.9
    quality = layout_quality(result)
    assert (quality.nearest_from, quality.nearest_to) == pytest.approx((nearest_from, nearest_to))


def test_dg_values_migrate_with_their_cells():
    def fetch_dg_values(simulation):
        """Return {(cell, target cell): (the cell's landmark, DG of each action)}."""
        entries = {}
        for record in fetch_records(simulation):
            dg = record["dg"][:, :, len(record["target_landmarks"]) :]
            for row, cell in enumerate(record["cells"].tolist()):
                for column, target in enumerate(record["target_cells"].tolist()):
                    entries[cell, target] = record["landmark_cell"], dg[row, :, column].tolist()
        return entries

    options = THESIS_TASK | {"method": "hdgm-random", "robots": 10, "landmarks": 3}
    with zorbi.Simulation("open:8x8", **options) as simulation:
        simulation.step(500)
        before = fetch_dg_values(simulation)
        supervisor = simulation._get_supervisor()
        supervisor.run_with_recovery(lambda tick_loop: tick_loop._repartition_regions())
        after = fetch_dg_values(simulation)
    shared_keys = before.keys() & after.keys()
    assert sum(before[key][0] != after[key][0] for key in shared_keys) > 50
    assert all(before[key][1] == after[key][1] for key in shared_keys)


def test_neighbour_limit_prunes_the_landmark_graph_but_leaves_it_connected():
    options = {"landmarks": 16, "robots": 10, "ticks": 1_100}
    unlimited, limited = (
        run_thesis_task("open:16x16", "hdgm", neighbours=limit, **options).partition
        for limit in (None, 1)
    )
    assert limited.rings.nnz == 16 + 2 * 15 < unlimited.rings.nnz  # self-loops and a spanning tree
    assert connected_components(limited.rings)[0] == 1


@pytest.mark.parametrize(("method", "min_shift"), [("kohonen", 0.65), (None, 0.85)])
def test_kohonen_landmarks_move_towards_frequent_goals(method, min_shift):
    """The mean landmark coordinate decreases by 0.69 cells ("kohonen") and 0.88 (no method).

    Squared error falls from 327 to 295 and 318, and stretch from 1.15 and 1.14 to 1.07 and 1.08.
    These bounds are for seed 0: with seeds 1 and 2 the shift is 0.38 to 1.03, and either measure
    of layout quality can increase.
    """
    options = {"kohonen": True, "landmarks": 16, "goal_areas": CORNER_GOAL_AREAS, "robots": 5}
    options |= {"layout": "random", "rings": 1, "halo": 0, "seed": 0}
    initial, final = (
        run_thesis_task("open:20x20", method, ticks=tick_count, **options)
        for tick_count in (0, 8_000)
    )
    assert initial.landmarks.mean() - final.landmarks.mean() > min_shift
    initial_quality, final_quality = layout_quality(initial), layout_quality(final)
    assert final_quality.squared_error < initial_quality.squared_error
    assert final_quality.stretch < initial_quality.stretch


def test_separator_layout_puts_its_first_landmark_in_the_doorway(write_map):
    world = write_map("....@....", "....@....", ".........", "....@....")
    ((x, y),) = run_thesis_task(world, layout="separator", landmarks=1, ticks=0).landmarks
    assert abs(x - 4) <= 1
    assert y == 2


def test_squared_error_measures_detours_through_landmarks(write_map):
    options = {"landmark_cells": [(0, 0), (3, 0)], "goal": "2,0", "teleport": True, "robots": 1}
    quality = layout_quality(write_map("...."), **options)
    assert quality.squared_error == pytest.approx(((4 - 2) ** 2 + (5 - 1) ** 2) / 4)
    assert quality.stretch == pytest.approx(1)


def test_membranes_block_one_direction_and_walls_block_both():
    for generator, has_one_way_edges in ("walls", False), ("membranes", True):
        grid = generate_grid(f"{generator}:40x30", 0)
        assert 0.05 < np.unpackbits(grid.barriers).sum() / (4 * 1_200) < 0.11
        assert (grid.exits != grid.undirected_exits).any() == has_one_way_edges


# Methods combined with other features


def build_scenario(method, **overrides):
    defaults = {"world": "membranes:14x12", "robots": 12, "ticks": 260, "remap_period": 50}
    return zorbi.Scenario(**THESIS_TASK | defaults | {"method": method, "paths": True} | overrides)


DETERMINISM_SCENARIOS = {
    "hdg-ue": build_scenario("hdg-ue"),
    "hdg-h": build_scenario("hdg-h", levels=3, branching=2),
    "hdgl": build_scenario("hdgl", to_mapping=True),
    "hdgm-kohonen with a TO mapping": build_scenario(
        "hdgm-kohonen", to_mapping=True, neighbours=2, goal_areas=CORNER_GOAL_AREAS
    ),
    "hdgm-kohonen with collisions": build_scenario(
        "hdgm-kohonen", teleport=False, collisions=True, mapping="random"
    ),
    "kohonen with a closure": build_scenario(
        None,
        kohonen=True,
        teleport=False,
        events=[{"kind": "closed", "area": [4, 0, 5, 7], "at": 70, "until": 150}],
    ),
}


@pytest.mark.parametrize("name", DETERMINISM_SCENARIOS)
def test_results_are_independent_of_host_count_and_resuming(tmp_path, monkeypatch, name):
    # Rendering the figures is slow.
    monkeypatch.setattr("zorbi.simulation.outputs.write_outputs", lambda *_: None)
    scenario = DETERMINISM_SCENARIOS[name]
    expected = zorbi.run(scenario)

    run_config = replace(build_run_config(scenario).replace_actor_count(4), actor_count=0)
    with zorbi.Simulation.from_run_config(run_config) as simulation:  # four in-process hosts
        distributed = simulation.run()

    with zorbi.Simulation(scenario, out=tmp_path, checkpoint_every=50) as simulation:
        simulation.step(165)
    with zorbi.Simulation.resume(tmp_path) as simulation:
        assert simulation.tick == 150
        resumed = simulation.run()

    for result in distributed, resumed:
        assert result.digest == expected.digest
        np.testing.assert_array_equal(result.paths, expected.paths)


@pytest.mark.parametrize("method", METHOD_PRESETS)
def test_every_method_delivers_all_orders_with_collisions(method):
    options = {"robots": 6, "demand": {"rate": 1, "orders": 8}, "remap_period": 200, "ticks": 1_000}
    result = zorbi.run("open:6x6", method=method, trans_prob=0.5, actors=0, **options)
    assert result.summary["orders"]["statuses"]["delivered"] == 8


def test_method_preset_does_not_override_explicit_settings():
    scenario = zorbi.Scenario(world="open:9x9", method="q", temperature=0.5, landmarks=2)
    assert (scenario.rule, scenario.landmarks) == ("q", 2)
    updated = zorbi.run(scenario, method="hdg", ticks=0).scenario
    assert (updated.rule, updated.all_goals, updated.temperature) == ("td", True, 0.5)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "dg", "world": "open:400x400"}, "160,000 cells needs 238.4 GiB"),
        ({"method": "hdgl", "world": "open:400x400"}, "flat table"),
        ({"method": "hgdm"}, "Did you mean 'hdgm'"),
        ({"remap": "hdgm"}, "`routing`"),
        ({"robots": 2, "collisions": True}, "`teleport` could put"),
        ({"goal": "3,3", "teleport": False}, "Set `teleport`"),
        ({"goal": "30,3"}, "off the 9×9 map"),
        ({"goal": "north"}, "a column and a row"),
        ({"goal_areas": [(20, 20, 30, 30, 2)]}, "area 1"),
        ({"landmark_cells": [(1, 1), (1, 1)]}, "1,1 twice"),
        ({"method": "optimal", "kohonen": True}, "exact `prior`"),
    ],
)
def test_invalid_settings_are_rejected(options, message):
    options = THESIS_TASK | {"world": "open:9x9"} | options
    with pytest.raises(zorbi.UserError, match=message):
        zorbi.run(options.pop("world"), **options)
