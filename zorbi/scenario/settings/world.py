"""Settings for the map, its events and the goal distribution."""

import re
from typing import Annotated, Any

from pydantic import Field, field_validator

from worlds.settings.base import Settings
from worlds.settings.events import Event
from zorbi.scenario.settings.fields import define_setting

MAX_EVENTS = 10_000

Point = tuple[int, int]
CornerCoordinate = Annotated[int, Field(ge=0)]
GoalArea = tuple[  # x0, y0, x1, y1, weight
    CornerCoordinate,
    CornerCoordinate,
    CornerCoordinate,
    CornerCoordinate,
    Annotated[float, Field(ge=0, le=1e9)],
]


class WorldSettings(Settings):
    world: str = Field(description="A map or instance file, or a generator such as open:30x30.")
    trans_prob: float = define_setting(
        1.0,
        "World",
        "Probability that a move reaches its intended cell, without slipping.",
        ge=0,
        le=1,
    )
    walls: tuple[tuple[Point, Point], ...] = define_setting(
        (), "World", "Thin walls, each between two adjacent cells."
    )
    membranes: tuple[tuple[Point, Point], ...] = define_setting(
        (), "World", "One-way crossings, each from a cell to an adjacent one."
    )
    events: tuple[Event, ...] = define_setting(
        (),
        "World",
        "Slippery and slow zones, closures, walls and breakdowns.",
        max_length=MAX_EVENTS,
    )
    cell_size: float | None = define_setting(
        None,
        "World",
        "Width of a cell in metres. Setting it makes the world metric. "
        "For a ROS map, the default is the robot size, or else 0.5.",
        gt=0,
    )
    keep_out: str | None = define_setting(None, "World", "The YAML file of a ROS keep-out mask.")

    goal: str | None = define_setting(
        None, "Goals", "A fixed goal cell, as X,Y. By default, any free cell can be a goal."
    )
    goal_areas: tuple[GoalArea, ...] = define_setting(
        (),
        "Goals",
        "Goal sampling weights, as [x0, y0, x1, y1, weight]. Other cells have weight 1.",
    )
    teleport: bool = define_setting(
        False, "Goals", "Move a robot to a random cell when it reaches its goal."
    )

    @field_validator("goal", mode="before")
    @classmethod
    def _normalize_goal(cls, goal: Any) -> str | None:
        if goal is None:
            return None
        text = ",".join(map(str, goal)) if isinstance(goal, list | tuple) else str(goal)
        if not re.fullmatch(r" *\d{1,9} *, *\d{1,9} *", text):
            raise ValueError("it should be a column and a row, such as 3,7")
        return text

    @property
    def goal_point(self) -> Point | None:
        if not self.goal:
            return None
        x, _, y = self.goal.partition(",")
        return int(x), int(y)
