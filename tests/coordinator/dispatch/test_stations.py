import numpy as np
import pytest

import zorbi
from tests.coordinator.dispatch.helpers import list_statuses


def compute_mean_delivery_interval(result):
    return np.diff(np.sort(result.work.deliveries["delivered"])).mean()


@pytest.mark.parametrize("depth", [1, 4])
def test_a_station_in_a_dead_end_runs_near_capacity(write_map, write_orders, depth):
    rows = ["." * 12 + "@" * depth] * 9
    rows[4] = "." * (12 + depth)
    orders = [(0, (index % 7, index % 9), (11 + depth, 4)) for index in range(60)]

    result = zorbi.run(write_map(*rows), robots=15, orders=write_orders(*orders), load_time=5)

    service_ticks = 5 + 2 * depth + 1
    assert set(list_statuses(result)) == {"delivered"}
    assert compute_mean_delivery_interval(result) < 1.3 * service_ticks


def test_station_cap_limits_the_inbound_robots(write_orders):
    orders_path = write_orders(*((0, (x, 0), (10, 19)) for x in range(20)))
    inbound_counts = []

    with zorbi.Simulation("open:20x20", robots=20, orders=orders_path, station_cap=2) as simulation:
        for _ in range(100):
            simulation.step()
            inbound_counts.append((simulation.goals == (10, 19)).all(axis=1).sum())

    assert max(inbound_counts) == 2


def test_the_automatic_cap_does_not_starve_a_distant_station(write_orders):
    orders = [(0, (index % 10, index % 17), (99, 10)) for index in range(300)]

    result = zorbi.run("open:100x20", robots=60, orders=write_orders(*orders), load_time=4)

    service_ticks = 4 + 1
    assert compute_mean_delivery_interval(result) < 1.25 * service_ticks
