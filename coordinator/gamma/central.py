"""Runs a strategy on the coordinator or a shard: regions send edge costs, and receive rows of Γ.

Both directions retransmit a change until it has arrived. Acknowledgements are not counted as
messages.
"""

from collections.abc import Iterator, Sequence
from copy import deepcopy

import numpy as np

from coordinator.gamma.config import GammaConfig
from coordinator.gamma.counters import CostCounters
from coordinator.gamma.messages import DownlinkPayload, UplinkPayload
from coordinator.gamma.network import DOWNLINK, UPLINK, Channel
from coordinator.gamma.shortest_paths import compute_shortest_paths
from coordinator.gamma.state import UpdaterState
from coordinator.gamma.strategy import View, compute_row_timestamps
from coordinator.gamma.strategy_runner import StrategyRunner
from coordinator.gamma.topology import GammaTopology
from regions.edge_reports import EdgeReport
from regions.serialization import ZeroCopyArrays
from worlds.jit import as_read_only


class CentralUpdater:
    """Maintains one shard's columns of Γ, and simulates its links to and from every region."""

    counters: CostCounters
    _costs: np.ndarray  # (edges,); the latest that have been received
    _table: np.ndarray  # the concatenated blocks of Γ
    _memories: list[dict[str, np.ndarray]]  # the strategy's `memory`, per block
    _delivered_table: np.ndarray  # the table as regions hold it; see `_has_downlink`
    _delivered_timestamps: np.ndarray  # (landmarks,); of the rows of `_delivered_table`

    def __init__(
        self,
        topology: GammaTopology,
        gamma_config: GammaConfig,
        shard_index: int,
        state: UpdaterState,
    ) -> None:
        """If `state` has no table, Γ starts as the shortest paths over its costs."""
        graph, network = topology.graph.as_read_only(), gamma_config.network
        layout = topology.get_updater_layout(shard_index, gamma_config)
        self._graph, self._layout, self._config = graph, layout, gamma_config
        self._strategy_runner = StrategyRunner(gamma_config)
        self._slices_by_subscriber = [
            layout.find_row_slices(row_mask) for row_mask in topology.subscriber_row_masks
        ]

        link_ids, is_cut = np.arange(graph.landmarks), topology.is_isolated_by_partition
        self._uplink: Channel[UplinkPayload] = Channel(network, UPLINK, link_ids, is_cut)
        self._downlink: Channel[DownlinkPayload] = Channel(network, DOWNLINK, link_ids, is_cut)
        # A step waits for the slowest possible report, until the next sync.
        max_delay_syncs = -(-network.max_delay_ticks // gamma_config.sync_period)
        self._step_delay_ticks = max_delay_syncs * gamma_config.sync_period
        self._is_exact = gamma_config.strategy_class.exact
        self._has_perfect_network = network.is_perfect
        # Without a simulated downlink, `_delivered_table` is the same array as `_table`.
        self._has_downlink = gamma_config.counts_messages or not network.is_perfect

        self._table_offsets = layout.table_offsets
        self._targets = as_read_only(layout.targets)
        self._out_degrees = np.diff(graph.first)
        self._zero_crossings = as_read_only(np.zeros(len(graph.tips), np.int64))
        self._subgraph_scratch = np.full(graph.landmarks, -1, np.int32)
        self._restore_state(state)

    def run_update(self, tick: int, reports: Sequence[EdgeReport]) -> bool:
        """Run the work due at the sync at `tick`. Return whether delivered rows may have changed.

        `reports` is empty, except at multiples of the report period: then it has one per host.
        """
        if reports:
            self._send_report(tick, _concatenate_reports(reports))
        is_step_due = (tick - self._step_delay_ticks) % self._config.report_period == 0
        has_stepped = self._run_step(tick) if is_step_due else False
        return self._deliver_rows(tick) if self._has_downlink else has_stepped

    def get_row_blocks(self) -> list[ZeroCopyArrays]:
        """Return each subscriber's delivered rows, as views, valid until the next update."""
        return [
            ZeroCopyArrays(self._delivered_table[row_slice] for row_slice in row_slices)
            for row_slices in self._slices_by_subscriber
        ]

    def get_row_timestamps(self) -> np.ndarray:
        """Return the mean tick of the costs that each delivered row is based on."""
        return self._delivered_timestamps if self._has_downlink else self._compute_timestamps()

    # Uplink

    def _send_report(self, tick: int, report: EdgeReport) -> None:
        costs, crossings = report
        is_changed = self._config.find_changed_costs(costs, self._costs)
        payload = UplinkPayload(costs=np.where(is_changed, costs, np.nan))
        if crossings is not None:
            payload["crossings"] = crossings
        self._uplink.send_message(tick, payload)
        if self._config.counts_messages:
            # One message per sending region, with two values per entry: an edge and its datum.
            entry_senders = self._graph.tails[is_changed]
            if crossings is not None:
                entry_senders = np.append(entry_senders, self._graph.tails[crossings > 0])
            sender_count = np.count_nonzero(np.bincount(entry_senders))
            self.counters.add_messages(sender_count, 2 * len(entry_senders))

    def _receive_reports(self, tick: int) -> np.ndarray:
        """Update `_costs` from the reports that have arrived, and return their crossing counts."""
        crossings = self._zero_crossings
        for has_arrived, payload in self._uplink.deliver_messages(tick):
            is_received = self._has_perfect_network or np.repeat(has_arrived, self._out_degrees)
            is_changed = is_received & ~np.isnan(payload["costs"])
            self._costs = as_read_only(np.where(is_changed, payload["costs"], self._costs))
            if "crossings" in payload:
                crossings = as_read_only(crossings + np.where(is_received, payload["crossings"], 0))
        return crossings

    # Strategy steps

    def _run_step(self, tick: int) -> bool:
        """Run the strategy on the received reports. Return whether it ran on any block."""
        previous_costs = self._costs
        crossings = self._receive_reports(tick)
        has_stepped = False
        views = self._iterate_views(tick, previous_costs, crossings, skips_unchanged=self._is_exact)
        for view in views:
            self.counters.add_cpu_seconds(self._strategy_runner.run_step(view))
            has_stepped = True
        if self._has_downlink:
            self._send_rows(tick)
        return has_stepped

    def _iterate_views(
        self, tick: int, previous_costs: np.ndarray, crossings: np.ndarray, skips_unchanged: bool
    ) -> Iterator[View]:
        """Yield a view of each block or, with `skips_unchanged`, of each with a changed cost."""
        layout, full_graph = self._layout, self._graph
        has_changed_in_edge = None
        if skips_unchanged and len(self._memories) > 1:
            has_changed_in_edge = np.zeros(full_graph.landmarks, bool)
            has_changed_in_edge[full_graph.tips[previous_costs != self._costs]] = True
        elif skips_unchanged and np.array_equal(previous_costs, self._costs):
            return
        for block_index, memory in enumerate(self._memories):
            sources = layout.sources[layout.get_source_slice(block_index)]
            targets = self._targets[layout.get_target_slice(block_index)]
            if not len(targets):
                continue
            if has_changed_in_edge is not None and not has_changed_in_edge[sources].any():
                continue
            graph, edges = full_graph, None
            if len(sources) < full_graph.landmarks:
                scratch = self._subgraph_scratch
                graph, edges = full_graph.build_induced_subgraph(as_read_only(sources), scratch)
                targets = as_read_only(sources.searchsorted(targets).astype(np.int32))
            start, end = self._table_offsets[block_index], self._table_offsets[block_index + 1]
            yield View(
                tick=tick,
                graph=graph,
                costs=self._select_edges(self._costs, edges),
                earlier=self._select_edges(previous_costs, edges),
                crossings=self._select_edges(crossings, edges),
                sources=range(len(sources)),
                targets=targets,
                table=self._table[start:end].reshape(len(sources), -1),
                memory=memory,
                inbox=[],
                rate=self._config.learning_rate,
            )

    def _select_edges(self, values: np.ndarray, edges: np.ndarray | None) -> np.ndarray:
        """Return `values[edges]`, read-only. None selects all edges."""
        if edges is None:
            return values
        if values is self._zero_crossings:
            return values[: len(edges)]
        return as_read_only(values.take(edges))

    def _compute_timestamps(self) -> np.ndarray:
        mean_report_tick = self._uplink.last_received_tick.mean()
        return compute_row_timestamps(self._memories[-1], self._graph.landmarks, mean_report_tick)

    # Downlink

    def _send_rows(self, tick: int) -> None:
        payload = DownlinkPayload(table=self._table.copy(), timestamps=self._compute_timestamps())
        self._downlink.send_message(tick, payload)
        if self._config.counts_messages:
            # One message per receiving region, with its rows that differ from the delivered ones.
            sources, row_lengths = self._layout.sources, self._layout.row_lengths
            is_changed = np.append(self._table != self._delivered_table, False)
            row_starts = row_lengths.cumsum() - row_lengths
            is_sent = np.logical_or.reduceat(is_changed, row_starts) & (row_lengths > 0)
            self.counters.add_messages(len(np.unique(sources[is_sent])), row_lengths[is_sent].sum())

    def _deliver_rows(self, tick: int) -> bool:
        """Deliver the rows that arrive before the next sync, when they take effect.

        Return whether there are any.
        """
        has_delivered, last_tick = False, tick + self._config.sync_period - 1
        for has_arrived, payload in self._downlink.deliver_messages(last_tick):
            for row_slice in self._layout.find_row_slices(has_arrived):
                self._delivered_table[row_slice] = payload["table"][row_slice]
            self._delivered_timestamps[has_arrived] = payload["timestamps"][has_arrived]
            has_delivered = True
        return has_delivered

    # Checkpoints

    def get_state(self) -> UpdaterState:
        state = UpdaterState(
            costs=self._costs,
            counters=self.counters.get_state(),
            timestamps=self._delivered_timestamps,
            uplink=self._uplink.get_state(),
            downlink=self._downlink.get_state(),
        )
        if not self._is_exact:
            state["table"], state["memories"] = self._table, self._memories
        if not self._has_perfect_network:
            state["delivered_table"] = self._delivered_table
        return state

    def _restore_state(self, state: UpdaterState) -> None:
        state = deepcopy(state)  # its arrays may be shared or read-only
        self._costs = as_read_only(state["costs"])
        self.counters = CostCounters(**state["counters"])
        self._memories = state.get("memories") or [{} for _ in self._table_offsets[1:]]

        if "table" in state and not self._is_exact:
            self._table = state["table"]
        else:
            self._table = np.empty(self._table_offsets[-1], np.float32)
            views = self._iterate_views(0, self._costs, self._zero_crossings, skips_unchanged=False)
            for view in views:
                compute_shortest_paths(view.graph, view.costs, view.targets, view.table)

        if not self._has_downlink:
            self._delivered_table = self._table
        elif "delivered_table" in state:
            self._delivered_table = state["delivered_table"]
        else:
            self._delivered_table = self._table.copy()

        if "uplink" in state:
            self._uplink.restore_state(state["uplink"])
            self._downlink.restore_state(state["downlink"])
            self._delivered_timestamps = state["timestamps"]
        else:
            start_tick = state["start_tick"]
            self._uplink.last_received_tick[:] = start_tick - 1
            self._downlink.last_received_tick[:] = start_tick - 1
            self._delivered_timestamps = np.full(self._graph.landmarks, float(start_tick))


def _concatenate_reports(reports: Sequence[EdgeReport]) -> EdgeReport:
    """Join the hosts' reports. Either all of them have crossings, or none."""
    if len(reports) == 1:
        return reports[0]
    costs = np.concatenate([report.costs for report in reports])
    crossings = [report.crossings for report in reports if report.crossings is not None]
    return EdgeReport(costs, np.concatenate(crossings) if crossings else None)
