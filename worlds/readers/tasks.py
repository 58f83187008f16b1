"""Converting the tasks of MovingAI, League of Robot Runners and kiva files to an OrderBook."""

from collections.abc import Sequence

import numpy as np

from worlds.grid import Grid
from worlds.order_book import DEFAULT_DWELL, OrderBook
from worlds.readers.lines import Line


def build_order_book(
    lines: Sequence[Line], stops: np.ndarray, stop_counts: np.ndarray, grid: Grid, note: str
) -> OrderBook:
    """Return one order per line, named by its index from 0 and released at tick 0.

    `stops` has the cells of all orders, concatenated; order i has `stop_counts[i]` of them.
    """
    stop_offsets = np.append(0, stop_counts.cumsum()).astype(np.int32)
    has_only_free_stops = np.logical_and.reduceat(grid.free.ravel()[stops], stop_offsets[:-1])
    blocked_orders = np.flatnonzero(~has_only_free_stops)
    notes = [note]
    if len(blocked_orders):
        line = lines[blocked_orders[0]]
        notes.append(
            f"{line.path.name}: {len(blocked_orders):,} of the {len(lines):,} orders have a stop "
            f"on a blocked cell and will end as unreachable. The first is on line {line.number}."
        )
    return OrderBook(
        names=list(map(str, range(len(lines)))),
        release_ticks=np.zeros(len(lines), np.int64),
        stop_offsets=stop_offsets,
        stops=stops.astype(np.int32),
        dwell_ticks=np.full(len(stops), DEFAULT_DWELL, np.int32),
        notes=tuple(notes),
    )
