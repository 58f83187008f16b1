"""The publish-subscribe topology of Γ: which updater computes which part, and who receives it."""

from typing import NamedTuple, Self

import numpy as np

from coordinator.gamma.blocks import BlockLayout
from coordinator.gamma.config import GammaConfig
from coordinator.gamma.graph import Graph
from regions.config import RegionConfig


class GammaTopology(NamedTuple):
    """The updaters are the hosts if the strategy is `local`, and otherwise the shards.

    The subscribers are the hosts, followed by the coordinator if it dispatches orders. A
    subscriber's publishers are the updaters that send rows to it.
    """

    graph: Graph
    block_layout: BlockLayout
    # (landmarks,) bool; whether a network partition separates the region from the coordinator
    is_isolated_by_partition: np.ndarray
    host_region_offsets: np.ndarray  # (hosts + 1,)
    subscriber_row_masks: np.ndarray  # (subscribers, landmarks) bool; the rows that each needs

    @classmethod
    def from_region_config(cls, region_config: RegionConfig, has_dispatcher: bool) -> Self:
        partition, host_count = region_config.partition, region_config.host_count
        subscriber_count = host_count + 1 if has_dispatcher else host_count
        row_masks = np.zeros((subscriber_count, len(partition)), bool)
        for host_index in range(host_count):
            row_masks[host_index, region_config.find_required_landmarks(host_index)] = True
        row_masks[host_count:] = True
        width = region_config.grid.width
        is_in_east_half = 2 * (partition.landmarks % width) >= width
        return cls(
            graph=Graph.from_adjacency(partition.rings, partition.neighbours),
            block_layout=BlockLayout.from_levels(region_config.levels),
            is_isolated_by_partition=is_in_east_half,
            host_region_offsets=region_config.host_region_offsets,
            subscriber_row_masks=row_masks,
        )

    def get_region_slice(self, host_index: int) -> slice:
        offsets = self.host_region_offsets
        return slice(int(offsets[host_index]), int(offsets[host_index + 1]))

    def get_updater_layout(self, updater_index: int, gamma_config: GammaConfig) -> BlockLayout:
        """Return the layout of an updater's table: a shard's columns, or a host's rows."""
        if not gamma_config.strategy_class.local:
            return self.block_layout.select_shard(updater_index, gamma_config.shard_count)
        is_hosted = np.zeros(self.graph.landmarks, bool)
        is_hosted[self.get_region_slice(updater_index)] = True
        return self.block_layout.select_rows(is_hosted)

    def list_subscribers_by_updater(self, gamma_config: GammaConfig) -> list[list[int]]:
        row_masks = self.subscriber_row_masks
        if not gamma_config.strategy_class.local:
            return [list(range(len(row_masks)))] * gamma_config.shard_count
        is_subscribed = np.logical_or.reduceat(row_masks, self.host_region_offsets[:-1], axis=1)
        return [np.flatnonzero(subscriber_mask).tolist() for subscriber_mask in is_subscribed.T]

    def list_publishers(self, subscriber_index: int, gamma_config: GammaConfig) -> list[int]:
        subscribers_by_updater = self.list_subscribers_by_updater(gamma_config)
        return [
            updater_index
            for updater_index, subscribers in enumerate(subscribers_by_updater)
            if subscriber_index in subscribers
        ]
