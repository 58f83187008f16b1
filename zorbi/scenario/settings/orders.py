"""Settings for orders and dispatch, and the robots' size, speed and batteries."""

from typing import Literal, Self

from pydantic import model_validator

from worlds.settings.base import Settings
from worlds.settings.orders import Demand, OrderFormat
from worlds.units import Time
from zorbi.scenario.settings.fields import MAX_ROBOTS, define_setting


class OrderSettings(Settings):
    orders: str | None = define_setting(None, "Orders", "A CSV file of orders.")
    order_format: OrderFormat = define_setting(
        OrderFormat(), "Orders", "How to read the orders file."
    )
    demand: Demand | None = define_setting(
        None, "Orders", "Randomly generated orders, instead of a file."
    )
    mode: Literal["roam", "relay"] = define_setting(
        "roam",
        "Orders",
        "One robot carries a parcel from pickup to drop-off (roam), "
        "or robots hand it over between territories (relay).",
    )
    territories: int | None = define_setting(
        None,
        "Orders",
        "Number of territories in relay mode. By default one per 4 robots, and at least 2.",
        ge=1,
        le=4_096,
    )
    station_cap: int | None = define_setting(
        None,
        "Orders",
        "Maximum number of robots travelling to one station. "
        "By default, just enough to keep it busy.",
        ge=1,
        le=MAX_ROBOTS,
    )
    warm_up: Time = define_setting(
        0, "Orders", "Orders released before this time are excluded from the order metrics."
    )

    robot_size: float | None = define_setting(None, "Robots", "Width of a robot, in metres.", gt=0)
    speed: float | None = define_setting(
        None,
        "Robots",
        "Speed in metres per second, by default 1. A tick is the time to cross one cell.",
        ge=1e-3,
        le=1e3,
    )
    tick_seconds: float | None = define_setting(
        None, "Robots", "Seconds per tick, instead of `speed`.", ge=1e-3, le=1e4
    )
    load_time: Time = define_setting(
        0, "Robots", 'Time at each stop and hand-over: ticks, or text such as "20s".'
    )
    turn_time: Time = define_setting(0, "Robots", "Time for a quarter turn.")
    battery_life: Time | None = define_setting(
        None, "Robots", "Working time on a full battery. By default, unlimited."
    )
    charge_time: Time | None = define_setting(None, "Robots", "Time to charge from empty to full.")
    recharge_below: float = define_setting(
        0.2,
        "Robots",
        "Fraction of a full battery below which an idle robot goes to a charger.",
        ge=0,
        lt=1,
    )
    chargers: tuple[tuple[float, float], ...] = define_setting(
        (), "Robots", "Positions of the chargers. Each serves one robot at a time."
    )

    @model_validator(mode="after")
    def _validate_order_settings(self) -> Self:
        for name, excluded_name in ("orders", "demand"), ("speed", "tick_seconds"):
            if getattr(self, name) is not None and getattr(self, excluded_name) is not None:
                raise ValueError(f"set `{name}` or `{excluded_name}`, not both")
        are_set = self.battery_life is not None, self.charge_time is not None, bool(self.chargers)
        if any(are_set) and not all(are_set):
            raise ValueError("`battery_life`, `charge_time` and `chargers` must be set together")
        return self
