"""Fleet settings: robot count, run length, collisions and the planner."""

from typing import Literal

from worlds.plugins import PluginReference
from worlds.settings.base import Settings
from worlds.units import MAX_TICKS
from zorbi.scenario.settings.fields import MAX_ROBOTS, define_setting


class FleetSettings(Settings):
    robots: int | None = define_setting(
        None,
        "Fleet",
        "Number of robots. By default the instance file's number, or one per 50 free cells.",
        ge=1,
        le=MAX_ROBOTS,
    )
    ticks: int | None = define_setting(
        None,
        "Fleet",
        "Number of ticks to run. By default 1,000, or until every order has ended.",
        ge=0,
        le=MAX_TICKS,
    )
    seed: int = define_setting(0, "Fleet", "Seed of all random numbers.", ge=0, lt=2**63)
    collisions: bool = define_setting(
        True, "Fleet", "Prevent robots from sharing or swapping cells."
    )
    planner: Literal["zorbi", "pibt"] | PluginReference = define_setting(
        "zorbi",
        "Fleet",
        "Choose moves by learned distances (zorbi), by exact shortest paths (pibt), "
        "or by your own function or class.",
    )
    traffic: bool = define_setting(
        True, "Fleet", "Learn congestion and contraflow, and route around them."
    )
    lanes: bool = define_setting(
        True, "Fleet", "In dense traffic, prefer one direction in each row and column."
    )
