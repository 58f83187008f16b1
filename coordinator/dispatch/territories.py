"""Partitioning the reachable cells into territories, and assigning each robot a home territory."""

import numpy as np
from scipy.sparse import csr_array
from scipy.sparse.csgraph import shortest_path

from coordinator.dispatch.state import NONE, OrderStops, Territories
from coordinator.partitioning.clustering import cluster_graph
from regions.dynamics.reachability import Reachability
from worlds.graphs import build_boolean_matrix, build_move_graph, find_free_cells, get_row_indices
from worlds.grid import Grid

_DISCONNECTED_HOP_COUNT = 2**15 - 1


def build_territories(
    grid: Grid, reachability: Reachability, robot_cells: np.ndarray, territory_count: int, seed: int
) -> Territories:
    """Build about `territory_count` territories for the operational robots on `robot_cells`.

    Each connected component that has robots gets at least one territory, and at most one per robot.
    """
    free_cells = find_free_cells(grid)
    if territory_count > 1:
        move_graph = build_move_graph(grid, free_cells)
    else:  # no clustering and no gates, so the edges are not needed
        move_graph = build_boolean_matrix(free_cells[:0], free_cells[:0], (len(free_cells),) * 2)
    adjacency = move_graph + move_graph.T

    cell_territory = np.full(grid.free.size, NONE, np.int32)
    centre_cells = np.zeros(0, np.int32)
    components, robot_counts = np.unique(reachability.component[robot_cells], return_counts=True)
    for component, robot_count in zip(components, robot_counts, strict=True):
        is_in_component = reachability.component[free_cells] == component
        nodes = np.flatnonzero(reachability.is_served[free_cells] & is_in_component)
        proportional_count = territory_count * robot_count // len(robot_cells)
        cluster_count = int(min(proportional_count, robot_count, len(nodes) // 2))
        if cluster_count > 1:
            subgraph = adjacency[nodes][:, nodes]
            (representatives, labels), _ = cluster_graph(subgraph, cluster_count, seed)
        else:
            representatives, labels = np.arange(len(nodes))[:1], np.zeros(len(nodes), np.int32)
        cell_territory[free_cells[nodes]] = len(centre_cells) + labels
        centre_cells = np.append(centre_cells, free_cells[nodes[representatives]])

    gates = _find_gates(adjacency, free_cells, cell_territory, reachability.component)
    inner_territories, outer_territories = cell_territory[gates[:, 0]], cell_territory[gates[:, 1]]
    gate_offsets = np.searchsorted(inner_territories, np.arange(len(centre_cells) + 1))
    territory_graph = build_boolean_matrix(
        inner_territories, outer_territories, (len(centre_cells), len(centre_cells))
    )
    hop_counts = shortest_path(territory_graph, unweighted=True).clip(max=_DISCONNECTED_HOP_COUNT)
    return Territories(
        cell_territory=cell_territory,
        centre_cells=centre_cells,
        gate_offsets=gate_offsets.astype(np.int32),
        gates=gates,
        hop_counts=np.ascontiguousarray(hop_counts, np.int16),
    )


def _find_gates(
    adjacency: csr_array,
    free_cells: np.ndarray,
    cell_territory: np.ndarray,
    cell_component: np.ndarray,
) -> np.ndarray:
    """Return (gates, 2): the edges between territories, sorted by the first cell's territory."""
    inner_cells, outer_cells = free_cells[get_row_indices(adjacency)], free_cells[adjacency.indices]
    inner_territories, outer_territories = cell_territory[inner_cells], cell_territory[outer_cells]
    is_gate = (
        (inner_territories != NONE)
        & (outer_territories != NONE)
        & (inner_territories != outer_territories)
        & (cell_component[inner_cells] == cell_component[outer_cells])
    )
    gates = np.column_stack([inner_cells, outer_cells])[is_gate]
    return gates[np.lexsort((gates[:, 1], gates[:, 0], inner_territories[is_gate]))]


def assign_territories(
    territories: Territories,
    reachability: Reachability,
    robot_cells: np.ndarray,
    order_stops: OrderStops,
) -> np.ndarray:
    """Return the home territory of each robot on `robot_cells`.

    Each territory gets one robot. The other robots are divided in proportion to parcel flow.
    """
    home_territories = np.full(len(robot_cells), NONE, np.int32)
    weights = _estimate_parcel_flow(territories, order_stops) + 1
    territory_components = reachability.component[territories.centre_cells]
    for component in np.unique(territory_components):
        members = np.flatnonzero(territory_components == component)
        robots = np.flatnonzero(reachability.component[robot_cells] == component)
        # Sort by current territory, so that most robots start in or near their home territory.
        robots = robots[np.argsort(territories.cell_territory[robot_cells[robots]], kind="stable")]
        cumulative_shares = np.cumsum(weights[members]) / weights[members].sum()
        cumulative_extras = np.round(cumulative_shares * (len(robots) - len(members)))
        robot_counts = 1 + np.diff(cumulative_extras, prepend=0).astype(int)
        home_territories[robots] = np.repeat(members, robot_counts)
    return home_territories


def _estimate_parcel_flow(territories: Territories, order_stops: OrderStops) -> np.ndarray:
    """Return how many parcels pass through each territory.

    A leg joins two consecutive stops of an order. At each territory, its parcel is split equally
    among the adjacent territories that are on a shortest path to the leg's destination.
    """
    territory_count = len(territories.centre_cells)
    stop_territories = territories.cell_territory[order_stops.cells]
    origins, destinations = stop_territories[:-1], stop_territories[1:]
    is_leg = (origins != NONE) & (destinations != NONE)
    is_leg[order_stops.stop_offsets[1:-1] - 1] = False  # these pairs span two orders
    flows = np.zeros((territory_count, territory_count))  # by destination and current territory
    np.add.at(flows, (destinations[is_leg], origins[is_leg]), 1)

    sources, targets = np.unique(territories.cell_territory[territories.gates], axis=0).T
    for hop_counts, flow in zip(territories.hop_counts, flows, strict=True):
        forward_edges = np.flatnonzero(hop_counts[targets] < hop_counts[sources])
        out_degrees = np.bincount(sources[forward_edges], minlength=territory_count)
        max_hop_count = hop_counts[hop_counts < _DISCONNECTED_HOP_COUNT].max()
        for hop_count in range(max_hop_count, 0, -1):
            edges = forward_edges[hop_counts[sources[forward_edges]] == hop_count]
            np.add.at(flow, targets[edges], flow[sources[edges]] / out_degrees[sources[edges]])
    return flows.sum(axis=0)
