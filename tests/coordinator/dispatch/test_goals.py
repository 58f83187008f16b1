import numpy as np
import pytest

import zorbi
from tests.coordinator.dispatch.helpers import list_statuses


def test_an_idle_robot_leaves_a_dead_end_for_a_robot_with_an_order(write_map, write_orders):
    orders_path = write_orders(*((60 * index, (0, 0), (9, 0)) for index in range(10)))
    map_path = write_map("..........", "....@@@@@@", "....@@@@@@")

    results = [zorbi.run(map_path, robots=4, orders=orders_path, seed=seed) for seed in range(5)]

    assert {status for result in results for status in list_statuses(result)} == {"delivered"}
    deliveries = np.concatenate([result.work.deliveries for result in results])
    delivery_ticks = deliveries["delivered"] - deliveries["release"]
    # Measured over these 50 orders: a minimum of 16 ticks, a mean of 30.74 and a maximum of 61.
    # The maximum depends on the seed: over seeds 0 to 39 it is 85.
    assert delivery_ticks.min() > 0
    assert delivery_ticks.mean() <= 31
    assert delivery_ticks.max() <= 61


def test_deadlocked_orders_end_as_stuck_with_their_cells(write_map, write_orders):
    orders_path = write_orders((0, (0, 0), (7, 0)), (0, (7, 0), (0, 0)))

    result = zorbi.run(write_map("." * 8), robots=2, orders=orders_path)

    assert list_statuses(result) == ["stuck", "stuck"]
    assert (result.work.deliveries["end_cell"] >= 0).all()


@pytest.mark.parametrize("planner", ["zorbi", "pibt"])
def test_a_trip_longer_than_the_stall_timeout_is_not_a_stall(write_orders, planner):
    orders_path = write_orders((0, (0, 0), (1199, 0)))

    result = zorbi.run("open:1200x2", robots=1, orders=orders_path, planner=planner)

    assert list_statuses(result) == ["delivered"]
