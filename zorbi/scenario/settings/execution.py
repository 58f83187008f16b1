"""Execution settings: actors, the Ray cluster, checkpoints and recording."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from worlds.settings.base import Settings
from zorbi.scenario.settings.fields import define_setting

# Settings that affect how a run executes, but not its results.
EXECUTION_SETTINGS = {
    "actors",
    "address",
    "nodes",
    "hang_timeout",
    "checkpoint_every",
    "time_limit",
}


class ExecutionSettings(Settings):
    actors: Annotated[int, Field(ge=0)] | Literal["regions"] | None = define_setting(
        None,
        "Execution",
        "Number of region actors, 'regions' for one per region, or 0 to run in this process. "
        "By default one per CPU, or 0 for a small job. Results do not depend on it.",
    )
    address: str | None = define_setting(
        None,
        "Execution",
        "Address of a Ray cluster to use instead of this machine: host:port or auto.",
    )
    nodes: int = define_setting(
        1, "Execution", "Wait until the cluster has this many nodes with CPUs.", ge=1
    )
    hang_timeout: float = define_setting(
        20.0,
        "Execution",
        "Seconds without a response or CPU use after which an actor counts as hung.",
        ge=1,
    )
    checkpoint_every: int | None = define_setting(
        None,
        "Execution",
        "Ticks between checkpoints, rounded up to a multiple of the sync period, or 0 for none. "
        "By default one per minute, or fewer if they would take over 5% of the run time.",
        ge=0,
    )
    time_limit: float | None = define_setting(
        None, "Execution", "Wall-clock seconds after which to save a checkpoint and stop.", gt=0
    )
    paths: bool = define_setting(False, "Execution", "Record every robot's path and arrivals.")

    @model_validator(mode="after")
    def _validate_address_has_actors(self) -> Self:
        if self.address and self.actors == 0:
            raise ValueError("`actors` of 0 runs in this process, so it cannot use an `address`")
        return self
