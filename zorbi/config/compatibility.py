"""Rejecting combinations of settings that cannot work together."""

from worlds.errors import UserError
from zorbi.scenario.model import Scenario


def validate_setting_compatibility(scenario: Scenario, robot_count: int, has_orders: bool) -> None:
    if scenario.routing != "thesis":
        reject_changed_settings(
            scenario,
            ["remap", "to_mapping", "neighbours", "landmark_exploration"],
            'requires thesis routing. Set `routing` to "thesis", or set a `method`',
        )
    if scenario.rule == "counting":
        reject_changed_settings(
            scenario, ["all_goals"], "cannot be off with the counting rule. Set `rule` to td or q"
        )
    if scenario.sensor_noise:
        reject_changed_settings(
            scenario,
            ["teleport", "all_goals"],
            "cannot be changed from its default with `sensor_noise`",
        )
    if has_orders:
        reject_changed_settings(
            scenario, ["teleport", "goal", "goal_areas"], "applies only to runs without orders"
        )
    if scenario.collisions and robot_count > 1:
        reject_changed_settings(
            scenario,
            ["teleport"],
            "could put one robot on another. Turn `collisions` off, or use one robot",
        )
    if scenario.prior == "exact":
        reject_changed_settings(
            scenario,
            ["events", "start_from", "remap", "kohonen"],
            "cannot be used with an exact `prior`, which is solved once and never updated",
        )
    if scenario.goal:
        reject_changed_settings(
            scenario, ["goal_areas"], "has no effect with a fixed `goal`. Set only one of them"
        )
    if scenario.kohonen and scenario.remap == "none" and scenario.mapping == "random":
        raise UserError("`kohonen` requires a `remap`, or a `mapping` that is not random.")
    listed_count = len(scenario.landmark_cells)
    if listed_count and scenario.landmarks not in (None, listed_count):
        raise UserError(
            f"`landmarks` is {scenario.landmarks}, but `landmark_cells` has {listed_count}."
        )


def reject_changed_settings(scenario: Scenario, names: list[str], reason: str) -> None:
    """Raise UserError("`name` reason.") for the first of `names` that is not at its default."""
    for name in names:
        if getattr(scenario, name) != Scenario.model_fields[name].default:
            raise UserError(f"`{name}` {reason}.")
