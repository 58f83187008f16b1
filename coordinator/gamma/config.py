"""The configuration of Γ maintenance in one run: the strategy, its placement and its network."""

from dataclasses import dataclass, field
from typing import cast

import numpy as np

from coordinator.gamma.network import NetworkConfig
from coordinator.gamma.strategies.floyd_warshall import FloydWarshall
from coordinator.gamma.strategies.gossip import Gossip
from coordinator.gamma.strategies.incremental import Incremental
from coordinator.gamma.strategies.repair import Repair
from coordinator.gamma.strategies.sparse import Sparse
from coordinator.gamma.strategy import Strategy
from worlds.plugins import Plugin

STRATEGIES: dict[str, type[Strategy]] = {
    "floyd-warshall": FloydWarshall,
    "incremental": Incremental,
    "sparse": Sparse,
    "repair": Repair,
    "gossip": Gossip,
}


@dataclass(frozen=True)
class GammaConfig:
    strategy_factory: type[Strategy] | Plugin
    report_period: int  # ticks between edge reports; a multiple of `sync_period`
    sync_period: int  # ticks
    network: NetworkConfig = field(default_factory=NetworkConfig)
    report_threshold: float = 0  # relative changes of a cost up to this are not reported
    learning_rate: float = 0.4  # `View.rate`
    shard_count: int = 1
    counts_messages: bool = False  # whether central updaters count messages and bytes

    @property
    def strategy_class(self) -> type[Strategy]:
        factory = self.strategy_factory
        return cast(type[Strategy], factory.target if isinstance(factory, Plugin) else factory)

    @property
    def is_stateless(self) -> bool:
        """Whether Γ is a function of the latest costs only."""
        is_central_and_exact = self.strategy_class.exact and not self.strategy_class.local
        return is_central_and_exact and self.network.is_perfect and not self.report_threshold

    @property
    def uses_crossings(self) -> bool:
        return not self.strategy_class.exact

    @property
    def step_period(self) -> int:
        """Ticks between calls of an updater's `run_update`."""
        if self.network.is_perfect or self.strategy_class.local:
            return self.report_period
        return self.sync_period  # a delayed message may arrive at any sync

    def find_changed_costs(self, costs: np.ndarray, reported_costs: np.ndarray) -> np.ndarray:
        """Return a mask of the `costs` that differ from `reported_costs` by over the threshold."""
        if not self.report_threshold:
            return costs != reported_costs
        max_ratio = 1 + self.report_threshold
        return (costs > reported_costs * max_ratio) | (costs * max_ratio < reported_costs)
