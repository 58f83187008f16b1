"""The state from which a Γ updater starts, or resumes after a checkpoint."""

from typing import Required, TypedDict

import numpy as np

from coordinator.gamma.counters import CounterState
from coordinator.gamma.messages import DownlinkPayload, PeerPayload, UplinkPayload
from coordinator.gamma.network import ChannelState


class UpdaterState(TypedDict, total=False):
    costs: Required[np.ndarray]  # (edges,) float32; the latest that have been received
    counters: Required[CounterState]
    start_tick: int  # the timestamp of rows and channels, if the keys below are absent
    table: np.ndarray  # a central updater without one starts from the shortest paths

    # A central updater
    timestamps: np.ndarray  # (landmarks,); of the rows that regions hold
    uplink: ChannelState[UplinkPayload]
    downlink: ChannelState[DownlinkPayload]
    memories: list[dict[str, np.ndarray]]  # the strategy's `memory`, per block
    delivered_table: np.ndarray  # the table as regions hold it

    # Peer updaters
    memory: dict[str, np.ndarray]  # the strategy's `memory`
    peer_link: ChannelState[PeerPayload]
