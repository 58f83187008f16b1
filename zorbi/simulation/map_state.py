"""The true map and the parcels on it at one tick, in the form that plots and the viewer need."""

from typing import NamedTuple, Self

import numpy as np

from coordinator.dispatch.results import DELIVERED, UNFINISHED, OrderResults
from worlds.events import MapConditions
from worlds.grid import MOVE_COUNT, Grid
from worlds.order_book import OrderBook

EDGE_KIND_SOLID, EDGE_KIND_MEMBRANE, EDGE_KIND_POROUS = range(3)
PARCEL = np.dtype([("order", "i4"), ("x", "i4"), ("y", "i4"), ("robot", "i4")])


class MapState(NamedTuple):
    """The ground truth, which robots have to learn."""

    grid: Grid  # with `free` and `trans_prob`
    closed: np.ndarray  # (height, width) bool
    pace: np.ndarray  # (height, width) float32: ticks per move from each cell
    edges: np.ndarray  # (edges, 4) int32: x, y, the move that is blocked, and an EDGE_KIND

    @classmethod
    def from_conditions(cls, conditions: MapConditions) -> Self:
        grid, shape = conditions.grid, conditions.grid.free.shape
        ticks_per_move = np.ones(shape, np.float32)
        if len(conditions.ticks_per_move):
            ticks_per_move = conditions.ticks_per_move.reshape(shape)
        edges = np.vstack([_list_blocked_edges(conditions), _list_porous_edges(conditions)])
        return cls(grid, conditions.closed.reshape(shape), ticks_per_move, edges.astype(np.int32))


def _list_blocked_edges(conditions: MapConditions) -> np.ndarray:
    """List each thin wall once, and each membrane that is not the boundary of a closed area."""
    grid, barriers = conditions.grid, conditions.grid.barriers.ravel()
    cells_with_barriers = np.flatnonzero(barriers)
    indices, moves = np.nonzero(barriers[cells_with_barriers, None] >> np.arange(MOVE_COUNT) & 1)
    cells = cells_with_barriers[indices]
    next_cells = cells + grid.move_offsets[moves]
    is_solid = barriers[next_cells] >> (moves ^ 1) & 1 == 1
    is_listed = np.where(is_solid, cells < next_cells, ~conditions.closed[next_cells])
    kinds = np.where(is_solid, EDGE_KIND_SOLID, EDGE_KIND_MEMBRANE)
    return np.column_stack([grid.convert_to_points(cells), moves, kinds])[is_listed]


def _list_porous_edges(conditions: MapConditions) -> np.ndarray:
    edges = conditions.porous_edges
    points = conditions.grid.convert_to_points(edges["cell"])
    return np.column_stack([points, edges["move"], np.full(len(edges), EDGE_KIND_POROUS)])


def compute_parcel_positions(
    tick: int,
    order_results: OrderResults,
    order_book: OrderBook,
    robot_positions: np.ndarray,
    grid_width: int,
) -> np.ndarray:
    """Return a PARCEL for each order that was open at `tick`. Its robot is -1 before the pickup.

    `order_results` may be from any later tick.
    """
    deliveries, handovers = order_results.deliveries, order_results.handovers
    is_pending = (deliveries["status"] == DELIVERED) & (deliveries["delivered"] > tick)
    is_pending |= deliveries["status"] == UNFINISHED
    orders = np.flatnonzero(is_pending & (deliveries["release"] <= tick))

    carriers, later_handovers = deliveries["robot"].copy(), handovers[handovers["tick"] > tick]
    relayed_orders, first_indices = np.unique(later_handovers["order"], return_index=True)
    carriers[relayed_orders] = later_handovers["giver"][first_indices]
    pickup_ticks = deliveries["picked_up"][orders]
    robots = np.where((pickup_ticks >= 0) & (pickup_ticks <= tick), carriers[orders], -1)

    y, x = np.divmod(order_book.stops[order_book.stop_offsets[orders]], grid_width)
    x, y = np.where(robots >= 0, robot_positions[robots].T, (x, y))
    return np.rec.fromarrays([orders, x, y, robots], dtype=PARCEL).view(PARCEL, np.ndarray)
