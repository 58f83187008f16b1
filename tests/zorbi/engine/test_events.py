import numpy as np
import pytest
from oracles import ExactModel

import zorbi
from coordinator.dispatch.results import ORDER_STATUSES

RING_MAP = "...........", ".@@@@@@@@@.", ".@@@@@@@@@.", "..........."
SHORT_PATH_AREA = {"area": [1, 0, 9, 0]}


def list_statuses_and_steps(result):
    return [
        (ORDER_STATUSES[row["status"]], row["delivered"] - row["picked_up"])
        for row in result.work.deliveries
    ]


@pytest.fixture
def deliver_across_ring(write_map, write_orders):
    """One robot carries a parcel along the top row at each release: 10 steps, or 16 by detour."""

    def run_deliveries(releases, events, **options):
        orders_path = write_orders(*((release, (0, 0), (10, 0)) for release in releases))
        return list_statuses_and_steps(
            zorbi.run(write_map(*RING_MAP), robots=1, orders=orders_path, events=events, **options)
        )

    return run_deliveries


def test_robots_avoid_a_closed_aisle_and_use_it_again_when_it_reopens(deliver_across_ring):
    closed = {"kind": "closed", "at": 100, "until": 300, **SHORT_PATH_AREA}
    assert [steps for _, steps in deliver_across_ring([0, 150, 400], [closed])] == [10, 16, 10]


def test_frozen_regions_do_not_find_the_detour(deliver_across_ring):
    closed = {"kind": "closed", "at": 100, "area": [5, 0, 5, 0]}
    assert [status for status, _ in deliver_across_ring([0, 150], [closed], freeze_at=50)] == [
        "delivered",
        "stuck",
    ]


def test_slow_cells_are_avoided_until_the_event_ends(deliver_across_ring):
    slow = {"kind": "slow", "speed_factor": 0.25, "until": 1000, "area": [5, 0, 7, 0]}
    steps = [steps for _, steps in deliver_across_ring([0, 200, 400, 1100], [slow])]
    assert steps[-2:] == [16, 10]


@pytest.mark.parametrize(("pass_prob", "expected_steps"), [(0.9, 10), (0.02, 16)])
def test_porous_wall_is_crossed_only_if_that_is_faster(
    deliver_across_ring, pass_prob, expected_steps
):
    wall = {"kind": "wall", "area": [5, 0, 5, 0], "side": "east", "pass_prob": pass_prob}
    assert (
        np.median([steps for _, steps in deliver_across_ring(range(0, 2000, 100), [wall])])
        == expected_steps
    )


def test_robots_slip_in_a_slippery_zone_alone():
    slippery = {"kind": "slippery", "area": [0, 0, 9, 19], "trans_prob": 0.2}
    paths = zorbi.run("open:20x20", robots=20, events=[slippery], paths=True).paths
    is_two_cell_move = np.abs(np.diff(paths, axis=0)).sum(axis=2) == 2
    assert set(paths[:-1][is_two_cell_move][:, 0]) == set(range(10))


def test_an_order_waits_for_its_station_to_reopen_and_ends_if_it_never_will(
    write_map, write_orders
):
    orders_path = write_orders((10, (0, 0), (10, 0)), (10, (0, 0), (10, 3)), (10, (0, 0), (3, 3)))
    events = [
        {"kind": "closed", "area": [10, 0, 10, 0], "until": 5000},
        {"kind": "closed", "area": [10, 3, 10, 3]},
    ]
    result = zorbi.run(write_map(*RING_MAP), robots=1, orders=orders_path, events=events)
    assert [status for status, _ in list_statuses_and_steps(result)] == [
        "delivered",
        "unreachable",
        "delivered",
    ]
    assert (
        result.work.deliveries["delivered"][2] < 100 < 5000 < result.work.deliveries["delivered"][0]
    )


def test_robots_leave_a_closure_and_none_enters():
    closed = {"kind": "closed", "area": [4, 4, 15, 15], "at": 50}
    paths = zorbi.run("open:20x20", robots=30, ticks=300, events=[closed], paths=True).paths
    is_inside = ((paths >= 4) & (paths <= 15)).all(axis=2)
    assert is_inside[50].any()
    assert not is_inside[100:].any()
    assert not (is_inside[51:] & ~is_inside[50:-1]).any()


def test_wall_through_regions_and_closed_landmark_trap_no_robot():
    with zorbi.Simulation("open:24x24") as simulation:
        x, y = simulation.landmarks[5].tolist()
    events = [
        {"kind": "wall", "area": [11, 0, 11, 22], "side": "east", "at": 20},
        {"kind": "closed", "area": [x, y, x, y], "at": 20},
    ]
    free = np.ones((24, 24), bool)
    free[y, x] = False
    wall = [edge for row in range(23) for edge in (((11, row), (12, row)), ((12, row), (11, row)))]
    model = ExactModel(free, blocked_edges=wall)
    with zorbi.Simulation("open:24x24", robots=1, events=events) as simulation:
        simulation.step(21)
        goals = model.sample_goals(20)
        assert model.compute_efficiency(goals, [simulation.policy(goal) for goal in goals]) > 0.95


@pytest.mark.parametrize(("until", "expected_status"), [(None, "broken_down"), (400, "delivered")])
def test_a_loaded_robot_that_breaks_down_is_an_obstacle(
    write_map, write_orders, until, expected_status
):
    orders_path = write_orders((100, (0, 0), (10, 0)), (200, (0, 0), (10, 0)))
    first = zorbi.run(write_map(*RING_MAP), robots=2, orders=orders_path).work.deliveries[0]
    breakdown = {
        "kind": "breakdown",
        "robot": first["robot"].item(),
        "at": first["picked_up"].item() + 5,
    }
    result = zorbi.run(
        write_map(*RING_MAP), robots=2, orders=orders_path, events=[breakdown | {"until": until}]
    )
    assert list_statuses_and_steps(result)[0][0] == expected_status
    assert list_statuses_and_steps(result)[1] == ("delivered", 16)


def test_an_order_that_a_broken_robot_had_not_picked_up_goes_to_another(write_orders):
    orders_path = write_orders((0, (19, 19), (0, 0)))
    first = zorbi.run("open:20x20", robots=2, orders=orders_path).work.deliveries["robot"].item()
    result = zorbi.run(
        "open:20x20",
        robots=2,
        orders=orders_path,
        events=[{"kind": "breakdown", "robot": first, "at": 2}],
    )
    assert result.work.deliveries[["status", "robot"]].item() == (
        ORDER_STATUSES.index("delivered"),
        1 - first,
    )


@pytest.mark.parametrize("until", [None, 5000])
def test_loaded_robot_exits_a_closure_towards_its_goal(write_map, write_orders, until):
    world, orders_path = write_map("." * 20), write_orders((50, (0, 0), (19, 0)))
    picked_up = zorbi.run(world, robots=1, orders=orders_path).work.deliveries["picked_up"].item()
    closed = {"kind": "closed", "area": [3, 0, 17, 0], "at": picked_up + 4, "until": until}
    assert list_statuses_and_steps(
        zorbi.run(world, robots=1, orders=orders_path, events=[closed])
    ) == [("delivered", 19)]


def test_the_td_rule_keeps_what_it_learned_through_an_event():
    breakdown = {"kind": "breakdown", "robot": 0, "at": 6000, "until": 6005}
    options = {"robots": 5, "ticks": 8000, "rule": "td", "prior": "none", "events": [breakdown]}
    before, after = zorbi.run("open:10x10", **options).curve[:, 1].reshape(4, -1).mean(axis=1)[2:]
    assert after > 0.75 * before > 0.5


def test_throughput_recovers_when_every_other_aisle_closes_and_reopens():
    def measure_rates(**interval):
        events = [{"kind": "closed", "area": [3, y, 56, y], **interval} for y in range(4, 29, 6)]
        curve = zorbi.run("warehouse:60x31:1", robots=120, ticks=3000, events=events).curve[:, 1]
        return curve[1300:2000].mean(), curve[2300:].mean()

    (always_closed, _), (_, never_closed) = measure_rates(), measure_rates(at=5000)
    closed, reopened = measure_rates(at=1000, until=2000)
    assert always_closed < 0.95 * never_closed
    assert closed > 0.9 * always_closed
    assert reopened > 0.9 * never_closed
