"""A run's pickup-and-delivery orders, as arrays."""

from dataclasses import dataclass
from datetime import datetime

import numpy as np

DEFAULT_DWELL = -1  # in `dwell_ticks`: use the scenario's `load_time`


@dataclass(frozen=True, eq=False)
class OrderBook:
    """Orders sorted by release. Each has two or more stops: a pickup first, a drop-off last."""

    names: list[str]
    release_ticks: np.ndarray  # (order_count,) int64, ascending
    stop_offsets: np.ndarray  # (order_count + 1,) int32; CSR offsets into the next two arrays
    stops: np.ndarray  # (stop_count,) int32 cells
    dwell_ticks: np.ndarray  # (stop_count,) int32; service time at the stop, or DEFAULT_DWELL
    time_origin: datetime | None = None  # the time of tick 0, if releases were timestamps
    open_orders_per_robot: float | None = None  # if set, orders are released only as others end
    notes: tuple[str, ...] = ()  # how the input was interpreted; printed with the results

    def __len__(self) -> int:
        return len(self.names)
