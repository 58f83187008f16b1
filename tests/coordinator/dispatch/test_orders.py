"""The order life cycle, through whole runs: timing, final statuses and edge cases."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import check_no_collision, generate_irregular_worlds

import zorbi
from coordinator.dispatch.results import DELIVERED
from tests.coordinator.dispatch.helpers import list_pickup_and_delivery_ticks, list_statuses


def check_deliveries(result):
    """Check every delivered order against the robots' recorded paths.

    Its carriers are at its first and last stops at the recorded ticks, and form an unbroken chain
    of hand-overs between adjacent robots.
    """
    order_book, paths = result.world.orders, result.paths
    deliveries, all_handovers = result.work.deliveries, result.work.handovers
    for order in np.flatnonzero(deliveries["status"] == DELIVERED):
        delivery = deliveries[order]
        handovers = all_handovers[all_handovers["order"] == order]
        start_index, end_index = order_book.stop_offsets[order : order + 2]
        stops = result.world.grid.convert_to_points(order_book.stops[start_index:end_index])
        carriers = [*handovers["giver"], delivery["robot"]]
        assert carriers[1:] == list(handovers["taker"])
        assert len(carriers) == delivery["carriers"]
        assert delivery["release"] < delivery["picked_up"] < delivery["delivered"]
        assert (paths[delivery["picked_up"], carriers[0]] == stops[0]).all()
        assert (paths[delivery["delivered"], carriers[-1]] == stops[-1]).all()
        giver_positions = paths[handovers["tick"], handovers["giver"]]
        taker_positions = paths[handovers["tick"], handovers["taker"]]
        assert (np.abs(giver_positions - taker_positions).sum(axis=1) == 1).all()


class TestTimingInACorridor:
    """The first order moves the only robot to cell 0, so the second order's ticks are known."""

    @pytest.fixture
    def time_second_order(self, write_map, write_orders):
        def run_scenario(**options):
            orders_path = write_orders((0, (1, 0), (0, 0)), (200, (4, 0), (19, 0)))
            result = zorbi.run(write_map("." * 20), robots=1, orders=orders_path, **options)
            return list_pickup_and_delivery_ticks(result)[1]

        return run_scenario

    def test_a_move_takes_one_tick(self, time_second_order):
        assert time_second_order() == (204, 219)

    def test_each_stop_takes_the_load_time(self, time_second_order):
        assert time_second_order(load_time=7) == (204 + 7, 219 + 14)

    def test_a_move_from_a_slow_cell_takes_longer(self, time_second_order):
        event = {"kind": "slow", "area": [8, 0, 11, 0], "speed_factor": 0.4}
        assert time_second_order(events=[event]) == (204, 219 + 4 * 1.5)

    def test_reversing_takes_two_quarter_turns(self, time_second_order):
        assert time_second_order(turn_time=3) == (204 + 6, 219 + 6)

    def test_seconds_are_converted_to_ticks_by_cell_size_and_speed(self, time_second_order):
        options = {"cell_size": 0.5, "speed": 2, "order_format": {"coordinates": "cells"}}
        assert time_second_order(load_time="2s", **options) == (204 + 8, 219 + 16)


@pytest.mark.parametrize("mode", ["roam", "relay"])
@pytest.mark.parametrize("robot_count", [3, 60])
def test_every_order_is_delivered_exactly_once(mode, robot_count):
    order_count = 5 * robot_count
    demand = {"rate": 1, "orders": order_count}

    result = zorbi.run(
        "warehouse:50x26:1", robots=robot_count, demand=demand, mode=mode, load_time=2, paths=True
    )

    deliveries = result.work.deliveries
    assert set(list_statuses(result)) == {"delivered"}
    assert result.goals_reached == 2 * order_count
    assert result.summary["ticks"] == deliveries["delivered"].max() == len(result.paths) - 1
    check_deliveries(result)
    check_no_collision(result.paths)
    stop_territories = result.work.territory_map.ravel()[result.world.orders.stops].reshape(-1, 2)
    crosses_boundary = stop_territories[:, 0] != stop_territories[:, 1]
    assert crosses_boundary.any() == (mode == "relay")
    assert (deliveries["carriers"][crosses_boundary] > 1).all()


@st.composite
def generate_events(draw, width, height, robot_count):
    start_tick = draw(st.integers(0, 60))
    interval = {"at": start_tick, "until": draw(st.none() | st.integers(start_tick + 1, 120))}
    min_x, min_y = draw(st.integers(0, width - 1)), draw(st.integers(0, height - 1))
    max_x = min(min_x + draw(st.integers(0, 3)), width - 1)
    max_y = min(min_y + draw(st.integers(0, 3)), height - 1)
    area = {"area": [min_x, min_y, max_x, max_y]}
    events = [
        {"kind": "closed", **area},
        {"kind": "slow", "speed_factor": 0.3, **area},
        {"kind": "slippery", "trans_prob": 0.3, **area},
        {"kind": "wall", "side": "east", "pass_prob": draw(st.sampled_from([0, 0.4])), **area},
        {"kind": "breakdown", "robot": draw(st.integers(0, robot_count - 1))},
    ]
    return interval | draw(st.sampled_from(events))


@settings(max_examples=80)
@given(
    generate_irregular_worlds(), st.sampled_from(["roam", "relay"]), st.integers(1, 6), st.data()
)
def test_every_order_ends_under_random_events(write_map, world, mode, robot_count, data):
    rows, membranes = world
    event_strategy = generate_events(len(rows[0]), len(rows), robot_count)
    options = {
        "events": data.draw(st.lists(event_strategy, max_size=4)),
        "demand": {"rate": 0.2, "orders": 15},
        "load_time": data.draw(st.integers(0, 3)),
        "prior": data.draw(st.sampled_from(["map", "none"])),
    }
    map_path = write_map(*rows)
    try:
        result = zorbi.run(
            map_path, membranes=membranes, robots=robot_count, mode=mode, paths=True, **options
        )
    except zorbi.UserError as error:
        expected_messages = "no free cell", "already blocked", "do not fit"
        assert any(message in str(error) for message in expected_messages)
        return
    assert not {"unreleased", "unfinished"} & set(list_statuses(result))
    if robot_count == 1 and not options["events"]:
        assert set(list_statuses(result)) == {"delivered"}
    check_deliveries(result)
    check_no_collision(result.paths)


def test_a_pickup_and_a_drop_off_on_one_cell_take_a_tick_each(write_orders):
    result = zorbi.run("open:5x5", robots=1, orders=write_orders((0, (2, 2), (2, 2))))

    [(pickup_tick, delivery_tick)] = list_pickup_and_delivery_ticks(result)
    assert delivery_tick == pickup_tick + 1


def test_an_empty_order_file_gives_an_empty_run_with_valid_outputs(write_orders, tmp_path):
    result = zorbi.run("open:5x5", orders=write_orders(), out=tmp_path / "run")

    assert (result.summary["ticks"], result.goals_reached) == (0, 0)
    assert len((tmp_path / "run" / "deliveries.csv").read_text().splitlines()) == 1
    assert zorbi.run("open:5x5", orders=write_orders(), ticks=50).goals_reached == 0


def test_a_tick_limit_distinguishes_unfinished_from_unreleased(write_map, write_orders):
    orders_path = write_orders((0, (0, 0), (29, 0)), (500, (0, 0), (1, 0)))

    result = zorbi.run(write_map("." * 30), robots=1, orders=orders_path, ticks=20)

    assert list_statuses(result) == ["unfinished", "unreleased"]


def test_a_stop_in_a_disconnected_component_is_unreachable(write_map, write_orders):
    orders_path = write_orders((0, (0, 0), (6, 0)), (0, (0, 0), (3, 1)))

    result = zorbi.run(write_map("....@..", "....@.."), robots=2, orders=orders_path)

    assert list_statuses(result) == ["unreachable", "delivered"]
    assert "4 of the 12 free cells" in " ".join(result.summary["notes"])


def test_robots_do_not_enter_a_dead_end_behind_a_membrane(write_map):
    result = zorbi.run(
        write_map("......", "....@@"),
        robots=3,
        membranes=[((3, 0), (4, 0))],
        trans_prob=0.2,
        prior="none",
        paths=True,
    )

    assert result.paths[..., 0].max() == 3
    assert "such as 4,0, are unreachable" in " ".join(result.summary["notes"])


def test_the_map_prior_covers_cells_that_a_previous_run_did_not_explore(tmp_path):
    zorbi.run("open:10x10", robots=1, ticks=50, prior="none", out=tmp_path)
    demand = {"rate": 0.2, "orders": 25}

    result = zorbi.run("open:10x10", robots=1, demand=demand, start_from=str(tmp_path))

    assert set(list_statuses(result)) == {"delivered"}
