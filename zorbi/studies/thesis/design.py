"""Experimental design: the arms, claims and metrics of a study, and builders of their settings."""

from typing import Any, Literal, NamedTuple

# "=" means no statistically significant difference.
type Relation = Literal[">", "<", "=", "within 2% of"]
type LearningRates = tuple[float, float]  # the initial and the final α

# zorbi's default learner without prior knowledge of the map, like the thesis's learners.
DEFAULT_LEARNER_SETTINGS = {"prior": "none"}


class MetricFormat(NamedTuple):
    label: str  # in the text of a claim
    title: str  # of a table or an axis
    format_spec: str


# By the metric's name in the `measure` column of the output files.
METRICS = {
    "performance": MetricFormat("performance", "Performance factor: goals per step", ".4f"),
    "seconds": MetricFormat("running time", "Running time, seconds", ",.3f"),
    "steps_per_second": MetricFormat("speed", "Steps per second", ",.0f"),
    "squared_error": MetricFormat("squared error", "Squared error of distances", ",.1f"),
    "stretch": MetricFormat("stretch", "Path stretch, with converged values", ".3f"),
    "trapped": MetricFormat("trapped trips", "Trips that may never end", ".1%"),
    "nearest_from": MetricFormat(
        "cells well placed (FROM)", "Cells near their best FROM landmark", ".1%"
    ),
    "nearest_to": MetricFormat(
        "cells well placed (TO)", "Cells near their best TO landmark", ".1%"
    ),
}


class Arm(NamedTuple):
    """One of the configurations that a study compares."""

    name: str  # appears in output files and file names
    settings: dict[str, Any]  # override the study's
    published_value: float | None = None  # the thesis's value of the study's first metric
    has_region_figure: bool = False  # whether to plot the final regions of its first run


class Claim(NamedTuple):
    """A hypothesis that compares an arm's metric with that of another arm, or with a constant."""

    arm: str
    relation: Relation
    reference: str | float  # an arm's name, or a constant
    metric: str = "performance"
    is_published: bool = True  # False for a question that the thesis leaves open, or a sanity check


class Study(NamedTuple):
    """One experiment of the thesis."""

    name: str  # SECTION-TOPIC, such as "6.1-timing"
    title: str
    settings: dict[str, Any]  # shared by all arms
    arms: tuple[Arm, ...]
    claims: tuple[Claim, ...]
    metrics: tuple[str, ...] = ("performance",)  # keys of METRICS
    note: str = ""  # a paragraph for the report

    @property
    def section(self) -> str:
        return self.name.partition("-")[0]


def build_open_question(
    arm: str, relation: Relation, reference: str | float, metric: str = "performance"
) -> Claim:
    """Return a claim that the thesis does not make."""
    return Claim(arm, relation, reference, metric, is_published=False)


def build_world_settings(
    side_length: int, generator: str = "open", **overrides: Any
) -> dict[str, Any]:
    """Return the settings of the thesis's default square world and run (§3.1, §4.3)."""
    return {
        "world": f"{generator}:{side_length}x{side_length}",
        "robots": 1,
        "ticks": 30_000,
        "trans_prob": 0.2,
        "teleport": True,
        "collisions": False,
        **overrides,
    }


def build_method_settings(
    method: str, learning_rates: LearningRates | None = None, **overrides: Any
) -> dict[str, Any]:
    settings: dict[str, Any] = {"method": method}
    if learning_rates:
        settings["learning_rate"], settings["final_learning_rate"] = learning_rates
    return settings | overrides
