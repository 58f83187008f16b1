"""Maps the updaters' state to a new partition after a map change, preserving Γ's staleness.

A new landmark inherits the values of the old region that contained its cell. A new edge starts with
its current cost. The strategy's `memory` is discarded.
"""

from collections.abc import Sequence
from typing import Final

import numpy as np

from coordinator.gamma.config import GammaConfig
from coordinator.gamma.messages import DownlinkPayload, UplinkPayload
from coordinator.gamma.network import ChannelState
from coordinator.gamma.state import UpdaterState
from coordinator.gamma.topology import GammaTopology

_TABLE_KEYS: Final = ("table", "delivered_table")


class GammaRemapper:
    """Requires a Γ with one level. New landmark `i` inherits from old landmark `parents[i]`."""

    def __init__(
        self,
        old_topology: GammaTopology,
        new_topology: GammaTopology,
        parents: np.ndarray,
        gamma_config: GammaConfig,
    ) -> None:
        old_graph, new_graph = old_topology.graph, new_topology.graph
        self._old_graph, self._new_topology = old_graph, new_topology
        self._parents, self._config = parents, gamma_config

        parent_keys = parents[new_graph.tails].astype(np.int64) * old_graph.landmarks
        parent_keys += parents[new_graph.tips]
        old_keys = old_graph.edge_keys
        indices = np.searchsorted(old_keys, parent_keys)
        has_parent_edge = np.append(old_keys, -1)[indices] == parent_keys
        self._parent_edges = np.where(has_parent_edge, indices, -1)  # (new edges,)

    def remap_states(
        self, states: list[UpdaterState], current_costs: np.ndarray
    ) -> list[UpdaterState]:
        """`states` and the result have one state per shard, or the merged state of all peers."""
        if self._is_identity():
            return states
        inherited_costs = self._remap_edge_values(states[0]["costs"], 0)
        costs = np.where(self._parent_edges < 0, current_costs, inherited_costs)
        new_states = [UpdaterState(costs=costs, counters=state["counters"]) for state in states]
        for key in _TABLE_KEYS:
            if key in states[0]:
                tables = self._remap_tables([state[key] for state in states])
                for new_state, table in zip(new_states, tables, strict=True):
                    new_state[key] = table
        if not self._config.strategy_class.local:
            downlinks = self._remap_downlinks([state["downlink"] for state in states])
            for new_state, state, downlink in zip(new_states, states, downlinks, strict=True):
                new_state["uplink"] = self._remap_uplink(state["uplink"])
                new_state["downlink"] = downlink
                new_state["timestamps"] = state["timestamps"][self._parents]
        return new_states

    def _is_identity(self) -> bool:
        old_graph, new_graph = self._old_graph, self._new_topology.graph
        has_same_landmarks = np.array_equal(self._parents, np.arange(old_graph.landmarks))
        return has_same_landmarks and all(map(np.array_equal, old_graph, new_graph, strict=True))

    def _remap_edge_values(self, values: np.ndarray, fill_value: float) -> np.ndarray:
        """Return the value of each new edge's parent edge, or `fill_value` if it has none."""
        return np.append(values, values.dtype.type(fill_value))[self._parent_edges]

    def _remap_tables(self, shard_tables: Sequence[np.ndarray]) -> list[np.ndarray]:
        """Join the shards' columns, map rows and columns to the new landmarks, and split again."""
        row_count, config = self._old_graph.landmarks, self._config
        old_table = np.hstack(
            [table.reshape(row_count, table.size // row_count) for table in shard_tables]
        )
        new_table = old_table[np.ix_(self._parents, self._parents)]
        if config.strategy_class.local:
            return [new_table]
        layouts = (
            self._new_topology.get_updater_layout(shard_index, config)
            for shard_index in range(config.shard_count)
        )
        return [new_table[:, layout.targets].ravel() for layout in layouts]

    def _remap_uplink(self, uplink: ChannelState[UplinkPayload]) -> ChannelState[UplinkPayload]:
        new_uplink = self._create_empty_channel(uplink)
        for send_tick, payload in uplink["in_flight_messages"]:
            new_payload = UplinkPayload(costs=self._remap_edge_values(payload["costs"], np.nan))
            if "crossings" in payload:
                new_payload["crossings"] = self._remap_edge_values(payload["crossings"], 0)
            new_uplink["in_flight_messages"].append((send_tick, new_payload))
        return new_uplink

    def _remap_downlinks(
        self, downlinks: Sequence[ChannelState[DownlinkPayload]]
    ) -> list[ChannelState[DownlinkPayload]]:
        """Remap the downlinks of all shards together, because columns move between shards."""
        new_downlinks = [self._create_empty_channel(downlink) for downlink in downlinks]
        queues = [downlink["in_flight_messages"] for downlink in downlinks]
        for shard_messages in zip(*queues, strict=True):
            tables = self._remap_tables([payload["table"] for _, payload in shard_messages])
            for shard_index, (send_tick, payload) in enumerate(shard_messages):
                timestamps = payload["timestamps"][self._parents]
                new_payload = DownlinkPayload(table=tables[shard_index], timestamps=timestamps)
                new_downlinks[shard_index]["in_flight_messages"].append((send_tick, new_payload))
        return new_downlinks

    def _create_empty_channel[Payload](
        self, old_channel: ChannelState[Payload]
    ) -> ChannelState[Payload]:
        """Return a channel state with no messages, whose links inherit `last_received_tick`."""
        last_received_tick = old_channel["last_received_tick"][self._parents]
        return {"last_received_tick": last_received_tick, "in_flight_messages": []}
