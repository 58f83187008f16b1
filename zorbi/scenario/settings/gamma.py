"""Settings for maintaining Γ, the table of distances between landmarks."""

from typing import Any, Literal, Self, get_args

from pydantic import field_validator, model_validator

from worlds.plugins import PluginReference
from worlds.settings.base import Settings
from worlds.units import MAX_TICKS
from zorbi.scenario.settings.fields import define_setting

BuiltInStrategyName = Literal["floyd-warshall", "incremental", "sparse", "repair", "gossip"]
BUILT_IN_STRATEGY_NAMES: tuple[str, ...] = get_args(BuiltInStrategyName)
_TOPIC = "Γ maintenance"


def _define_tick_setting(default: int | None, description: str, min_ticks: int = 0) -> Any:
    return define_setting(default, _TOPIC, description, ge=min_ticks, le=MAX_TICKS)


class GammaSettings(Settings):
    gamma: BuiltInStrategyName | PluginReference = define_setting(
        "repair",
        _TOPIC,
        "Strategy that maintains Γ, the distances between landmarks: built-in, or your own class.",
    )
    gamma_period: int | None = _define_tick_setting(
        None,
        "Ticks between reports of edge costs, rounded up to a multiple of the sync period. "
        "By default 50 to 1,000, or one sync period for gossip.",
        min_ticks=1,
    )
    gamma_threshold: float = define_setting(
        0.0, _TOPIC, "Largest relative change of an edge cost that is not reported.", ge=0, le=1_000
    )
    gamma_rate: float = define_setting(
        0.4, _TOPIC, "Learning rate α of the incremental strategy.", gt=0, le=1
    )
    gamma_shards: int = define_setting(
        1,
        _TOPIC,
        "Number of actors that Γ's targets are split across. Results do not depend on it.",
        ge=1,
        le=256,
    )
    gamma_delay: int = _define_tick_setting(0, "Latency of each Γ message, in ticks.")
    gamma_jitter: int = _define_tick_setting(
        0, "Maximum random extra latency of a Γ message, in ticks."
    )
    gamma_loss: float = define_setting(
        0.0, _TOPIC, "Probability that a Γ message is lost.", ge=0, le=1
    )
    gamma_partition_at: int | None = _define_tick_setting(
        None,
        "Tick at which a network partition begins: "
        "no Γ message crosses between the map's west and east halves.",
    )
    gamma_heal_at: int | None = _define_tick_setting(
        None, "Tick at which the network partition ends. By default, never."
    )
    gamma_measure: int | None = _define_tick_setting(
        None,
        "Ticks between measurements of Γ's error and cost, "
        "rounded up to a multiple of the sync period.",
        min_ticks=1,
    )

    @field_validator("gamma", mode="before")
    @classmethod
    def _validate_strategy_name(cls, name: Any) -> Any:
        if isinstance(name, str) and ":" not in name and name not in BUILT_IN_STRATEGY_NAMES:
            choices = ", ".join(BUILT_IN_STRATEGY_NAMES)
            raise ValueError(f"choose from {choices}, or name your own as FILE.py:Class")
        return name

    @model_validator(mode="after")
    def _validate_partition_interval(self) -> Self:
        start_tick, end_tick = self.gamma_partition_at, self.gamma_heal_at
        if end_tick is not None and (start_tick is None or end_tick <= start_tick):
            raise ValueError("`gamma_heal_at` needs an earlier `gamma_partition_at`")
        return self
