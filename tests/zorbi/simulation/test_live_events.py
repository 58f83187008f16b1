"""An added event becomes part of the scenario, which then reproduces the run from tick 0."""

import shutil

import numpy as np
import pytest
from multi_host import create_multi_host_simulation

import zorbi
from coordinator.dispatch.results import ORDER_STATUSES
from zorbi.simulation.replay import Replay

DEFAULTS = {"robots": 20, "trans_prob": 0.9, "ticks": 170, "actors": 0}
ORDERS = {"demand": {"rate": 0.3, "orders": 40}}
KINDS = {
    "collisions": {},
    "no-collisions": {"collisions": False},  # its ticks are not coordinated until the first edit
    "thesis": {"collisions": False, "method": "hdg-ue", "remap": "hdgm", "remap_period": 40},
    "gossip": {"collisions": False, "gamma": "gossip", "gamma_delay": 15},
    "sensors": {"sensor_noise": 0.1},
    "roam": ORDERS,
    "relay": {"mode": "relay", **ORDERS},
}


def step_and_add_events(simulation):
    simulation.step(37)
    simulation.add_event("wall", area=[3, 0, 3, 6], side="east")
    simulation.add_event("slow", area=[10, 0, 16, 6], speed_factor=0.05)
    simulation.step(26)
    simulation.add_event("closed", area=[10, 10, 12, 12], at=80, until=120)
    simulation.step(30)
    simulation.add_event("cleared", area=[0, 0, 5, 3])
    simulation.add_event("breakdown", robot=0, until=150)
    simulation.step(44)


@pytest.mark.parametrize("kind", KINDS)
def test_an_edited_run_on_three_hosts_is_repeated_on_one(kind):
    scenario = zorbi.Scenario(world="rooms:30x20", **DEFAULTS | KINDS[kind])
    with create_multi_host_simulation(scenario, 3) as simulation:
        step_and_add_events(simulation)
        edited = simulation.finish()
    assert zorbi.run(edited.scenario).digest == edited.digest
    assert zorbi.run(scenario, ticks=137).digest != edited.digest


def test_a_run_resumes_from_a_checkpoint_older_than_its_first_edit(tmp_path):
    options = DEFAULTS | KINDS["no-collisions"] | {"checkpoint_every": 30}
    with zorbi.Simulation("rooms:30x20", out=tmp_path / "run", **options) as simulation:
        simulation.step(37)
        simulation.add_event("closed", area=[10, 10, 12, 12])
        shutil.copytree(tmp_path / "run", tmp_path / "copy")
        simulation.step(133)
        expected = simulation.digest()
    with zorbi.Simulation.resume(tmp_path / "copy") as resumed:
        assert resumed.tick == 30
        assert resumed.run().digest == expected


def test_orders_aborted_before_an_edit_are_aborted_in_the_rerun(write_map, write_orders):
    """Two robots cannot pass in a corridor. Knowing of the reopening would delay the timeout."""
    orders_path = write_orders((0, (0, 0), (4, 0)))
    with zorbi.Simulation(
        write_map("....."), robots=2, orders=orders_path, ticks=1_200
    ) as simulation:
        simulation.step(1_150)
        assert ORDER_STATUSES[simulation.work.deliveries["status"][0]] == "stuck"
        simulation.add_event("closed", area=[2, 0, 2, 0], until=1_190)
        edited = simulation.run()
    rerun = zorbi.run(edited.scenario)
    assert rerun.digest == edited.digest
    np.testing.assert_array_equal(rerun.work.deliveries, edited.work.deliveries)


def test_saved_session_reruns_from_its_directory_alone_and_the_run_continues(tmp_path, write_map):
    world = write_map(*["." * 18] * 14)
    with zorbi.Simulation(world, paths=True, **DEFAULTS | ORDERS) as simulation:
        step_and_add_events(simulation)
        digest = simulation.digest()
        simulation.save(tmp_path / "saved")
        with pytest.raises(zorbi.UserError, match="contains a previous run"):
            simulation.save(tmp_path / "saved")
        later = simulation.run()
    assert zorbi.run(later.scenario).digest == later.digest

    (tmp_path / "grid.map").unlink()
    moved = (tmp_path / "saved").rename(tmp_path / "moved")
    rerun = zorbi.run(moved / "session.toml")
    assert rerun.digest == digest == Replay(moved).digest()
    np.testing.assert_array_equal(rerun.paths, Replay(moved).paths)


def test_no_robot_crosses_an_added_wall_until_it_is_cleared():
    with zorbi.Simulation("open:8x8", robots=12, paths=True) as simulation:
        simulation.step(20)
        simulation.add_event("wall", area=[3, 0, 3, 6], side="east")
        simulation.step(100)
        simulation.add_event("cleared", area=[4, 0, 7, 7])  # from the east of the wall
        simulation.step(100)
        x, y = simulation.finish().paths.T
    crossed = ((x[:, :-1] + x[:, 1:] == 7) & (y[:, 1:] < 7)).any(axis=0)
    assert crossed[:20].any() and crossed[120:].any()
    assert not crossed[20:120].any()


def test_tables_scaled_for_default_speed_handle_very_slow_cells():
    slow = {"kind": "slow", "area": [0, 0, 29, 29], "speed_factor": 0.05}
    options = {"robots": 600, "landmarks": 9, "collisions": False, "ticks": 2_500}
    from_start, after_start = (
        zorbi.run("maze:30x30", events=[slow | {"at": at}], **options) for at in (0, 1)
    )
    assert after_start.goals_reached == pytest.approx(from_start.goals_reached, rel=0.05)


@pytest.mark.parametrize(
    ("event", "expected_message"),
    [
        ({"kind": "closed", "area": [0, 0, 1, 1], "at": 3}, "earliest is 5"),
        ({"kind": "closed", "area": [0, 0, 9, 1]}, "off the map"),
        ({"kind": "slipery", "area": [0, 0, 1, 1]}, "Did you mean 'slippery'"),
        ({"kind": "breakdown", "robot": 4}, "no robot 4"),
    ],
)
def test_rejected_event_leaves_the_run_unchanged(event, expected_message):
    with zorbi.Simulation("open:6x6", robots=4, ticks=30) as simulation:
        simulation.step(5)
        with pytest.raises(zorbi.UserError, match=expected_message):
            simulation.add_event(**event)
        assert simulation.run().digest == zorbi.run("open:6x6", robots=4, ticks=30).digest
