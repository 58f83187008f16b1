"""The scenario's [order_format] and [demand] tables."""

import re
from datetime import date, datetime, time
from functools import cache
from pathlib import Path
from typing import Literal, Self
from zoneinfo import ZoneInfo, available_timezones

from pydantic import Field, field_validator, model_validator

from worlds.dates import DateOrder, parse_timestamp
from worlds.errors import UserError, suggest_name
from worlds.settings.base import Settings
from worlds.units import Time

MAX_ORDERS = 5_000_000

CoordinateUnit = Literal["cells", "metres"]
Rectangle = tuple[float, float, float, float]  # x0, y0, x1, y1

ORDER_COLUMNS = ("order", "release", "pickup_x", "pickup_y", "dropoff_x", "dropoff_y")
NAMED_STOP_COLUMNS = ("pickup", "dropoff")
LOCATION_COLUMNS = ("name", "x", "y")
_COORDINATES_HELP = "The unit of positions. By default, metres in a metric world, or else cells."


@cache
def _load_time_zone_names() -> dict[str, str]:
    """Return the IANA time zone names, keyed by their lower-case form."""
    return {name.lower(): name for name in available_timezones()}


class OrderFormat(Settings):
    """How to read an orders file."""

    columns: dict[str, str] = Field(
        default_factory=dict,
        description='Your heading for each column name, such as { release = "Created at" }.',
    )
    release_unit: Literal["ticks", "seconds", "epoch"] | None = Field(
        None,
        description="The unit of a numeric `release`: ticks (default), seconds or epoch seconds.",
    )
    date_order: DateOrder | None = Field(
        None, description="How to read 03/04/2027, if no other date in the file shows it."
    )
    decimal: Literal[".", ","] | None = Field(
        None, description="The decimal mark, if the file does not show how to read 1,200."
    )
    timezone: str | None = Field(
        None, description='The time zone of times without an offset, such as "Europe/Berlin".'
    )
    start: str | None = Field(
        None, description="The time, or date and time, of tick 0. By default, the first release."
    )
    locations: Path | None = Field(
        None, description="A CSV file of named locations, with the columns name, x and y."
    )
    coordinates: CoordinateUnit | None = Field(None, description=_COORDINATES_HELP)
    snap: float | None = Field(
        None,
        ge=0,
        description="Snap radius for points on blocked cells, in metres. By default, two cells.",
    )

    @property
    def zone_info(self) -> ZoneInfo | None:
        return ZoneInfo(self.timezone) if self.timezone else None

    @property
    def time_origin(self) -> datetime | None:
        """`start` as a datetime, for `Clock.time_origin`."""
        if self.start is None:
            return None
        origin = parse_timestamp(self.start, self.date_order).resolve_datetime(self.zone_info)
        return origin.astimezone(self.zone_info) if origin.tzinfo and self.zone_info else origin

    @field_validator("columns")
    @classmethod
    def _validate_column_names(cls, columns: dict[str, str]) -> dict[str, str]:
        fixed_names = (*ORDER_COLUMNS, *NAMED_STOP_COLUMNS, *LOCATION_COLUMNS)
        for name in columns:
            is_stop_column = re.fullmatch(r"stop(0|[1-9][0-9]{0,3})(_[xy])?", name)
            if name not in fixed_names and not is_stop_column:
                hint = suggest_name(name, (*fixed_names, "stop1", "stop1_x", "stop1_y"))
                raise ValueError(
                    f"{name!r} is not a zorbi column name. Write the column name on the left "
                    f"of each `=`, and your file's heading on the right. {hint}"
                )
        return columns

    @field_validator("timezone")
    @classmethod
    def _validate_time_zone(cls, name: str | None) -> str | None:
        if name is None:
            return None
        canonical_names = _load_time_zone_names()
        if name.lower() not in canonical_names:
            raise ValueError(f'{name!r} is not a time zone name, such as "Europe/Berlin" or "UTC"')
        return canonical_names[name.lower()]

    @field_validator("start", mode="before")
    @classmethod
    def _convert_start_to_text(cls, start: object) -> object:
        return start.isoformat() if isinstance(start, date | time) else start

    @model_validator(mode="after")
    def _validate_start(self) -> Self:
        try:
            _ = self.time_origin
        except UserError as error:
            raise ValueError(f"`start` must be a time of day or a date: {error}") from None
        return self


class Zone(Settings):
    """A rectangle in which pickups or drop-offs are sampled."""

    area: Rectangle = Field(description="Two opposite corners, [x0, y0, x1, y1], both included.")
    weight: float = Field(
        1, gt=0, le=1e12, description="Its sampling weight among the zones, regardless of area."
    )


class Demand(Settings):
    """Orders that arrive at random, as a Poisson process."""

    rate: float = Field(gt=0, description="The mean number of orders in each `per`.")
    per: Time = Field(1, description='The period of `rate`, such as "1h". By default, one tick.')
    orders: int | None = Field(None, ge=0, le=MAX_ORDERS, description="The total number of orders.")
    duration: Time | None = Field(None, description="How long orders continue to arrive.")
    pickups: tuple[Zone, ...] = Field((), description="Pickup zones. By default, all free cells.")
    dropoffs: tuple[Zone, ...] = Field(
        (), description="Drop-off zones. By default, all free cells."
    )
    coordinates: CoordinateUnit | None = Field(None, description=_COORDINATES_HELP)

    @model_validator(mode="after")
    def _validate_end_condition(self) -> Self:
        if (self.orders is None) == (self.duration is None):
            raise ValueError("set exactly one of `orders` and `duration`")
        return self
