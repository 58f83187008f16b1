"""Runs a `local` strategy on a host: each region updates its row of Γ and sends it to neighbours.

Messages between two regions of one host pass through the same simulated network as any others.
"""

from collections.abc import Sequence

import numpy as np

from coordinator.gamma.config import GammaConfig
from coordinator.gamma.counters import CostCounters
from coordinator.gamma.messages import TABLE_KEY, PeerPayload
from coordinator.gamma.network import PEER_LINK, Channel
from coordinator.gamma.state import UpdaterState
from coordinator.gamma.strategy import Mail, View, compute_row_timestamps
from coordinator.gamma.strategy_runner import StrategyRunner
from coordinator.gamma.topology import GammaTopology
from regions.edge_reports import EdgeReport
from worlds.jit import as_read_only


class PeerUpdater:
    """Maintains the rows of one host's regions. Each outgoing edge is a link from tip to tail.

    After `run_update`, pass each result of `get_row_blocks` to its subscriber's `receive_rows`.
    """

    _costs: np.ndarray  # (this host's edges,); the latest that exceeded the report threshold
    _table: np.ndarray  # (this host's regions, landmarks)
    _memory: dict[str, np.ndarray]  # the strategy's `memory`
    _initial_inbox: list[Mail]  # the neighbours' initial rows, until the first step

    def __init__(
        self,
        topology: GammaTopology,
        gamma_config: GammaConfig,
        host_index: int,
        state: UpdaterState,
    ) -> None:
        """`state` covers all hosts: see `merge_peer_states`.

        If it has no `peer_link`, the first step receives the row of every neighbour.
        """
        rows = topology.get_region_slice(host_index)
        graph = topology.graph.select_out_edges(rows)
        self._rows, self._graph, self._config = rows, graph, gamma_config
        self._strategy_runner = StrategyRunner(gamma_config)
        self._targets = as_read_only(np.arange(graph.landmarks, dtype=np.int32))

        row_masks = topology.subscriber_row_masks
        subscribers = topology.list_subscribers_by_updater(gamma_config)[host_index]
        self._row_masks_by_subscriber = [row_masks[subscriber, rows] for subscriber in subscribers]
        publishers = topology.list_publishers(host_index, gamma_config)
        self._rows_by_publisher = [
            regions.start + np.flatnonzero(row_masks[host_index, regions])
            for regions in map(topology.get_region_slice, publishers)
        ]

        is_isolated = topology.is_isolated_by_partition
        is_cut = is_isolated[graph.tails] != is_isolated[graph.tips]
        self._channel: Channel[PeerPayload] = Channel(
            gamma_config.network, PEER_LINK, graph.edge_keys, is_cut
        )
        self._last_sent_payload: PeerPayload = {}

        # The total so far must be counted once over all hosts.
        self.counters = CostCounters(**state["counters"]) if host_index == 0 else CostCounters()
        self._restore_state(state, topology.graph.get_out_edge_slice(rows))

    def run_update(self, tick: int, reports: Sequence[EdgeReport]) -> bool:
        """Run one step on `reports`, which has only this host's. Return True: rows may change."""
        ((costs, crossings),) = reports
        if crossings is None:
            crossings = np.zeros(len(costs), np.int64)
        previous_costs = self._costs
        is_changed = self._config.find_changed_costs(costs, previous_costs)
        self._costs = as_read_only(np.where(is_changed, costs, previous_costs))
        view = View(
            tick=tick,
            graph=self._graph,
            costs=self._costs,
            earlier=previous_costs,
            crossings=as_read_only(crossings),
            sources=range(self._rows.start, self._rows.stop),
            targets=self._targets,
            table=self._table,
            memory=self._memory,
            inbox=self._drain_inbox(tick),
            rate=self._config.learning_rate,
        )
        self.counters.add_cpu_seconds(self._strategy_runner.run_step(view))
        self._send_rows(tick)
        return True

    def get_row_blocks(self) -> list[PeerPayload]:
        """Return the rows that each subscriber needs."""
        arrays = self._get_published_arrays()
        return [_select_rows(arrays, row_mask) for row_mask in self._row_masks_by_subscriber]

    def receive_rows(self, row_blocks: Sequence[PeerPayload]) -> None:
        """Complete the last step's in-flight payload with one row block per publisher."""
        for rows, row_block in zip(self._rows_by_publisher, row_blocks, strict=True):
            for name, array in self._last_sent_payload.items():
                array[rows] = row_block[name]

    def get_row_timestamps(self) -> np.ndarray:
        """Return the mean tick of the costs that each row is based on."""
        row_count, edge_rows = len(self._table), self._graph.tails - self._rows.start
        tick_sums = np.bincount(edge_rows, self._channel.last_received_tick, row_count)
        link_counts = np.bincount(edge_rows, minlength=row_count)
        return compute_row_timestamps(self._memory, row_count, tick_sums / link_counts.clip(1))

    def _drain_inbox(self, tick: int) -> list[Mail]:
        """Return the messages that have arrived before `tick`."""
        inbox, self._initial_inbox = self._initial_inbox, []
        for has_arrived, payload in self._channel.deliver_messages(tick - 1):
            shared_arrays = {name: as_read_only(array) for name, array in payload.items()}
            table = shared_arrays.pop(TABLE_KEY)
            inbox.append(Mail(np.flatnonzero(has_arrived), table, shared_arrays))
        return inbox

    def _send_rows(self, tick: int) -> None:
        """Send a payload with a row for every landmark. `receive_rows` fills in other hosts' rows.

        Rows that are never written use no physical memory.
        """
        payload = {}
        for name, own_rows in self._get_published_arrays().items():
            payload[name] = np.zeros((self._graph.landmarks, *own_rows.shape[1:]), own_rows.dtype)
            payload[name][self._rows] = own_rows
        self._channel.send_message(tick, payload)
        self._last_sent_payload = payload
        link_count = len(self._costs)
        values_per_message = sum(array[0].size for array in payload.values())
        self.counters.add_messages(link_count, link_count * values_per_message)

    def _get_published_arrays(self) -> PeerPayload:
        shared_names = self._config.strategy_class.shared
        shared_arrays = {name: self._memory[name] for name in shared_names if name in self._memory}
        return {TABLE_KEY: self._table} | shared_arrays

    # Checkpoints

    def get_state(self) -> UpdaterState:
        """The first axis of every array is over this host's regions, or over its edges."""
        state = UpdaterState(
            costs=self._costs,
            table=self._table,
            counters=self.counters.get_state(),
            memory=self._memory,
            start_tick=self._start_tick,
        )
        if not self._initial_inbox:
            state["peer_link"] = {
                "last_received_tick": self._channel.last_received_tick,
                "in_flight_messages": [
                    (send_tick, _select_rows(payload, self._rows))
                    for send_tick, payload in self._channel.in_flight_messages
                ],
            }
        return state

    def _restore_state(self, state: UpdaterState, edges: slice) -> None:
        """Copy this host's rows and `edges` from the state of all hosts."""
        self._costs = as_read_only(state["costs"][edges])
        self._table = state["table"][self._rows].copy()
        self._memory = {
            name: array[self._rows if len(array) == self._graph.landmarks else edges].copy()
            for name, array in state.get("memory", {}).items()
        }
        self._start_tick = state["start_tick"]
        self._initial_inbox = []
        if "peer_link" in state:
            link_state = state["peer_link"].copy()
            link_state["last_received_tick"] = link_state["last_received_tick"][edges]
            self._channel.restore_state(link_state)
        else:
            all_edges = np.arange(len(self._costs))
            self._initial_inbox.append(Mail(all_edges, as_read_only(state["table"]), {}))
            self._channel.last_received_tick[:] = self._start_tick - 1


def merge_peer_states(states: Sequence[UpdaterState]) -> UpdaterState:
    """Concatenate the hosts' states into one, from which any number of hosts can start."""
    merged = UpdaterState(
        costs=np.concatenate([state["costs"] for state in states]),
        table=np.concatenate([state["table"] for state in states]),
        counters=CostCounters.sum_states(state["counters"] for state in states).get_state(),
        memory=_concatenate_rows([state["memory"] for state in states]),
        start_tick=states[0]["start_tick"],
    )
    if "peer_link" in states[0]:
        links = [state["peer_link"] for state in states]
        in_flight_messages = []
        for host_messages in zip(*(link["in_flight_messages"] for link in links), strict=True):
            send_ticks, payloads = zip(*host_messages, strict=True)
            in_flight_messages.append((send_ticks[0], _concatenate_rows(payloads)))
        merged["peer_link"] = {
            "last_received_tick": np.concatenate([link["last_received_tick"] for link in links]),
            "in_flight_messages": in_flight_messages,
        }
    return merged


def _select_rows(payload: PeerPayload, rows: slice | np.ndarray) -> PeerPayload:
    return {name: array[rows] for name, array in payload.items()}


def _concatenate_rows(parts: Sequence[dict[str, np.ndarray]]) -> dict[str, np.ndarray]:
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
