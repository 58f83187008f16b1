"""The per-order results of a run. Times are in ticks, and -1 is the null value of every field."""

from typing import NamedTuple

import numpy as np

ORDER_STATUSES = ("unreleased", "unfinished", "delivered", "unreachable", "stuck", "broken_down")
UNRELEASED, UNFINISHED, DELIVERED, UNREACHABLE, STUCK, BROKEN_DOWN = range(len(ORDER_STATUSES))

DELIVERY = np.dtype(
    [
        ("status", "i4"),  # an index into ORDER_STATUSES
        ("release", "i8"),
        ("picked_up", "i8"),  # the tick at which loading ended
        ("delivered", "i8"),  # the tick at which unloading ended
        ("robot", "i4"),  # the order's last carrier
        ("carriers", "i4"),  # the number of times that it was loaded onto a robot
        ("end_cell", "i4"),  # the last carrier's cell, if the order ended undelivered
    ]
)
HANDOVER = np.dtype(
    [
        ("tick", "i8"),
        ("order", "i4"),
        ("giver", "i4"),  # the robot that unloaded the parcel
        ("taker", "i4"),  # the robot that loaded it
        ("cell", "i4"),  # of the giver
    ]
)


class OrderResults(NamedTuple):
    """The type of `Result.work`. The three durations are summed over robots."""

    deliveries: np.ndarray  # (orders,) DELIVERY, indexed as the OrderBook
    handovers: np.ndarray  # (handovers,) HANDOVER; empty in roam mode
    territory_map: np.ndarray  # (height, width) int32 at the last tick; -1 if no robot serves it
    service_ticks: np.ndarray  # (stops,) int32; minimum time for which each occupies its station
    working_ticks: int  # with an order, or travelling to receive one in a hand-over
    charging_ticks: int  # waiting for a charger, travelling to it, or charging
    depleted_battery_ticks: int  # active with a depleted battery, which a real robot cannot be
