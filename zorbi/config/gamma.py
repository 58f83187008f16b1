"""Builds and validates a run's `GammaConfig` from the `gamma*` settings of its scenario."""

from dataclasses import replace

from coordinator.gamma.config import STRATEGIES, GammaConfig
from coordinator.gamma.network import NEVER, NetworkConfig
from coordinator.gamma.strategy import Strategy
from worlds.errors import UserError
from worlds.plugins import Plugin, PluginReference
from zorbi.config.defaults import DEFAULT_SYNC_PERIOD_TICKS, round_up_to_sync
from zorbi.config.memory import ACTOR_OVERHEAD_BYTES
from zorbi.scenario.model import Scenario

_ENTRY_BYTES = 4
_BASE_TABLE_COUNT = 3  # the updaters' table, its copy in transit, and the hosts' copy
_MEMORY_TABLE_COUNT = 7  # for an inexact strategy's `memory`: gossip uses 5, incremental about 6


def build_gamma_config(
    scenario: Scenario, landmark_count: int, default_sync_period: int = DEFAULT_SYNC_PERIOD_TICKS
) -> GammaConfig:
    """Load and validate the strategy.

    Without `gamma_period`, the report period is one sync until `apply_report_period` sets it.
    """
    strategy, sync_period = scenario.gamma, scenario.sync_period or default_sync_period
    if isinstance(strategy, PluginReference) and strategy.load_disabled:
        # A stored run that is opened for inspection never runs its strategy.
        return GammaConfig(STRATEGIES["repair"], sync_period, sync_period)
    partition_tick, heal_tick = scenario.gamma_partition_at, scenario.gamma_heal_at
    network = NetworkConfig(
        seed=scenario.seed,
        delay_ticks=scenario.gamma_delay,
        jitter_ticks=scenario.gamma_jitter,
        loss_probability=scenario.gamma_loss,
        partition_tick=NEVER if partition_tick is None else partition_tick,
        heal_tick=NEVER if heal_tick is None else heal_tick,
    )
    gamma_config = GammaConfig(
        strategy_factory=_load_strategy(strategy),
        report_period=round_up_to_sync(scenario.gamma_period or 1, sync_period),
        sync_period=sync_period,
        network=network,
        report_threshold=scenario.gamma_threshold,
        learning_rate=scenario.gamma_rate,
        shard_count=min(scenario.gamma_shards, landmark_count),
        counts_messages=scenario.gamma_measure is not None,
    )
    _validate_strategy(scenario, gamma_config.strategy_class, landmark_count)
    return gamma_config


def apply_report_period(
    gamma_config: GammaConfig, scenario: Scenario, period_ticks: int
) -> GammaConfig:
    """Set the report period to `period_ticks`, rounded up to a multiple of the sync period.

    A local strategy propagates a change by one hop per step, so its default stays at one sync.
    Stored format 1 depends on this rule.
    """
    if gamma_config.strategy_class.local and scenario.gamma_period is None:
        return gamma_config
    report_period = round_up_to_sync(period_ticks, gamma_config.sync_period)
    return replace(gamma_config, report_period=report_period)


def estimate_gamma_bytes(gamma_config: GammaConfig, entry_count: int) -> int:
    """Estimate the memory of all copies of a Γ with `entry_count` entries, and of shard actors."""
    strategy_class, network = gamma_config.strategy_class, gamma_config.network
    table_count = _BASE_TABLE_COUNT
    if not strategy_class.exact:
        table_count += _MEMORY_TABLE_COUNT
    if strategy_class.local or gamma_config.counts_messages or not network.is_perfect:
        in_flight_count = network.max_delay_ticks // gamma_config.report_period + 2
        table_count += in_flight_count * (1 + len(strategy_class.shared))
    shard_actor_count = gamma_config.shard_count if gamma_config.shard_count > 1 else 0
    return _ENTRY_BYTES * table_count * entry_count + ACTOR_OVERHEAD_BYTES * shard_actor_count


def _load_strategy(strategy: str | PluginReference) -> type[Strategy] | Plugin:
    if not isinstance(strategy, PluginReference):
        return STRATEGIES[strategy]
    plugin = strategy.load_plugin()
    if not (isinstance(plugin.target, type) and issubclass(plugin.target, Strategy)):
        raise UserError(
            f"your code {plugin.name} must be a class that extends zorbi.gamma.Strategy."
        )
    plugin()  # reports an error in the constructor before the run starts
    return plugin


def _validate_strategy(
    scenario: Scenario, strategy_class: type[Strategy], landmark_count: int
) -> None:
    name, max_landmark_count = scenario.gamma, strategy_class.most_landmarks
    if max_landmark_count and landmark_count > max_landmark_count:
        raise UserError(
            f"{scenario.world}: there are {landmark_count:,} landmarks, but the strategy {name} "
            f"supports at most {max_landmark_count:,}. Decrease `landmarks`, or choose another "
            "`gamma`."
        )
    if strategy_class.local and scenario.gamma_shards > 1:
        raise UserError(
            f"The strategy {name} runs on the region actors, so it cannot use `gamma_shards` = "
            f"{scenario.gamma_shards}. Increase `actors` to distribute it."
        )
    if strategy_class.local and (scenario.levels or 1) > 1:
        raise UserError(
            f"With the strategy {name}, each region stores a route to every landmark, so `levels` "
            f"must be 1, not {scenario.levels}."
        )
