"""Congestion-aware edge costs, learned from traffic counts.

Regions count the ticks for which each cell is occupied, and the moves that are made and rejected.
The rates determine the edge costs, which enter the DG tables, so Γ also routes around congestion:

    cost(u→v) = ticks_per_move(u)
              + contraflow(u→v)·penalty·√max(density(v) − min_density, 0)
              + OCCUPANCY_WEIGHT·occupancy(v)⁶
              + ONCOMING_WEIGHT·oncoming
              + REJECTION_WEIGHT·rejected

`density` is the mean occupancy around v, `oncoming` is the rate of moves v→u, and `rejected` is the
fraction of requests for u→v that were not executed. `penalty` and `min_density` are those of
LANE_CONTRAFLOW_PENALTY or AISLE_CONTRAFLOW_PENALTY.
"""

import math
from typing import NamedTuple, Self

import numpy as np

from regions.config import RegionConfig
from regions.tables.arrays import RegionState
from regions.tables.index import BOUNDARY_WIDTH_STEPS, TableIndex
from worlds.grid import MOVE_COUNT, WAIT
from worlds.jit import as_read_only, inlined, kernel
from worlds.lanes import AISLE_BIT

OCCUPANCY_WEIGHT = 6.0  # steps
ONCOMING_WEIGHT = 7.0  # steps
REJECTION_WEIGHT = 1.2  # steps
REJECTION_SMOOTHING_RATE = 0.1  # moves per tick; below this, the rejected fraction is mainly noise
# (penalty in steps, min_density). Below min_density, a lane costs more in detours than it saves.
LANE_CONTRAFLOW_PENALTY = 3.8, 0.02
AISLE_CONTRAFLOW_PENALTY = 20.0, 0.01
PRIOR_PERIOD_COUNT = 3  # the weight of the prior, a uniform robot density, in traffic periods
RATE_DECAY = 0.99  # per traffic period
MIN_COST_CHANGE = 0.05  # steps; a smaller change is ignored, and so triggers no sweep

# Columns of `traffic_counts` and `rates`
OCCUPIED_COLUMN = 0
MOVED_COLUMN = OCCUPIED_COLUMN + 1  # the first of one column per move
REJECTED_COLUMN = MOVED_COLUMN + MOVE_COUNT  # likewise
TRAFFIC_COLUMN_COUNT = REJECTED_COLUMN + MOVE_COUNT


class TrafficStatistics(NamedTuple):
    """The per-cell arrays are empty unless congestion costs or lanes are enabled."""

    traffic_counts: np.ndarray  # (owned cells, traffic columns) int32; in the current period
    rates: np.ndarray  # (local cells, traffic columns) float32; moving averages, per tick
    density: np.ndarray  # (2, local cells) float32; scratch for smoothing
    undirected_exits: np.ndarray  # (cells,) uint8; as in Grid
    contraflow: np.ndarray  # (cells,) uint8; as in RegionConfig
    move_offsets: np.ndarray  # (4,) int32; as in Grid

    @classmethod
    def from_prior(cls, table_index: TableIndex, region_config: RegionConfig) -> Self:
        grid, parameters = region_config.grid, region_config.parameters
        owned_cell_count = local_cell_count = 0
        if parameters.uses_congestion_costs or parameters.uses_lanes:
            owned_cell_count = table_index.owned_cell_count
            local_cell_count = len(table_index.cells)
        rates = np.zeros((local_cell_count, TRAFFIC_COLUMN_COUNT), np.float32)
        rates[:, OCCUPIED_COLUMN] = parameters.prior_density
        return cls(
            traffic_counts=np.zeros((owned_cell_count, TRAFFIC_COLUMN_COUNT), np.int32),
            rates=rates,
            density=np.zeros((2, local_cell_count), np.float32),
            undirected_exits=as_read_only(grid.undirected_exits),
            contraflow=as_read_only(region_config.contraflow),
            move_offsets=as_read_only(grid.move_offsets),
        )

    @property
    def is_enabled(self) -> bool:
        """Kernels cannot read properties, and test `len(traffic_counts)` themselves."""
        return len(self.traffic_counts) > 0


@inlined
def record_traffic(
    traffic: TrafficStatistics, local_index: int, requested_action: int, executed_action: int
) -> None:
    """Count one robot's tick on an owned cell."""
    traffic.traffic_counts[local_index, OCCUPIED_COLUMN] += 1
    if executed_action != WAIT:
        traffic.traffic_counts[local_index, MOVED_COLUMN + executed_action] += 1
    if requested_action != WAIT and requested_action != executed_action:
        traffic.traffic_counts[local_index, REJECTED_COLUMN + requested_action] += 1


@kernel
def update_traffic_rates(traffic: TrafficStatistics, period_count: int, period_ticks: int) -> None:
    """Add this period's counts to the bias-corrected exponential moving averages, and reset them.

    `period_count` is the number of periods so far, including this one.
    """
    total_decay = 1.0
    for _ in range(min(period_count + PRIOR_PERIOD_COUNT, 1_000)):
        total_decay *= RATE_DECAY
    weight = np.float32((1 - RATE_DECAY) / (1 - total_decay))
    periods_per_tick = np.float32(1 / period_ticks)
    counts, rates = traffic.traffic_counts, traffic.rates
    for local_index in range(len(counts)):
        for column in range(TRAFFIC_COLUMN_COUNT):
            period_rate = np.float32(counts[local_index, column]) * periods_per_tick
            rate = rates[local_index, column] + weight * (period_rate - rates[local_index, column])
            rates[local_index, column] = rate if rate > 1e-9 else 0  # denormals are slow
            counts[local_index, column] = 0


@kernel
def update_edge_costs(state: RegionState, traffic: TrafficStatistics) -> None:
    """Recompute the cost of every move, and mark each region with a changed cost as stale."""
    table_index, tables = state.table_index, state.tables
    _smooth_occupancy(table_index, traffic)
    for local_index in range(len(table_index.cell_entries)):
        cell = table_index.cells[local_index]
        for move in range(MOVE_COUNT):
            if not traffic.undirected_exits[cell] >> move & 1:
                continue
            next_index = table_index.local_index_of[cell + traffic.move_offsets[move]]
            cost = np.float64(tables.ticks_per_move[local_index])
            if state.parameters.uses_congestion_costs:
                cost += _compute_congestion_cost(traffic.rates, local_index, move, next_index)
            if state.parameters.uses_lanes and traffic.contraflow[cell] >> move & 1:
                is_in_aisle = traffic.contraflow[cell] & AISLE_BIT != 0
                cost += _compute_contraflow_cost(traffic.density[0, next_index], is_in_aisle)
            if abs(cost - tables.cost[local_index, move]) > MIN_COST_CHANGE:
                tables.cost[local_index, move] = cost
                tables.status[table_index.cell_entries[local_index].region].is_stale = True


@inlined
def _compute_congestion_cost(
    rates: np.ndarray, local_index: int, move: int, next_index: int
) -> float:
    rejected = rates[local_index, REJECTED_COLUMN + move]
    moved = rates[local_index, MOVED_COLUMN + move]
    return (
        OCCUPANCY_WEIGHT * rates[next_index, OCCUPIED_COLUMN] ** 6
        + ONCOMING_WEIGHT * rates[next_index, MOVED_COLUMN + (move ^ 1)]
        + REJECTION_WEIGHT * rejected / (rejected + moved + REJECTION_SMOOTHING_RATE)
    )


@inlined
def _compute_contraflow_cost(density: float, is_in_aisle: bool) -> float:
    penalty, min_density = AISLE_CONTRAFLOW_PENALTY if is_in_aisle else LANE_CONTRAFLOW_PENALTY
    return penalty * math.sqrt(max(density - min_density, 0))


@inlined
def _smooth_occupancy(table_index: TableIndex, traffic: TrafficStatistics) -> None:
    """Average each cell's occupancy with its neighbours', repeatedly, into `density[0]`.

    The pass count must be even, as passes alternate between the two rows of `density`. The
    outermost boundary cells lack neighbours, but their error spreads by only one step per pass,
    and so affects no edge cost.
    """
    for local_index in range(len(table_index.cells)):
        traffic.density[0, local_index] = traffic.rates[local_index, OCCUPIED_COLUMN]
    for pass_index in range(BOUNDARY_WIDTH_STEPS - 1):
        source, output = traffic.density[pass_index & 1], traffic.density[1 - (pass_index & 1)]
        for local_index in range(len(table_index.cells)):
            cell = table_index.cells[local_index]
            total, cell_count = source[local_index], 1
            for move in range(MOVE_COUNT):
                if traffic.undirected_exits[cell] >> move & 1:
                    total += source[table_index.local_index_of[cell + traffic.move_offsets[move]]]
                    cell_count += 1
            output[local_index] = total / np.float32(cell_count)
