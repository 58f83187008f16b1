"""Settings for the learning rule, exploration and the size of regions."""

from typing import Literal

from worlds.settings.base import Settings
from worlds.units import MAX_TICKS
from zorbi.scenario.settings.fields import define_setting


class LearningSettings(Settings):
    prior: Literal["map", "none", "exact"] = define_setting(
        "map",
        "Learning",
        "Initial knowledge: the map's walls (map) or nothing (none), with slip learned in both "
        "cases; or the true transition model (exact).",
    )
    rule: Literal["counting", "td", "q"] = define_setting(
        "counting",
        "Learning",
        "Learning rule: transition counts with value-iteration sweeps (counting), "
        "the thesis's temporal-difference rule (td), or Q-learning (q).",
    )
    all_goals: bool = define_setting(
        True,
        "Learning",
        "With the td and q rules, update every target after a move, not only the current one.",
    )
    learning_rate: float = define_setting(
        0.4, "Learning", "Learning rate α of the td and q rules.", gt=0, le=1
    )
    final_learning_rate: float | None = define_setting(
        None,
        "Learning",
        "Learning rate at the end of the schedule. By default it is constant.",
        gt=0,
        le=1,
    )
    schedule_ticks: int | None = define_setting(
        None,
        "Learning",
        "Ticks over which settings change linearly to their final values. "
        "By default a fifth of the run.",
        ge=1,
        le=MAX_TICKS,
    )
    discount: float = define_setting(
        0.995, "Learning", "Discount factor γ of Q-learning.", gt=0, le=0.9999
    )
    initial_value: float = define_setting(
        10.0,
        "Learning",
        "Initial distance estimate of the td rule when there is no prior, in steps.",
        ge=0,
        le=500,
    )
    exploration: Literal["ue", "boltzmann"] = define_setting(
        "ue",
        "Learning",
        "Exploration policy: a bonus for rarely tried actions (ue), "
        "or sampling from a Boltzmann distribution (boltzmann).",
    )
    confidence: float | None = define_setting(
        None,
        "Learning",
        "UE's bonus for an action tried once, in steps. By default 10, or 0 with the map prior.",
        ge=0,
    )
    exploitation: float = define_setting(
        1.0,
        "Learning",
        "Probability that UE takes its best action instead of a random one.",
        ge=0,
        le=1,
    )
    final_exploitation: float | None = define_setting(
        None,
        "Learning",
        "Exploitation probability at the end of the schedule. By default it is constant.",
        ge=0,
        le=1,
    )
    scouting: bool = define_setting(
        True, "Learning", "With no prior, prefer untried actions, and stop trying blocked ones."
    )
    temperature: float = define_setting(
        0.1, "Learning", "Temperature of Boltzmann exploration.", gt=0
    )
    freeze_at: int | None = define_setting(
        None, "Learning", "Tick at which learning stops.", ge=0, le=MAX_TICKS
    )
    start_from: str | None = define_setting(
        None,
        "Learning",
        "Output directory of a previous run, to start from the motion and traffic that it learned.",
    )

    landmarks: int | None = define_setting(
        None,
        "Regions",
        "Number of landmarks, and so of regions. By default one per 24 to 48 free cells.",
        ge=1,
    )
    rings: int | None = define_setting(
        None,
        "Regions",
        "A region learns distances to landmarks up to this many regions away. By default 3 to 6.",
        ge=1,
        le=10,
    )
    halo: int | None = define_setting(
        None,
        "Regions",
        "A region learns distances to cells up to this many steps outside it. By default 2 to 8.",
        ge=0,
        le=16,
    )
    levels: int | None = define_setting(
        None,
        "Regions",
        "Number of levels in the landmark hierarchy. By default 1 for up to 2,048 landmarks.",
        ge=1,
        le=8,
    )
    branching: int = define_setting(
        16,
        "Regions",
        "Branching factor: landmarks per landmark of the level above.",
        ge=2,
        le=1_000,
    )
    sync_period: int | None = define_setting(
        None,
        "Regions",
        "Ticks between syncs, at which regions sweep and exchange values. "
        "By default 10, or 5 on a small crowded map.",
        ge=1,
        le=1_000,
    )
