"""Durations and timestamps in settings, and their conversion to and from ticks."""

import math
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from typing import Annotated

from pydantic import BeforeValidator

from worlds.dates import (
    DAY_SECONDS,
    HOUR_SECONDS,
    PLACEHOLDER_DATE,
    compute_epoch_seconds,
    parse_timestamp,
)
from worlds.errors import UserError, quote_value

MAX_TICKS = 10**9 - 1  # below any recent time in epoch seconds, so the two cannot be confused
ROUNDING_TOLERANCE_TICKS = 1e-6  # prevents 2.1 s at 0.3 s per tick from rounding up to 8 ticks

_SECONDS_BY_UNIT = {"d": DAY_SECONDS, "h": HOUR_SECONDS, "m": 60, "s": 1}
_NUMBER_REGEX = r"(\d{1,15}(?:\.\d+)?|\.\d+)"
_TICKS_PATTERN = re.compile(rf"{_NUMBER_REGEX} ?(?:ticks?)?", re.IGNORECASE)
_QUANTITY_PATTERN = re.compile(
    rf"{_NUMBER_REGEX} ?(d(?:ays?)?|h(?:(?:ou)?rs?)?|m(?:in(?:ute)?s?)?|s(?:ec(?:ond)?s?)?) ?",
    re.IGNORECASE,
)
_DURATION_PATTERN = re.compile(f"(?:{_QUANTITY_PATTERN.pattern}){{1,4}}", re.IGNORECASE)
_PLACEHOLDER_MIDNIGHT = datetime.combine(PLACEHOLDER_DATE, time())


def parse_seconds(text: str) -> float | None:
    """Return the seconds in a duration such as "90s" or "1h 30min", or None for other text."""
    if not _DURATION_PATTERN.fullmatch(text):
        return None
    return sum(
        float(number) * _SECONDS_BY_UNIT[unit[0].casefold()]
        for number, unit in _QUANTITY_PATTERN.findall(text)
    )


def _validate_time(value: object) -> object:
    if isinstance(value, date | time):  # TOML parses unquoted dates and times to these types
        value = value.isoformat()
    if isinstance(value, str):
        value = " ".join(value.split())
        if not _TICKS_PATTERN.fullmatch(value) and parse_seconds(value) is None:
            try:
                parse_timestamp(value)
            except UserError as error:
                raise ValueError(str(error)) from None
    elif type(value) is bool or not isinstance(value, int | float) or not 0 <= value <= MAX_TICKS:
        raise ValueError(
            f'give from 0 to {MAX_TICKS:,} ticks, or text such as "90s", "15min" or "12:00"'
        )
    return value


Time = Annotated[int | float | str, BeforeValidator(_validate_time)]
"""A number of ticks, or text such as "90s", "15min", "2h", "12:00" or "2027-01-04 12:00"."""


@dataclass(frozen=True)
class Clock:
    """The mapping between ticks and real time. A time between two ticks rounds up."""

    tick_seconds: float | None = None  # None if the world has no time scale
    time_origin: datetime | None = None  # the time of tick 0; midnight if None

    def get_tick_seconds(self, subject: str) -> float:
        """Return `tick_seconds`. If it is None, raise a UserError that names `subject`."""
        if self.tick_seconds is None:
            raise UserError(
                f"{subject} is in real time, but this world has no time scale. "
                "Set `cell_size` and `speed` (or `tick_seconds`), or give ticks."
            )
        return self.tick_seconds

    def convert_to_fractional_ticks(self, duration: Time) -> float:
        """Return `duration` in ticks, unrounded."""
        ticks = self._parse_duration(duration)
        if ticks is None:
            raise UserError(f'{duration!r} is not a duration, such as "90s" or "1h 30min".')
        if not 0 <= ticks <= MAX_TICKS:
            raise UserError(f"{duration!r} is not from 0 to {MAX_TICKS:,} ticks.")
        return ticks

    def convert_to_ticks(self, duration: Time) -> int:
        """Return `duration` in ticks, rounded up."""
        return math.ceil(self.convert_to_fractional_ticks(duration) - ROUNDING_TOLERANCE_TICKS)

    def resolve_tick(self, value: Time) -> int:
        """Return the tick of a date, a time of day, or a duration after tick 0."""
        if self._parse_duration(value) is not None:
            return self.convert_to_ticks(value)
        ticks = self._compute_seconds_since_origin(str(value)) / self.get_tick_seconds(repr(value))
        if ticks < -ROUNDING_TOLERANCE_TICKS:
            raise UserError(
                f"{value!r} is before tick 0, which is {self.format_timestamp(0)}. Set an earlier "
                "`start` in [order_format], or for the next day add 24 to the hour."
            )
        return self.convert_to_ticks(max(ticks, 0))

    def format_duration(self, ticks: float) -> str:
        """Return text such as "4.5s" or "1h 30min", or "90 ticks" if there is no time scale."""
        if self.tick_seconds is None:
            return f"{round(ticks, 1):,.12g} tick{'' if ticks == 1 else 's'}"
        total_seconds = ticks * self.tick_seconds
        if round(total_seconds, 2) < 60:
            return f"{round(total_seconds, 2):g}s"
        quantities = zip(_split_seconds(total_seconds), ("h", "min", "s"), strict=True)
        return " ".join(f"{number:,}{unit}" for number, unit in quantities if number)

    def format_timestamp(self, tick: int) -> str:
        """Return `tick` as a date and time if possible, or else as a time of day or "tick N"."""
        if self.tick_seconds is None:
            return f"tick {tick:,}"
        elapsed_seconds = tick * self.tick_seconds
        origin = self._get_origin()
        if origin.year == PLACEHOLDER_DATE.year:
            origin_seconds = (origin - _PLACEHOLDER_MIDNIGHT).total_seconds()
            hours, minutes, seconds = _split_seconds(elapsed_seconds + origin_seconds)
            return f"{hours:02}:{minutes:02}:{seconds:02}"
        try:
            epoch_seconds = round(compute_epoch_seconds(origin) + elapsed_seconds)
            utc_time = datetime(1970, 1, 1, tzinfo=UTC) + timedelta(seconds=epoch_seconds)
            local_time = utc_time.astimezone(origin.tzinfo or UTC)
        except OverflowError:
            return f"tick {tick:,}"
        return local_time.replace(tzinfo=origin.tzinfo).isoformat(" ")

    def _get_origin(self) -> datetime:
        return self.time_origin or _PLACEHOLDER_MIDNIGHT

    def _parse_duration(self, value: Time) -> float | None:
        """Return `value` in fractional ticks, or None if it is not a duration."""
        if not isinstance(value, str):
            return value
        if match := _TICKS_PATTERN.fullmatch(value):
            return float(match[1])
        seconds = parse_seconds(value)
        return None if seconds is None else seconds / self.get_tick_seconds(quote_value(value))

    def _compute_seconds_since_origin(self, text: str) -> float:
        timestamp = parse_timestamp(text)
        origin = self._get_origin()
        if timestamp.day and origin.year == PLACEHOLDER_DATE.year:
            raise UserError(
                f"{text!r} has a date, but the run has none. "
                "Give only the time, or set `start` in [order_format] to a date and time."
            )
        if timestamp.utc_offset and not origin.tzinfo:
            raise UserError(
                f"{text!r} has an offset from UTC, but the run's times have none. "
                "Remove it, or set `timezone` in [order_format]."
            )
        instant = timestamp.resolve_datetime(origin.tzinfo, origin.date())
        return round(compute_epoch_seconds(instant) - compute_epoch_seconds(origin), 6)


def _split_seconds(total_seconds: float) -> tuple[int, int, int]:
    """Return hours, minutes and rounded seconds."""
    total_minutes, seconds = divmod(round(total_seconds), 60)
    hours, minutes = divmod(total_minutes, 60)
    return hours, minutes, seconds
