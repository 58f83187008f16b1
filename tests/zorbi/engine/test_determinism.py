"""A run is a function of its scenario and seed, however it is distributed, paused or resumed."""

import shutil

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from multi_host import run_on_hosts
from oracles import generate_irregular_worlds

import zorbi
from regions.tables.arrays import VECTOR_WIDTH
from zorbi.runtime.cluster.session import open_ray_session

EVENTS = [
    {"kind": "closed", "area": [10, 0, 12, 14], "at": 33, "until": 110},
    {"kind": "slow", "area": [0, 0, 8, 8], "speed_factor": 0.4, "at": 70},
    {"kind": "wall", "area": [15, 0, 15, 23], "side": "east", "pass_prob": 0.5},
    {"kind": "breakdown", "robot": 3, "at": 50, "until": 95},
]
ORDERS = {"demand": {"rate": 1, "orders": 60}, "load_time": 2, "turn_time": 0.5, "ticks": None}
BATTERY = {"battery_life": 60, "charge_time": 10, "chargers": [(1, 1), (22, 22)]}
KINDS = {
    "no-collisions": {"collisions": False, "prior": "none"},
    "td": {"collisions": False, "rule": "td", "exploration": "boltzmann", "prior": "none"},
    "dense": {"robots": 150, "levels": 2},
    "events": {"events": EVENTS},
    "sensor-noise": {"events": EVENTS, "sensor_noise": 0.4},
    "roam": {"events": EVENTS, **ORDERS, **BATTERY},
    "relay": {"events": EVENTS, "mode": "relay", **ORDERS},
}


def build_scenario(kind, **changes):
    defaults = {
        "world": "rooms:24x24",
        "robots": 30,
        "landmarks": 12,
        "ticks": 143,
        "trans_prob": 0.7,
    }
    return zorbi.Scenario(**defaults | {"paths": True, "actors": 0} | KINDS[kind] | changes)


def assert_same_results(actual, expected):
    for key in "digest", "ticks", "goals_reached", "handoffs":
        assert actual.summary[key] == expected.summary[key]
    assert actual.summary.get("orders") == expected.summary.get("orders")
    np.testing.assert_array_equal(actual.paths, expected.paths)
    np.testing.assert_array_equal(actual.curve, expected.curve)


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("host_count", [2, 12])
def test_result_is_independent_of_host_count(kind, host_count):
    assert_same_results(
        zorbi.run(build_scenario(kind)), run_on_hosts(build_scenario(kind), host_count)
    )


@settings(max_examples=40)
@given(
    generate_irregular_worlds(),
    st.integers(2, 9),
    st.booleans(),
    st.sampled_from(["counting", "td"]),
    st.sampled_from([0, 0.5]),
)
def test_no_robot_is_lost_or_duplicated_between_hosts_on_irregular_maps(
    write_map, world, host_count, collisions, rule, sensor_noise
):
    rows, membranes = world
    options = {
        "world": write_map(*rows),
        "membranes": membranes,
        "collisions": collisions,
        "rule": rule,
        "sensor_noise": sensor_noise,
    }
    cell_count = zorbi.run(zorbi.Scenario(**options), ticks=0).summary["cells"]
    options |= {
        "robots": max(cell_count // 3, 2),
        "landmarks": min(cell_count, 9),
        "trans_prob": 0.5,
    }
    scenario = zorbi.Scenario(**options, ticks=75, paths=True, actors=0)
    distributed = run_on_hosts(scenario, host_count)
    assert distributed.positions.shape == (scenario.robots, 2)
    assert_same_results(zorbi.run(scenario), distributed)


def test_ray_actors_give_the_in_process_result():
    with open_ray_session():
        for kind, actors, expected in (
            ("td", 1, 1),
            ("no-collisions", "regions", 4),
            ("relay", 2, 2),
        ):
            result = zorbi.run(build_scenario(kind, actors=actors, landmarks=4))
            assert result.summary["actors"] == expected
            assert result.summary["bytes_exchanged"] > 0
            assert_same_results(result, zorbi.run(build_scenario(kind, landmarks=4)))
        with_plugin = build_scenario(
            "dense", planner=lambda situation: situation.shortest + situation.rng.random(5)
        )
        assert_same_results(zorbi.run(with_plugin, actors=2), zorbi.run(with_plugin))
        with pytest.raises(zorbi.UserError, match=r"^your code \S+ raised ZeroDivisionError"):
            zorbi.run(with_plugin, actors=1, planner=lambda _: 1 / 0)


@pytest.mark.parametrize("kind", KINDS)
def test_stepping_and_queries_do_not_change_the_result(kind):
    with zorbi.Simulation(build_scenario(kind)) as simulation:
        for ticks in 1, 9, 23, 17, 50:
            simulation.step(ticks)
            simulation.policy(tuple(simulation.positions[0]))
            simulation.digest()
        assert_same_results(simulation.run(), zorbi.run(build_scenario(kind)))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("interruption_tick", [5, 75])
def test_resumed_run_equals_uninterrupted_run(
    tmp_path, kind, interruption_tick, without_final_outputs
):
    periods = {"checkpoint_every": 10, "gamma_period": 50, "sync_period": 10}
    reference = zorbi.run(build_scenario(kind, **periods), out=tmp_path / "reference")
    with zorbi.Simulation(
        build_scenario(kind, **periods), out=tmp_path / "interrupted"
    ) as simulation:
        simulation.step(interruption_tick)
    moved_directory = shutil.move(tmp_path / "interrupted", tmp_path / "moved")
    with zorbi.Simulation.resume(moved_directory) as simulation:
        assert simulation.tick == interruption_tick - 5
        assert_same_results(simulation.run(), reference)
    assert (moved_directory / "goals.csv").read_text() == (
        tmp_path / "reference" / "goals.csv"
    ).read_text()


def test_digest_depends_on_seed_and_on_every_learned_array(tmp_path):
    result = zorbi.run(build_scenario("dense", rule="td"), out=tmp_path)
    assert result.digest != zorbi.run(build_scenario("dense", rule="td", seed=1)).digest

    with zorbi.Simulation.resume(tmp_path) as simulation:
        host = simulation._run_query(lambda actors: actors.call_hosts(lambda host: host))[0]
        tables, traffic = host.state.tables, host.traffic
        arrays = tables.dg, tables.transition_counts, tables.cost, tables.ticks_per_move
        for array in *arrays, tables.value[:-VECTOR_WIDTH], traffic.rates, traffic.traffic_counts:
            assert simulation.digest() == result.digest
            array.view(np.uint8)[:] ^= 1
            assert simulation.digest() != result.digest
            array.view(np.uint8)[:] ^= 1


def test_ticks_submitted_after_the_last_order_have_no_effect():
    scenario = build_scenario("relay", gamma="incremental", gamma_period=10, gamma_measure=10)
    with zorbi.Simulation(scenario) as simulation:
        for _ in range(2_000):
            simulation.step()
        stepped = simulation.run()
    reference = zorbi.run(scenario)
    assert_same_results(stepped, reference)
    assert len(stepped.gamma) == len(reference.gamma)
