import json
import math
from datetime import datetime

import numpy as np
import pytest

from coordinator.dispatch.results import DELIVERY, HANDOVER, ORDER_STATUSES, OrderResults
from worlds.frame import Frame
from worlds.grid import Grid
from worlds.order_book import OrderBook
from worlds.units import Clock
from worlds.world import World
from zorbi.answers import compute_order_metrics, delivery_percentile
from zorbi.results.formatting import format_order_metrics

TICK_CLOCK = Clock()  # without a time scale


def build_run(orders, *, stops=None, service_ticks=1, frame=None, end_cell=-1):
    """Return the order results and the world of a synthetic run on an open 10×5 grid.

    Each order is (release tick, delivery tick), or (release tick, status) if it is undelivered.
    """
    deliveries = np.zeros(len(orders), DELIVERY)
    for index, (release_tick, end) in enumerate(orders):
        status, delivery_tick = (end, -1) if isinstance(end, str) else ("delivered", end)
        status_code = ORDER_STATUSES.index(status)
        deliveries[index] = status_code, release_tick, -1, delivery_tick, 0, 1, end_cell
    stop_cells = np.array(stops or [(0, 1)] * len(orders), np.int32).ravel()
    order_book = OrderBook(
        names=[""] * len(orders),
        release_ticks=deliveries["release"],
        stop_offsets=np.arange(len(orders) + 1) * 2,
        stops=stop_cells,
        dwell_ticks=np.zeros_like(stop_cells),
    )
    order_results = OrderResults(
        deliveries=deliveries,
        handovers=np.zeros(0, HANDOVER),
        territory_map=np.zeros((5, 10), np.int32),
        service_ticks=np.full(len(stop_cells), service_ticks),
        working_ticks=0,
        charging_ticks=0,
        depleted_battery_ticks=0,
    )
    return order_results, World(Grid.from_mask(np.ones((5, 10))), frame, orders=order_book)


def compute_metrics(run, clock=TICK_CLOCK, *, tick_count=100, warm_up_ticks=0, delay=None):
    """Return the metrics for 2 robots, after checking that they round-trip through strict JSON."""
    metrics = compute_order_metrics(
        *run, clock, tick_count=tick_count, robot_count=2, warm_up_ticks=warm_up_ticks, delay=delay
    )
    assert json.loads(json.dumps(metrics, allow_nan=False)) == metrics
    return metrics


def test_delivery_time_is_measured_from_release():
    metrics = compute_metrics(build_run([(0, 10), (5, 25), (50, 80), (50, 90)]), Clock(0.5))

    assert metrics["delivery_time"] == {
        "ticks": {"mean": 25, "p50": 30, "p90": 40, "p95": 40, "p99": 40, "max": 40},
        "seconds": {"mean": 12.5, "p50": 15, "p90": 20, "p95": 20, "p99": 20, "max": 20},
    }
    assert metrics["throughput"] == pytest.approx({"per_tick": 0.04, "per_hour": 288})


@pytest.mark.parametrize("order_count", [1, 2, 19, 20, 21, 101, 500])
def test_a_percentile_is_the_higher_order_statistic(order_count):
    delivery_ticks = np.random.default_rng(order_count).permutation(order_count) * 3
    order_results, _ = build_run([(0, tick) for tick in delivery_ticks.tolist()])

    for percent in 0, 50, 90, 95, 99, 100:
        expected = np.percentile(delivery_ticks, percent, method="higher")
        assert delivery_percentile(order_results, percent, 0) == expected


@pytest.mark.parametrize("status", ["unfinished", "unreachable", "stuck", "broken_down"])
def test_an_undelivered_order_has_an_infinite_delivery_time(status):
    order_results, world = build_run([(0, 10)] * 18 + [(0, status)] * 2)

    metrics = compute_metrics((order_results, world))

    lines = format_order_metrics(metrics, TICK_CLOCK)
    assert delivery_percentile(order_results, 95, 0) == math.inf
    assert metrics["late_share"] == 0.1
    assert "mean never, p50 10 ticks, p90 never, p95 never" in lines[1]


def test_unreleased_orders_are_reported_separately():
    metrics = compute_metrics(build_run([(0, 10), (500, "unreleased")]))

    lines = format_order_metrics(metrics, TICK_CLOCK)
    assert (metrics["counted"], metrics["late"], metrics["statuses"]["unreleased"]) == (1, 0, 1)
    assert any("before the release of 1 order" in line for line in lines)


def test_orders_released_during_the_warm_up_are_excluded():
    metrics = compute_metrics(build_run([(0, "stuck"), (49, 99), (50, 57)]), warm_up_ticks=50)

    assert metrics["warm_up"] == {"ticks": 50, "orders": 2}
    assert metrics["delivery_time"]["ticks"]["max"] == 7
    assert metrics["throughput"] == {"per_tick": 1 / 50}


@pytest.mark.parametrize("orders", [[], [(0, "unreachable")], [(9, "unreleased")]])
@pytest.mark.parametrize("clock", [TICK_CLOCK, Clock(2)])
def test_statistics_are_null_without_deliveries(orders, clock):
    metrics = compute_metrics(build_run(orders), clock, tick_count=0)

    assert set(metrics["delivery_time"]["ticks"].values()) == {None}
    assert metrics["bottleneck"] == {"station": None, "saturated": False, "delay": None}
    assert format_order_metrics(metrics, clock)


def test_a_percentile_is_none_without_counted_orders():
    order_results, _ = build_run([(0, 5)])

    assert delivery_percentile(order_results, 95, warm_up=1) is None


def test_periods_are_aligned_with_wall_clock_hours():
    clock = Clock(60, datetime(2027, 1, 4, 8, 45))  # a tick is a minute
    orders = [(0, 2), (14, 18), (15, 21), (200, "unfinished")]

    hours = compute_metrics(build_run(orders), clock, tick_count=300)["by_release"]

    assert [(hour["from"][11:16], hour["from_tick"], hour["counted"]) for hour in hours] == [
        ("08:00", 0, 2),
        ("09:00", 15, 1),
        ("12:00", 195, 1),
    ]
    assert [hour["delivery_time"]["seconds"]["max"] for hour in hours] == [240, 360, None]


def test_the_period_with_the_highest_p95_is_reported():
    clock = Clock(60, datetime(2027, 1, 4, 8))
    metrics = compute_metrics(build_run([(0, 2), (70, 79), (130, 133)]), clock)

    lines = format_order_metrics(metrics, clock)

    assert "begins at 2027-01-04 09:00:00: p95 9min, over 1 order." in lines[2]


def test_periods_are_a_round_number_of_ticks_without_a_time_scale():
    run = build_run([(tick, tick + 1) for tick in range(1_500)])

    periods = compute_metrics(run)["by_release"]

    assert [period["from_tick"] for period in periods] == list(range(0, 1_500, 100))
    assert {period["counted"] for period in periods} == {100}


def test_time_shares_are_relative_to_robots_times_ticks():
    order_results, world = build_run([(0, 5)])
    order_results = order_results._replace(
        working_ticks=150, charging_ticks=20, depleted_battery_ticks=2
    )

    metrics = compute_metrics((order_results, world))

    shares = [metrics[key] for key in ("utilisation", "charging_share", "flat_share")]
    assert shares == [0.75, 0.1, 0.01]
    assert any("depleted battery" in line for line in format_order_metrics(metrics, TICK_CLOCK))


@pytest.mark.parametrize(("service_ticks", "load"), [(7, 0.7), (10, 1.0)])
def test_a_station_is_saturated_at_an_offered_load_of_one(service_ticks, load):
    orders = [(tick, tick + 50) for tick in (*range(0, 110, 10), 120)]
    stops = [(cell, 23) for cell in range(12)]
    run = build_run(orders, stops=stops, service_ticks=service_ticks)

    bottleneck = compute_metrics(run)["bottleneck"]

    assert bottleneck["station"] == {"cell": [3, 2], "stops": 12, "load": load}
    assert bottleneck["saturated"] == (load == 1)


def test_the_load_of_simultaneous_releases_is_averaged_over_the_whole_run():
    metrics = compute_metrics(build_run([(0, 50)] * 5, service_ticks=4), tick_count=80)

    assert metrics["bottleneck"]["station"]["load"] == 0.25


@pytest.mark.parametrize("release_ticks", [[0, 1], range(10), [0, 3] * 20])
def test_a_short_burst_does_not_saturate_a_station(release_ticks):
    run = build_run([(tick, 290) for tick in sorted(release_ticks)], service_ticks=6)

    bottleneck = compute_metrics(run, tick_count=300)["bottleneck"]

    assert bottleneck["station"]["load"] == len(release_ticks) * 6 / 300
    assert not bottleneck["saturated"]


@pytest.mark.parametrize("load", [1.5, 20])
def test_poisson_arrivals_above_capacity_saturate_a_station(load):
    release_ticks = np.random.default_rng(0).exponential(20 / load, 100).cumsum().astype(int)
    run = build_run([(tick, 2_500) for tick in release_ticks], service_ticks=20)

    bottleneck = compute_metrics(run, tick_count=2_500)["bottleneck"]

    assert bottleneck["station"]["load"] == pytest.approx(load, rel=0.2)
    assert bottleneck["saturated"]


def test_the_maximum_delay_is_reported_with_its_aisle_segment():
    delay = np.zeros((5, 10))
    delay[:, 6] = [1, 6, 10, 5, 2]
    delay[0, 0] = 6

    segment = compute_metrics(build_run([(0, 5)]), Clock(2), delay=delay)["bottleneck"]["delay"]

    assert segment == {
        "cell": [6, 2],
        "from": {"cell": [6, 1]},
        "to": {"cell": [6, 3]},
        "ticks": 21,
        "seconds": 42,
        "share": 0.7,
    }


def test_stuck_orders_are_located_in_cells_and_metres():
    frame = Frame(cell_size=2, row_count=5, x=100, y=-10)

    metrics = compute_metrics(build_run([(0, "stuck")] * 2, frame=frame, end_cell=13))

    assert metrics["stuck_at"] == [{"cell": [3, 1], "metres": [107, -3], "orders": 2}]
    assert "Stuck: 2 at x 107 m, y -3 m (cell 3,1)." in format_order_metrics(metrics, TICK_CLOCK)
