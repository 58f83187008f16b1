"""The experiments that the thesis proposes but does not run (§11.1, §11.3, §13.1)."""

from itertools import product, starmap
from typing import Any

from zorbi.results.formatting import format_count
from zorbi.scenario.settings.thesis import METHOD_PRESETS
from zorbi.studies.thesis.design import (
    DEFAULT_LEARNER_SETTINGS,
    Arm,
    Study,
    build_method_settings,
    build_open_question,
    build_world_settings,
)

_DISTANCE_METRICS = "squared_error", "stretch"
_PUBLISHED_STEPS_PER_SECOND = {"hdg-incremental": 104}
_DYNAMIC_WORLD_ARMS = (
    Arm("DG", build_method_settings("dg", initial_value=10)),
    Arm("HDG", build_method_settings("hdgm", remap="none")),
    Arm("HDGM", build_method_settings("hdgm"), has_region_figure=True),
    Arm("HDGM with Kohonen", build_method_settings("hdgm-kohonen")),
    Arm("zorbi's default", DEFAULT_LEARNER_SETTINGS),
)
_DYNAMIC_WORLD_NOTE = (
    "Ten robots learn together, and the thesis's methods all have an initial value of 10 steps."
)


def _build_wall_event(
    area: tuple[int, int, int, int], side: str, **settings: Any
) -> dict[str, Any]:
    return {"kind": "wall", "area": area, "side": side, **settings}


def _build_dynamic_world_settings(*events: dict[str, Any]) -> dict[str, Any]:
    return build_world_settings(20, robots=10, ticks=9_000, events=events)


def _build_path_loss_arm(level_count: int, landmark_count: int) -> Arm:
    """Return an HDG-H arm for a 30×30 grid, named by its mean region size and level count."""
    settings = build_method_settings(
        "hdg-h", levels=level_count, landmarks=landmark_count, layout="spread"
    )
    region_cell_count = 30 * 30 // landmark_count
    return Arm(f"{region_cell_count} cells, {format_count(level_count, 'level')}", settings)


PROPOSED_STUDIES = (
    Study(
        "11.1-layouts",
        "Random, evenly spread and separator layouts",
        build_world_settings(26, "rooms", ticks=0, landmarks=24)
        | build_method_settings("hdg", mapping="walking"),
        (
            Arm("Random", {"layout": "random"}),
            Arm("Spread", {"layout": "spread"}),
            Arm("Separator", {"layout": "separator"}, has_region_figure=True),
        ),
        (
            build_open_question("Separator", "<", "Random", "squared_error"),
            build_open_question("Separator", "<", "Spread", "squared_error"),
        ),
        (*_DISTANCE_METRICS, "trapped"),
        "There is no learning: each layout is evaluated with exact values.",
    ),
    Study(
        "11.3-kohonen",
        "Kohonen landmarks under skewed goals",
        build_world_settings(20, robots=5, landmarks=20, goal_areas=[(0, 0, 4, 4, 60)]),
        (
            Arm(
                "The random start",
                build_method_settings("kohonen", kohonen=False),
                has_region_figure=True,
            ),
            Arm("Kohonen", build_method_settings("kohonen"), has_region_figure=True),
            Arm("HDGM with Kohonen", build_method_settings("hdgm-kohonen")),
        ),
        (
            *(
                build_open_question("Kohonen", "<", "The random start", metric)
                for metric in _DISTANCE_METRICS
            ),
            build_open_question("Kohonen", ">", "The random start"),
            build_open_question("HDGM with Kohonen", "<", "The random start", "squared_error"),
        ),
        ("stretch", "squared_error", "performance"),
        "80% of the goals are in the 5×5 corner at the top left. Five robots learn together.",
    ),
    Study(
        "11.3-moving-walls",
        "A wall that moves",
        _build_dynamic_world_settings(
            _build_wall_event((6, 0, 6, 11), "east", until=3_000),
            _build_wall_event((8, 12, 19, 12), "south", at=3_000, until=6_000),
            _build_wall_event((12, 0, 12, 11), "east", at=6_000),
        ),
        _DYNAMIC_WORLD_ARMS,
        (
            build_open_question("HDGM", ">", "HDG"),
            build_open_question("HDGM with Kohonen", ">", "HDGM"),
        ),
        note=f"A wall 12 cells long moves every 3,000 ticks. {_DYNAMIC_WORLD_NOTE} "
        "Only zorbi's default is notified of the changed cells.",
    ),
    Study(
        "13.1-porous-walls",
        "A porous wall",
        _build_dynamic_world_settings(_build_wall_event((9, 0, 9, 19), "east", pass_prob=0.1)),
        _DYNAMIC_WORLD_ARMS,
        (build_open_question("HDGM", ">", "HDG"),),
        note="A wall spans the grid, and a move through it succeeds with probability 0.1. "
        f"{_DYNAMIC_WORLD_NOTE}",
    ),
    Study(
        "13.1-path-loss",
        "Path loss against levels and the size of regions",
        build_world_settings(30, ticks=0),
        (
            *starmap(_build_path_loss_arm, product((1, 2, 3), (100, 30, 10))),
            Arm("zorbi's default", {}),
        ),
        (
            build_open_question("9 cells, 2 levels", ">", "9 cells, 1 level", "stretch"),
            build_open_question("9 cells, 3 levels", ">", "9 cells, 2 levels", "stretch"),
            build_open_question("90 cells, 1 level", ">", "9 cells, 1 level", "stretch"),
        ),
        ("stretch",),
        "Each level has a third of the landmarks of the one below. Values are exact.",
    ),
    Study(
        "13.1-speed",
        "Every method's speed at 30×30",
        build_world_settings(30, ticks=10_000),
        (
            *(
                Arm(method, build_method_settings(method), _PUBLISHED_STEPS_PER_SECOND.get(method))
                for method in METHOD_PRESETS
            ),
            Arm("zorbi's default", DEFAULT_LEARNER_SETTINGS),
        ),
        (),
        ("steps_per_second",),
        "The published value is that of §10.3: 500,000 steps in 80 minutes.",
    ),
)
