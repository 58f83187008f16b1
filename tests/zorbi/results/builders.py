"""Synthetic results, for testing exports and reports without running a simulation."""

from dataclasses import fields
from datetime import datetime

import numpy as np

from coordinator.dispatch.results import (
    DELIVERED,
    DELIVERY,
    HANDOVER,
    STUCK,
    UNRELEASED,
    OrderResults,
)
from worlds.grid import Grid
from worlds.order_book import OrderBook
from worlds.units import Clock
from worlds.world import World
from zorbi.answers import compute_order_metrics
from zorbi.results.result import Result
from zorbi.scenario.model import Scenario

TICK_CLOCK = Clock()  # without a time scale
WALL_CLOCK = Clock(0.5, datetime(2027, 1, 4, 8))

# Rows of DELIVERY
DELIVERED_ORDER = DELIVERED, 10, 25, 131, 3, 1, -1
STUCK_ORDER = STUCK, 9_000, -1, -1, 0, 0, 7
UNRELEASED_ORDER = UNRELEASED, 20_000, -1, -1, -1, 0, -1


def build_result(
    orders, clock=TICK_CLOCK, *, names=None, frame=None, handovers=(), tick_count=10_000
):
    """Return the result of 4 robots on an open 6×4 grid. `orders` are rows of DELIVERY."""
    deliveries, ones = np.array(orders, DELIVERY), np.ones((4, 6))
    stops = np.tile([0, 5], len(orders))
    order_book = OrderBook(
        names=names or [f"o{index}" for index in range(len(orders))],
        release_ticks=deliveries["release"],
        stop_offsets=np.arange(len(orders) + 1) * 2,
        stops=stops,
        dwell_ticks=np.zeros_like(stops),
    )
    world = World(Grid.from_mask(ones), frame, orders=order_book)
    order_results = OrderResults(
        deliveries=deliveries,
        handovers=np.array([*handovers], HANDOVER),
        territory_map=ones,
        service_ticks=np.ones_like(stops),
        working_ticks=50,
        charging_ticks=0,
        depleted_battery_ticks=0,
    )
    metrics = compute_order_metrics(
        order_results,
        world,
        clock,
        tick_count=tick_count,
        robot_count=4,
        warm_up_ticks=0,
        delay=ones,
    )
    summary = {
        "world": "maps/hall.yaml",
        "ticks": tick_count,
        "robots": 4,
        "orders": metrics,
        "assumptions": ["Batteries are unlimited."],
        "notes": ["Column <b> is unused."],
    }
    values = {
        "scenario": Scenario(world="hall.yaml"),
        "world": world,
        "clock": clock,
        "summary": summary,
        "work": order_results,
        "occupancy": ones / 9,
        "delay": ones,
    }
    return Result(**{field.name: values.get(field.name) for field in fields(Result)})


def write_and_read(write_file, result, directory):
    """Return the text that `write_file(path, result)` writes."""
    path = directory / "output"
    write_file(path, result)
    return path.read_text("utf-8")
