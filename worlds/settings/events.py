"""The scenario's [[events]] tables. `zorbi init` copies the docstrings into its template."""

from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from worlds.settings.base import Settings
from worlds.settings.orders import CoordinateUnit, Rectangle
from worlds.units import Time


class _Event(Settings):
    at: Time = Field(0, description='Start time: a tick, or text such as "90min" or "12:00".')
    until: Time | None = Field(None, description="End time. By default, the event never ends.")


class _AreaEvent(_Event):
    area: Rectangle = Field(description="Two opposite corners, [x0, y0, x1, y1], both included.")
    coordinates: CoordinateUnit | None = Field(
        None, description="The unit of `area`. By default, metres in a metric world, or else cells."
    )


class SlipperyEvent(_AreaEvent):
    """Moves from these cells may slip. Paths become noisy, but only slightly slower."""

    kind: Literal["slippery"]
    trans_prob: float = Field(ge=0, le=1, description="Probability that a move does not slip.")


class SlowEvent(_AreaEvent):
    """Moves from these cells take longer."""

    kind: Literal["slow"]
    speed_factor: float = Field(ge=0.05, le=1, description="Fraction of the normal speed.")


class ClosedEvent(_AreaEvent):
    """No robot may enter these cells. A robot already inside may leave."""

    kind: Literal["closed"]


def _validate_pass_prob(pass_prob: float) -> float:
    if 0 < pass_prob < 1e-3:
        raise ValueError("it should be 0 for a solid wall, or else at least 0.001")
    return pass_prob


class WallEvent(_AreaEvent):
    """A thin wall along one side of each of these cells."""

    kind: Literal["wall"]
    side: Literal["north", "south", "east", "west"] = Field(description="North is up in figures.")
    pass_prob: Annotated[float, AfterValidator(_validate_pass_prob)] = Field(
        0, ge=0, le=1, description="Probability that the wall is open, at each tick."
    )


class ClearedEvent(_AreaEvent):
    """Cancels the effects of earlier area and wall events on these cells."""

    kind: Literal["cleared"]


class BreakdownEvent(_Event):
    """A robot stops on its current cell and becomes an obstacle."""

    kind: Literal["breakdown"]
    robot: int = Field(ge=0, description="The robot's index, from 0.")


Event = Annotated[
    SlipperyEvent | SlowEvent | ClosedEvent | WallEvent | ClearedEvent | BreakdownEvent,
    Field(discriminator="kind"),
]
