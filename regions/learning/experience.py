"""Export and import of per-cell statistics. Unlike values, they are valid under any partition."""

from typing import TypedDict

import numpy as np

from regions.learning.congestion import TrafficStatistics
from regions.tables.arrays import RegionState


class Experience(TypedDict):
    """The entries of RegionTables and TrafficStatistics for each of `cells`."""

    cells: np.ndarray
    transition_counts: np.ndarray
    cost: np.ndarray
    ticks_per_move: np.ndarray
    traffic_counts: np.ndarray  # empty unless traffic is counted
    traffic_rates: np.ndarray  # likewise


def get_experience(
    state: RegionState, traffic: TrafficStatistics, local_indices: np.ndarray | slice
) -> Experience:
    """Return the experience of some owned cells, as views if `local_indices` is a slice."""
    tables = state.tables
    traffic_indices = local_indices if traffic.is_enabled else slice(0)
    return Experience(
        cells=state.table_index.cells[local_indices],
        transition_counts=tables.transition_counts[local_indices],
        cost=tables.cost[local_indices],
        ticks_per_move=tables.ticks_per_move[local_indices],
        traffic_counts=traffic.traffic_counts[traffic_indices],
        traffic_rates=traffic.rates[traffic_indices],
    )


def merge_experience(
    state: RegionState, traffic: TrafficStatistics, experience: Experience, includes_traffic: bool
) -> None:
    """Copy the part of `experience` for this host's cells into newly initialized tables."""
    tables = state.tables
    is_owned, local_indices = state.table_index.find_owned_cells(experience["cells"])
    counts = experience["transition_counts"][is_owned]
    prior_counts = tables.transition_counts[local_indices]
    is_tried = counts.any(axis=1, keepdims=True)
    tables.transition_counts[local_indices] = np.where(is_tried, counts, prior_counts)
    tables.ticks_per_move[local_indices] = experience["ticks_per_move"][is_owned]
    if includes_traffic and traffic.is_enabled and len(experience["traffic_counts"]):
        tables.cost[local_indices] = experience["cost"][is_owned]
        traffic.traffic_counts[local_indices] = experience["traffic_counts"][is_owned]
        traffic.rates[local_indices] = experience["traffic_rates"][is_owned]
    else:
        tables.cost[local_indices] += tables.ticks_per_move[local_indices, None] - 1
    tables.status["has_new_outcome"] = True
