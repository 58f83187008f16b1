import numpy as np
import pytest
from pydantic import ValidationError
from scipy import stats

from worlds.errors import UserError
from worlds.grid import Grid
from worlds.orders.generate import generate_orders
from worlds.settings.orders import Demand
from worlds.units import Clock
from worlds.world import World

WORLD = World(Grid.from_mask(np.ones((10, 10), bool)))
REACHABLE_CELLS = np.arange(80, dtype=np.int32)  # robots cannot reach the last two rows


def generate_order_book(seed=0, **demand):
    return generate_orders(Demand(**demand), WORLD, REACHABLE_CELLS, Clock(0.5), seed)


def test_inter_arrival_times_are_exponential_with_the_requested_rate():
    order_book = generate_order_book(rate=6, per="1h", orders=5000)
    intervals = np.diff(order_book.release_ticks)
    assert stats.kstest(intervals, stats.expon(scale=1200).cdf).pvalue > 0.01


def test_order_count_in_a_duration_is_poisson():
    order_books = [generate_order_book(seed, rate=0.5, duration="20s") for seed in range(400)]
    counts = [len(order_book) for order_book in order_books]
    assert np.mean(counts) == pytest.approx(20, rel=0.05)
    assert np.var(counts) == pytest.approx(20, rel=0.2)
    assert max(order_book.release_ticks.max() for order_book in order_books) == 39


def test_seed_determines_orders_and_a_longer_run_extends_them():
    short = generate_order_book(3, rate=1, orders=50)
    long = generate_order_book(3, rate=1, duration=500)
    assert short.release_ticks.tolist() == long.release_ticks[:50].tolist()
    assert short.stops.tolist() == long.stops[:100].tolist()
    assert short.stops.tolist() != generate_order_book(4, rate=1, orders=50).stops.tolist()


def test_zones_are_sampled_by_weight_and_only_from_reachable_cells():
    zones = [{"area": [0, 0, 0, 0], "weight": 3}, {"area": [0, 7, 9, 9]}]
    order_book = generate_order_book(rate=1, orders=4000, pickups=zones)
    pickups, dropoffs = order_book.stops.reshape(-1, 2).T
    assert np.mean(pickups == 0) == pytest.approx(0.75, abs=0.02)
    assert set(pickups) == {0, *range(70, 80)}
    assert set(dropoffs) == set(range(80))


def test_zero_orders_give_an_empty_order_book():
    assert generate_order_book(rate=1, orders=0).stop_offsets.tolist() == [0]


@pytest.mark.parametrize(
    ("demand", "message"),
    [
        ({"rate": 1, "orders": 5, "dropoffs": [{"area": [0, 8, 9, 9]}]}, "zone 1 is unreachable"),
        ({"rate": 200, "duration": "8h"}, "check `per`"),
        ({"rate": 1e-8, "orders": 100}, "last tick"),
        ({"rate": 1, "per": 0, "orders": 1}, "above 0"),
    ],
)
def test_infeasible_demand_error_names_the_cause(demand, message):
    with pytest.raises(UserError, match=message):
        generate_order_book(**demand)


@pytest.mark.parametrize("limits", [{}, {"orders": 1, "duration": 1}])
def test_demand_requires_exactly_one_of_orders_and_duration(limits):
    with pytest.raises(ValidationError, match="exactly one"):
        Demand(rate=1, **limits)
