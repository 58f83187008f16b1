"""The dispatcher's configuration and state, with the linked lists of orders and idle robots."""

from dataclasses import dataclass
from enum import IntEnum
from typing import NamedTuple

import numpy as np

from regions.dynamics.reachability import Reachability
from worlds.jit import inlined
from worlds.order_book import OrderBook

NONE = -1  # the null value of every index, cell and tick in this package


class TaskKind(IntEnum):
    """The states of a robot's task. Checkpoints store the values (`format_v1.TASK_KINDS`)."""

    IDLE = 0
    TRAVELLING = 1  # to its order's next stop, with a slot reserved at that station
    AWAITING_SLOT = 2  # until that station has a free slot
    AWAITING_PATH = 3  # loaded, until its next stop is reachable; also marks a task to recompute
    LOADING = 4  # or unloading
    SEEKING_PARTNER = 5  # relay mode: until a robot of the next territory is available
    TO_RENDEZVOUS = 6  # relay mode: travelling to a gate, to meet its partner
    HANDING_OVER = 7  # relay mode: transferring a parcel to or from its partner
    AWAITING_CHARGER = 8  # until a charger is free
    TO_CHARGER = 9
    CHARGING = 10
    OUT_OF_SERVICE = 11

    @property
    def label(self) -> str:
        """The user-visible name, as in `Simulation.robot(number).task`."""
        return _TASK_LABELS[self]


_TASK_LABELS = {
    TaskKind.IDLE: "idle",
    TaskKind.TRAVELLING: "travelling",
    TaskKind.AWAITING_SLOT: "waiting for a station",
    TaskKind.AWAITING_PATH: "cut off",
    TaskKind.LOADING: "loading",
    TaskKind.SEEKING_PARTNER: "seeking a partner",
    TaskKind.TO_RENDEZVOUS: "meeting a partner",
    TaskKind.HANDING_OVER: "passing a parcel",
    TaskKind.AWAITING_CHARGER: "waiting for a charger",
    TaskKind.TO_CHARGER: "going to charge",
    TaskKind.CHARGING: "charging",
    TaskKind.OUT_OF_SERVICE: "broken down",
}

# Checkpoints store arrays of these dtypes: see zorbi/storage/format_v1.py.

ROBOT_TASK = np.dtype(
    [
        ("kind", "i4"),  # a TaskKind
        ("start_tick", "i8"),
        ("order", "i4"),  # or NONE
        ("goal", "i4"),  # the cell that the robot is travelling to, or NONE
        # `partner` has two meanings, selected by `kind`, and is stale for the other kinds:
        #   TO_RENDEZVOUS, HANDING_OVER   the id of the other robot
        #   TO_CHARGER, CHARGING          the index of the reserved charger
        ("partner", "i4"),
        ("home_territory", "i4"),
        ("next_robot", "i4"),  # the link in a territory's list of idle or partner-seeking robots
        ("battery_used_ticks", "i8"),  # since the last charge
    ]
)
ORDER_PROGRESS = np.dtype(
    [
        ("stop_index", "i4"),  # the order's next stop, as an index into OrderStops
        ("next_order", "i4"),  # the link in an ORDER_QUEUE
        ("carrier", "i4"),  # the assigned robot, or NONE
        ("backoff_until_tick", "i8"),  # no rendezvous is scheduled before this tick
    ]
)
ORDER_QUEUE = np.dtype([("head", "i4"), ("tail", "i4")])  # a singly linked list of orders
STATION = np.dtype(
    [
        ("cell", "i4"),
        ("queue_capacity", "f4"),  # robots that may queue at the station
        ("service_ticks", "f4"),  # mean time for which one stop occupies the station
        ("mean_travel_ticks", "f4"),  # moving average of the estimated travel time to it
        ("inbound_count", "i4"),  # reserved slots: robots travelling to it or loading at it
    ]
)
TOTALS = np.dtype(
    [
        ("released_count", "i8"),
        ("ended_count", "i8"),
        ("assigned_count", "i8"),  # open orders that have a robot
        ("handover_count", "i8"),  # in the current tick
        ("last_progress_tick", "i8"),
        ("last_service_tick", "i8"),  # the last tick of any loading, hand-over or charging
        ("stall_count", "i8"),  # since the last delivery
        ("working_ticks", "i8"),  # this and the next two are summed over robots
        ("charging_ticks", "i8"),
        ("depleted_battery_ticks", "i8"),
    ]
)


class DispatchParameters(NamedTuple):
    is_relay_mode: bool
    load_ticks: int
    battery_life_ticks: int  # 0 disables batteries
    charge_ticks: int  # from empty to full
    recharge_after_ticks: int  # the battery use at which an idle robot requests a charger
    max_inbound_robots: int  # per station; 0 derives the limit from travel and service times
    max_open_orders: int  # if not 0, releases are delayed while this many orders are open
    stall_timeout_ticks: int  # without progress by any robot, before orders end as stuck
    last_reopening_tick: int  # the stall timeout does not start before this tick


@dataclass(frozen=True, eq=False)
class DispatchConfig:
    """A run's orders, and the parameters for dispatching them."""

    orders: OrderBook
    parameters: DispatchParameters
    charger_cells: np.ndarray  # (chargers,) int32
    territory_count: int  # 1 in roam mode


class OrderStops(NamedTuple):
    """The stops of all orders, in CSR form. A station is a cell that has at least one stop."""

    stop_offsets: np.ndarray  # (orders + 1,) int32; slices of the arrays below
    cells: np.ndarray  # (stops,) int32
    dwell_ticks: np.ndarray  # (stops,) int32
    station_indices: np.ndarray  # (stops,) int32


class Territories(NamedTuple):
    """In roam mode, each connected component with robots is one territory, without gates."""

    cell_territory: np.ndarray  # (cells,) int32, or NONE
    centre_cells: np.ndarray  # (territories,) int32
    gate_offsets: np.ndarray  # (territories + 1,) int32; slices of `gates`
    gates: np.ndarray  # (gates, 2) int32; adjacent cells inside and outside the territory
    hop_counts: np.ndarray  # (territories, territories) int16; distances in the territory graph


class DispatchState(NamedTuple):
    parameters: DispatchParameters
    order_stops: OrderStops
    reachability: Reachability
    permanent_reachability: Reachability  # after every temporary closure and breakdown has ended
    territories: Territories
    kinematic_states: np.ndarray  # (robots,) KINEMATIC_STATE; shared with the environment
    tasks: np.ndarray  # (robots,) ROBOT_TASK
    deliveries: np.ndarray  # (orders,) DELIVERY
    order_progress: np.ndarray  # (orders,) ORDER_PROGRESS
    stations: np.ndarray  # (stations,) STATION
    slot_queues: np.ndarray  # (stations,) ORDER_QUEUE; assigned orders waiting for a slot
    deferred_queues: np.ndarray  # (stations,) ORDER_QUEUE; unassigned orders waiting for a slot
    assignment_queues: np.ndarray  # (territories,) ORDER_QUEUE; orders waiting for a robot
    idle_list_heads: np.ndarray  # (territories,) int32; lists of idle robots, rebuilt every tick
    chargers: np.ndarray  # (chargers, 2) int32; the cell, and the robot that reserved it or NONE
    is_gate_reserved: np.ndarray  # (cells,) bool in relay mode, else empty
    handovers: np.ndarray  # (robots,) HANDOVER; a buffer for the current tick
    totals: np.ndarray  # (1,) TOTALS


@inlined
def start_task(task: np.record, kind: TaskKind, goal: int, tick: int) -> None:
    task.kind = kind
    task.goal = goal
    task.start_tick = tick


@inlined
def is_timed_task(task: np.record) -> bool:
    """Return whether the robot is stationary and occupied until its `busy_until_tick`."""
    return task.kind in (TaskKind.LOADING, TaskKind.HANDING_OVER, TaskKind.CHARGING)


@inlined
def get_next_stop_cell(state: DispatchState, order: int) -> int:
    return state.order_stops.cells[state.order_progress[order].stop_index]


@inlined
def get_next_station_index(state: DispatchState, order: int) -> int:
    return state.order_stops.station_indices[state.order_progress[order].stop_index]


@inlined
def get_next_stop_territory(state: DispatchState, order: int) -> int:
    return state.territories.cell_territory[get_next_stop_cell(state, order)]


@inlined
def push_order(state: DispatchState, queue: np.record, order: int) -> None:
    """Append `order` to `queue`, or prepend it if it is older than the order at the head."""
    progress = state.order_progress
    if queue.head == NONE:
        progress[order].next_order = NONE
        queue.head = queue.tail = order
    elif order < queue.head:
        progress[order].next_order = queue.head
        queue.head = order
    else:
        progress[order].next_order = NONE
        progress[queue.tail].next_order = order
        queue.tail = order


@inlined
def pop_order(state: DispatchState, queue: np.record) -> int:
    order = queue.head
    queue.head = state.order_progress[order].next_order
    return order


@inlined
def push_robot(state: DispatchState, list_heads: np.ndarray, robot: int) -> None:
    """Prepend `robot` to its home territory's list. `list_heads` is (territories,) int32."""
    task = state.tasks[robot]
    task.next_robot = list_heads[task.home_territory]
    list_heads[task.home_territory] = robot


@inlined
def remove_idle_robot(state: DispatchState, territory: int, robot: int) -> None:
    """Unlink `robot` from the idle list of `territory`."""
    tasks = state.tasks
    predecessor = state.idle_list_heads[territory]
    if predecessor == robot:
        state.idle_list_heads[territory] = tasks[robot].next_robot
        return
    while tasks[predecessor].next_robot != robot:
        predecessor = tasks[predecessor].next_robot
    tasks[predecessor].next_robot = tasks[robot].next_robot
