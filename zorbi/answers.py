"""Order metrics for fleet sizing: delivery times, throughput, utilisation and bottlenecks.

The metrics are conservative. A delivery time is measured from release, an undelivered order has an
infinite delivery time, and a percentile is the next higher order statistic, without interpolation.
The *counted* orders are those released at or after the warm-up. docs/answers.md defines every key.
"""

import math
from typing import Any

import numpy as np

from coordinator.dispatch.results import (
    DELIVERED,
    ORDER_STATUSES,
    STUCK,
    UNREACHABLE,
    UNRELEASED,
    OrderResults,
)
from worlds.dates import HOUR_SECONDS
from worlds.units import Clock
from worlds.world import World

PERCENTILES = {"p50": 50, "p90": 90, "p95": 95, "p99": 99, "max": 100}
DELIVERY_TIME_STATISTICS = "mean", *PERCENTILES

_MAX_HOUR_PERIODS = 1_000  # in `by_release`, with a time scale
_MAX_TICK_PERIODS = 20  # in `by_release`, without one
_MAX_STUCK_LOCATIONS = 20
# Releases are a single burst, with no meaningful rate, if they are within both of these limits.
_MAX_BURST_SERVICE_TIMES = 10  # from first to last release, in mean service times of the station
_MAX_BURST_RELEASE_TICKS = 29  # distinct release ticks

type OrderMetrics = dict[str, Any]


def compute_order_metrics(
    order_results: OrderResults,
    world: World,
    clock: Clock,
    *,
    tick_count: int,
    robot_count: int,
    warm_up_ticks: int,
    delay: np.ndarray | None,
) -> OrderMetrics:
    """Return the `orders` object of summary.json.

    `delay` is (height, width): the ticks that robots lost to other robots on each cell.
    """
    deliveries = order_results.deliveries
    status_counts = np.bincount(deliveries["status"], minlength=len(ORDER_STATUSES)).tolist()
    is_counted = compute_counted_mask(order_results, warm_up_ticks)
    delivery_ticks = compute_delivery_ticks(order_results, warm_up_ticks)
    delivered_count = int(np.isfinite(delivery_ticks).sum())
    warm_up_order_count = len(deliveries) - status_counts[UNRELEASED] - len(delivery_ticks)
    fleet_ticks = max(robot_count * tick_count, 1)
    station = _find_busiest_station(order_results, world, is_counted, tick_count)
    return {
        "total": len(deliveries),
        "statuses": dict(zip(ORDER_STATUSES, status_counts, strict=True)),
        "warm_up": {"ticks": warm_up_ticks, "orders": warm_up_order_count},
        **_compute_delivery_statistics(delivery_ticks, clock),
        "throughput": _compute_throughput(delivered_count, tick_count - warm_up_ticks, clock),
        "utilisation": int(order_results.working_ticks) / fleet_ticks,
        "charging_share": int(order_results.charging_ticks) / fleet_ticks,
        "flat_share": int(order_results.depleted_battery_ticks) / fleet_ticks,
        "by_release": _group_by_release(deliveries["release"][is_counted], delivery_ticks, clock),
        "stuck_at": _list_stuck_locations(deliveries, world),
        "bottleneck": {
            "station": station,
            "saturated": station is not None and station["load"] >= 1,
            "delay": _find_most_congested_segment(delay, world, clock),
        },
    }


def delivery_percentile(work: OrderResults, percent: float, warm_up: int) -> float | None:
    """Return a percentile of delivery time in ticks, over orders released from tick `warm_up`.

    It is infinite if it falls among the undelivered orders, and None if no order is counted.
    """
    sorted_ticks = np.sort(compute_delivery_ticks(work, warm_up))
    return _select_percentile(sorted_ticks, percent) if len(sorted_ticks) else None


def compute_delivery_ticks(order_results: OrderResults, warm_up_ticks: int) -> np.ndarray:
    """Return the ticks from release to delivery of each counted order: infinite if undelivered."""
    orders = order_results.deliveries[compute_counted_mask(order_results, warm_up_ticks)]
    return np.where(orders["status"] == DELIVERED, orders["delivered"] - orders["release"], np.inf)


def compute_counted_mask(order_results: OrderResults, warm_up_ticks: int) -> np.ndarray:
    deliveries = order_results.deliveries
    return (deliveries["status"] != UNRELEASED) & (deliveries["release"] >= warm_up_ticks)


# Delivery times and throughput


def _select_percentile(sorted_values: np.ndarray, percent: float) -> float:
    # Rounding prevents a floating-point error from raising an integer rank to the next one.
    rank = round(percent * (len(sorted_values) - 1) / 100, 6)
    return float(sorted_values[math.ceil(rank)])


def _compute_delivery_statistics(delivery_ticks: np.ndarray, clock: Clock) -> OrderMetrics:
    """Return the order counts and `delivery_time`. An infinite or undefined statistic is None."""
    order_count = len(delivery_ticks)
    late_count = int(np.isinf(delivery_ticks).sum())
    tick_statistics: dict[str, float | None] = dict.fromkeys(DELIVERY_TIME_STATISTICS)
    if order_count:
        sorted_ticks = np.sort(delivery_ticks)
        values = {"mean": float(delivery_ticks.mean())}
        for name, percent in PERCENTILES.items():
            values[name] = _select_percentile(sorted_ticks, percent)
        tick_statistics |= {name: value for name, value in values.items() if math.isfinite(value)}

    delivery_time = {"ticks": tick_statistics}
    if clock.tick_seconds:
        delivery_time["seconds"] = {
            name: None if ticks is None else round(ticks * clock.tick_seconds, 6)
            for name, ticks in tick_statistics.items()
        }
    return {
        "counted": order_count,
        "delivered": order_count - late_count,
        "late": late_count,
        "late_share": late_count / order_count if order_count else None,
        "delivery_time": delivery_time,
    }


def _compute_throughput(delivered_count: int, tick_count: int, clock: Clock) -> OrderMetrics:
    rates = {"per_tick": delivered_count / max(tick_count, 1)}
    if clock.tick_seconds:
        rates["per_hour"] = rates["per_tick"] * HOUR_SECONDS / clock.tick_seconds
    return rates


def _group_by_release(
    release_ticks: np.ndarray, delivery_ticks: np.ndarray, clock: Clock
) -> list[OrderMetrics]:
    """Return delivery statistics for each period in which an order was released.

    With a time scale, periods are whole wall-clock hours, and `tick_length`, `period_length` and
    `offset` are in seconds. Without one, periods are a round number of ticks.
    """
    if not len(release_ticks):
        return []
    tick_length, offset = clock.tick_seconds or 1, 0
    if clock.tick_seconds:
        span_hours = np.ptp(release_ticks) * tick_length / HOUR_SECONDS
        period_length = HOUR_SECONDS * (int(span_hours / _MAX_HOUR_PERIODS) + 1)
        if clock.time_origin:  # from the start of the hour to tick 0
            offset = clock.time_origin.minute * 60 + clock.time_origin.second
        label_clock = Clock(1, clock.time_origin)
    else:
        period_length = _round_up_period((np.ptp(release_ticks) + 1) / _MAX_TICK_PERIODS)
        label_clock = clock

    release_times = (release_ticks * tick_length + offset).round(6)
    period_indices = (release_times // period_length).astype(np.int64)
    permutation = np.argsort(period_indices)
    periods, group_offsets = np.unique(period_indices[permutation], return_index=True)
    start_times = (periods * period_length - offset).tolist()
    groups = np.split(delivery_ticks[permutation], group_offsets[1:])
    return [
        {
            "from": label_clock.format_timestamp(start_time),
            "from_tick": max(math.ceil(round(start_time / tick_length, 6)), 0),
            "until_tick": math.ceil(round((start_time + period_length) / tick_length, 6)),
            **_compute_delivery_statistics(group, clock),
        }
        for start_time, group in zip(start_times, groups, strict=True)
    ]


def _round_up_period(ticks: float) -> int:
    """Return the smallest of 10, 20, 50, 100 and so on that is at least `ticks`."""
    power = 10 ** int(math.log10(max(ticks, 10)))
    return next(power * factor for factor in (1, 2, 5, 10) if power * factor >= ticks)


# Stuck orders and bottlenecks


def _describe_location(cell: int, world: World) -> OrderMetrics:
    y, x = divmod(int(cell), world.grid.width)
    if world.frame is None:
        return {"cell": [x, y]}
    centre = world.frame.convert_to_metres(x + 0.5, y + 0.5)
    # Adding 0.0 converts -0.0 to 0.0.
    return {"cell": [x, y], "metres": [round(metres, 3) + 0.0 for metres in centre]}


def _list_stuck_locations(deliveries: np.ndarray, world: World) -> list[OrderMetrics]:
    """Return the cells where orders ended as stuck, in descending order of their order count."""
    end_cells = deliveries["end_cell"][deliveries["status"] == STUCK]
    cells, order_counts = np.unique(end_cells[end_cells >= 0], return_counts=True)
    top_indices = np.argsort(-order_counts, kind="stable")[:_MAX_STUCK_LOCATIONS]
    return [
        _describe_location(cells[index], world) | {"orders": int(order_counts[index])}
        for index in top_indices
    ]


def _find_busiest_station(
    order_results: OrderResults, world: World, is_counted: np.ndarray, tick_count: int
) -> OrderMetrics | None:
    """Return the station with the highest offered load: service ticks requested per tick.

    At a load of 1 or more, the station's queue grows without bound.
    """
    deliveries = order_results.deliveries
    is_offered_order = is_counted & (deliveries["status"] != UNREACHABLE)
    if world.orders is None or not is_offered_order.any():
        return None
    is_offered_stop = np.repeat(is_offered_order, np.diff(world.orders.stop_offsets))
    stop_cells = world.orders.stops[is_offered_stop]
    service_ticks_by_cell = np.bincount(stop_cells, order_results.service_ticks[is_offered_stop])
    cell = int(stop_cells[service_ticks_by_cell[stop_cells].argmax()])
    service_ticks = service_ticks_by_cell[cell]
    stop_count = int(np.count_nonzero(stop_cells == cell))
    window_ticks = _choose_load_window(
        deliveries["release"][is_counted], service_ticks / stop_count, tick_count
    )
    load = float(service_ticks / window_ticks)
    return _describe_location(cell, world) | {"stops": stop_count, "load": load}


def _choose_load_window(
    release_ticks: np.ndarray, mean_service_ticks: float, tick_count: int
) -> int:
    """Return the ticks from the first release to the last, or the whole run for a single burst."""
    span_ticks = int(np.ptp(release_ticks))
    is_burst = (
        span_ticks <= _MAX_BURST_SERVICE_TIMES * mean_service_ticks
        and len(np.unique(release_ticks)) <= _MAX_BURST_RELEASE_TICKS
    )
    return max(tick_count, 1) if is_burst else span_ticks


def _find_most_congested_segment(
    delay: np.ndarray | None, world: World, clock: Clock
) -> OrderMetrics | None:
    """Return the cell with the maximum delay, and the row or column segment around it.

    Every cell of the segment has at least half of the maximum delay.
    """
    if delay is None or not delay.any():
        return None
    peak_cell, width = int(delay.argmax()), delay.shape[1]
    y, x = divmod(peak_cell, width)
    row_segment = y * width + _find_half_maximum_range(delay[y], x)
    column_segment = _find_half_maximum_range(delay[:, x], y) * width + x
    segment = max(row_segment, column_segment, key=lambda cells: delay.flat[cells].sum())
    delay_ticks = float(delay.flat[segment].sum(dtype=float))
    return {
        **_describe_location(peak_cell, world),
        "from": _describe_location(segment[0], world),
        "to": _describe_location(segment[-1], world),
        "ticks": delay_ticks,
        **({"seconds": delay_ticks * clock.tick_seconds} if clock.tick_seconds else {}),
        "share": delay_ticks / float(delay.sum(dtype=float)),
    }


def _find_half_maximum_range(values: np.ndarray, peak_index: int) -> np.ndarray:
    """Return the contiguous indices around `peak_index` with at least half of the peak's value."""
    boundaries = np.r_[-1, np.flatnonzero(values < values[peak_index] / 2), len(values)]
    upper_index = np.searchsorted(boundaries, peak_index)
    return np.arange(boundaries[upper_index - 1] + 1, boundaries[upper_index])
