"""A host's report on the edges of the landmark graph, from which Γ is maintained.

Edges are ordered by source landmark, then by target landmark.
"""

from typing import NamedTuple

import numpy as np

from regions.host import RegionHost
from regions.tables.arrays import UNKNOWN_VALUE
from regions.tables.index import ZERO_DISPLACEMENT, TableIndex


class EdgeReport(NamedTuple):
    costs: np.ndarray  # (edges,) float32 steps, or inf
    crossings: np.ndarray | None  # (edges,) int64 robots since the last report, if requested


def build_edge_report(host: RegionHost, includes_crossings: bool) -> EdgeReport:
    crossings = _drain_crossing_counts(host) if includes_crossings else None
    return EdgeReport(get_edge_costs(host), crossings)


def get_edge_costs(host: RegionHost) -> np.ndarray:
    """Return the learned length, in steps, of each edge out of the host's landmarks."""
    state, table_index = host.state, host.state.table_index
    regions = table_index.regions
    table_rows = table_index.cell_entries["table_rows"]
    landmark_rows = table_rows[regions["landmark_local_index"], ZERO_DISPLACEMENT].astype(np.int64)
    row_starts = regions["value_start"] + landmark_rows * regions["target_count"]
    value_indices = np.repeat(row_starts - regions["edge_start"], regions["landmark_count"])
    value_indices += np.arange(len(value_indices))
    values = _drop_self_loops(table_index, state.tables.value[value_indices])
    costs = values / np.float32(state.parameters.fixed_point_scale)
    return np.where(values < UNKNOWN_VALUE, costs, np.float32(np.inf))


def get_gamma_columns(host: RegionHost, columns: np.ndarray) -> np.ndarray:
    """Return (host's landmarks, columns): the fixed-point Γ values that robots are routed by."""
    gamma, landmarks = host.state.gamma, host.config.get_host_regions(host.host_index)[:, None]
    strides = gamma.stride[landmarks].astype(np.int64)
    return gamma.distance[gamma.row_starts[landmarks] + columns * strides]


def _drain_crossing_counts(host: RegionHost) -> np.ndarray:
    total_counts, reported_counts = host.state.tables.crossing_counts.T
    new_counts = total_counts - reported_counts
    reported_counts[:] = total_counts
    return _drop_self_loops(host.state.table_index, new_counts)


def _drop_self_loops(table_index: TableIndex, values: np.ndarray) -> np.ndarray:
    regions = table_index.regions
    return np.delete(values, regions["edge_start"] + regions["landmark_column"])
