"""Distance-vector routing by gossip between neighbouring regions.

A region stores one route per target, and accepts every advertisement from that route's next hop. It
changes the next hop only for a *feasible* advertisement, as in the Babel protocol: one with a newer
timestamp than the route, or with the same timestamp and a distance below every distance that the
region has itself advertised with that timestamp. A feasible route cannot pass back through the
region, so there are no routing loops, and no count to infinity.

Each target sets the timestamp (Babel's sequence number) of its own entry at every step, and
timestamps propagate along routes. A shorter route with more hops would always have an older
timestamp, so a region that receives one freezes its own timestamp until that route is feasible.
"""

from typing import NamedTuple

import numpy as np

from coordinator.gamma.graph import Graph
from coordinator.gamma.strategy import TIMESTAMP_KEY, Mail, Strategy, View
from worlds.jit import as_read_only, inlined, kernel

_NO_HOP = -1


class _Routes(NamedTuple):
    """Each array is (sources, targets). A hop is an index into the source's outgoing edges."""

    next_hop: np.ndarray  # int32, or _NO_HOP
    advertised_distance: np.ndarray  # float32; the latest from the next hop
    timestamp: np.ndarray  # int32 tick
    feasibility_distance: np.ndarray  # float32; the source's minimum distance with that timestamp
    pending_hop: np.ndarray  # int32; that of a shorter route that is not yet feasible, or _NO_HOP


# The key in `View.memory` of each field of `_Routes`. Checkpoints store them: never change them.
_MEMORY_KEYS = {
    "next_hop": "hop",
    "advertised_distance": "beyond",
    "timestamp": TIMESTAMP_KEY,
    "feasibility_distance": "least",
    "pending_hop": "awaited",
}


class Gossip(Strategy):
    """Each region updates its row of Γ from its neighbours' rows, with no central table."""

    local = True
    shared = (TIMESTAMP_KEY,)
    most_landmarks = 8_192  # every region stores a route to every landmark

    def step(self, view: View) -> np.ndarray:
        graph, costs, table, first_source = view.graph, view.costs, view.table, view.sources.start
        if not view.memory:
            for field, array in _create_routes(table, view.tick)._asdict().items():
                view.memory[_MEMORY_KEYS[field]] = array
        routes = _Routes(**{field: view.memory[key] for field, key in _MEMORY_KEYS.items()})
        _apply_edge_costs(graph, costs, first_source, routes, table)
        for message in view.inbox:
            timestamps = _get_timestamps(message, view.tick)
            advertisements = as_read_only(message.table), as_read_only(timestamps)
            _apply_message(graph, costs, first_source, message.edges, advertisements, routes, table)
        own_entries = np.arange(len(table)), np.array(view.sources)
        table[own_entries] = 0
        routes.timestamp[own_entries] = view.tick
        return table


def _create_routes(table: np.ndarray, tick: int) -> _Routes:
    """Return routes with no next hop. The first message sets one, if a neighbour is closer."""
    return _Routes(
        next_hop=np.full(table.shape, _NO_HOP, np.int32),
        advertised_distance=np.full_like(table, np.inf),
        timestamp=np.full(table.shape, tick, np.int32),
        feasibility_distance=table.copy(),
        pending_hop=np.full(table.shape, _NO_HOP, np.int32),
    )


def _get_timestamps(message: Mail, tick: int) -> np.ndarray:
    """The initial message has no timestamps, and counts as sent at `tick`."""
    if message.notes:
        return message.notes[TIMESTAMP_KEY]
    return np.full(message.table.shape, tick, np.int32)


@kernel
def _apply_edge_costs(
    graph: Graph, costs: np.ndarray, first_source: int, routes: _Routes, table: np.ndarray
) -> None:
    """Recompute each route's distance from the current cost of its first edge."""
    for row in range(len(table)):
        hop_costs = costs[graph.first[first_source + row] :]
        for target in range(table.shape[1]):
            entry = row, target
            hop, pending_hop = routes.next_hop[entry], routes.pending_hop[entry]
            advertised_distance = routes.advertised_distance[entry]
            distance = np.inf if hop == _NO_HOP else hop_costs[hop] + advertised_distance
            table[entry] = distance
            routes.feasibility_distance[entry] = min(routes.feasibility_distance[entry], distance)
            if pending_hop != _NO_HOP and hop_costs[pending_hop] == np.inf:
                routes.pending_hop[entry] = _NO_HOP


@kernel
def _apply_message(
    graph: Graph,
    costs: np.ndarray,
    first_source: int,
    edges: np.ndarray,
    advertisements: tuple[np.ndarray, np.ndarray],
    routes: _Routes,
    table: np.ndarray,
) -> None:
    """Update the routes of each edge's tail from the distances and timestamps of its tip."""
    advertised_table, timestamps = advertisements
    row = 0
    for edge in edges:
        while graph.first[first_source + row + 1] <= edge:
            row += 1
        hop, cost, tip = edge - graph.first[first_source + row], costs[edge], graph.tips[edge]
        distances, advertised_distances = table[row], advertised_table[tip]
        next_hops, pending_hops = routes.next_hop[row], routes.pending_hop[row]
        for target in range(len(distances)):
            is_tracked_hop = (next_hops[target] == hop) | (pending_hops[target] == hop)
            if is_tracked_hop | (cost + advertised_distances[target] < distances[target]):
                advertisement = advertised_distances[target], timestamps[tip, target]
                distances[target] = _update_route(
                    routes, (row, target), distances[target], hop, cost, advertisement
                )


@inlined
def _update_route(
    routes: _Routes,
    entry: tuple[int, int],
    current_distance: np.float32,
    hop: int,
    cost: np.float32,
    advertisement: tuple[np.float32, int],
) -> np.float32:
    """Apply one neighbour's advertisement for one target, and return the route's new distance."""
    advertised_distance, timestamp = advertisement
    distance, route_timestamp = cost + advertised_distance, routes.timestamp[entry]
    if routes.pending_hop[entry] == hop:
        routes.pending_hop[entry] = _NO_HOP
    if routes.next_hop[entry] != hop:
        if distance >= current_distance:
            return current_distance
        if timestamp < route_timestamp:
            if routes.pending_hop[entry] == _NO_HOP:
                routes.pending_hop[entry] = hop
            return current_distance
        may_form_loop = advertised_distance >= routes.feasibility_distance[entry]
        if timestamp == route_timestamp and may_form_loop:
            return current_distance
    routes.next_hop[entry] = hop
    routes.advertised_distance[entry] = advertised_distance
    if timestamp > route_timestamp and routes.pending_hop[entry] == _NO_HOP:
        routes.timestamp[entry] = timestamp
        routes.feasibility_distance[entry] = distance
    routes.feasibility_distance[entry] = min(routes.feasibility_distance[entry], distance)
    return distance
