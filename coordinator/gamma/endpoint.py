"""An actor's part in maintaining Γ: it may run an updater, subscribe to rows, or both."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from coordinator.gamma.blocks import RowInstaller
from coordinator.gamma.central import CentralUpdater
from coordinator.gamma.config import GammaConfig
from coordinator.gamma.counters import CounterState
from coordinator.gamma.messages import TABLE_KEY, PeerPayload
from coordinator.gamma.peer import PeerUpdater
from coordinator.gamma.state import UpdaterState
from coordinator.gamma.topology import GammaTopology
from regions.edge_reports import EdgeReport
from regions.gamma import Gamma

# One updater's rows for one subscriber: slices of a central updater's table, or a peer's payload.
type RowBlock = list[np.ndarray] | PeerPayload


class UpdaterStatistics(NamedTuple):
    counters: CounterState
    row_timestamps: np.ndarray  # the mean tick of the costs that each row is based on


class GammaEndpoint:
    def __init__(self) -> None:
        self._updater: CentralUpdater | PeerUpdater | None = None

    # As an updater

    def start_updater(
        self,
        topology: GammaTopology,
        gamma_config: GammaConfig,
        updater_index: int,
        state: UpdaterState,
    ) -> None:
        self._updater = None  # free the old table before the new one is allocated
        updater_class = PeerUpdater if gamma_config.strategy_class.local else CentralUpdater
        self._updater = updater_class(topology, gamma_config, updater_index, state)
        subscribers = topology.list_subscribers_by_updater(gamma_config)[updater_index]
        self._subscriber_count = len(subscribers)

    def run_update(self, tick: int, reports: Sequence[EdgeReport]) -> bool:
        """Run the update that is due at `tick`. Return whether any row may have changed."""
        return self._get_updater().run_update(tick, reports)

    def update_and_publish(self, tick: int, reports: Sequence[EdgeReport]) -> list[RowBlock | None]:
        """Run the update, and return each subscriber's rows, or None for each if none changed."""
        if self.run_update(tick, reports):
            return [*self.get_row_blocks()]
        return [None] * self._subscriber_count

    def get_row_blocks(self) -> list[RowBlock]:
        return [*self._get_updater().get_row_blocks()]

    def get_state(self) -> UpdaterState:
        return self._get_updater().get_state()

    def get_statistics(self) -> UpdaterStatistics:
        updater = self._get_updater()
        return UpdaterStatistics(updater.counters.get_state(), updater.get_row_timestamps())

    def _get_updater(self) -> CentralUpdater | PeerUpdater:
        assert self._updater, "start_updater has not been called"
        return self._updater

    # As a subscriber

    def subscribe_to_rows(
        self,
        gamma: Gamma,
        fixed_point_scale: float,
        topology: GammaTopology,
        gamma_config: GammaConfig,
        subscriber_index: int,
    ) -> None:
        """Make `install_rows` write to `gamma`, as the subscriber `subscriber_index`."""
        publishers = topology.list_publishers(subscriber_index, gamma_config)
        layouts = [topology.get_updater_layout(index, gamma_config) for index in publishers]
        self._installer = RowInstaller(gamma, layouts, fixed_point_scale)

    def install_rows(self, row_blocks: list[RowBlock | None]) -> None:
        """Copy one row block per publisher into Γ. None stands for unchanged rows."""
        if isinstance(self._updater, PeerUpdater):
            payloads = [row_block for row_block in row_blocks if isinstance(row_block, dict)]
            self._updater.receive_rows(payloads)
        self._installer.install_rows([get_table_slices(row_block) for row_block in row_blocks])


def get_table_slices(row_block: RowBlock | None) -> list[np.ndarray]:
    """Return the rows in `row_block` as flat arrays, whichever kind of updater sent it."""
    if isinstance(row_block, dict):
        return [row_block[TABLE_KEY].ravel()]
    return [] if row_block is None else row_block
