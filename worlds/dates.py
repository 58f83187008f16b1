"""Parsing of dates and times of day. Ambiguous input is rejected, never guessed."""

import re
from collections.abc import Iterable
from datetime import UTC, date, datetime, time, timedelta, timezone, tzinfo
from functools import lru_cache
from typing import Literal, NamedTuple

from worlds.errors import AmbiguousValueError, UserError, quote_value

DateOrder = Literal["day-first", "month-first"]

HOUR_SECONDS = 3_600
DAY_SECONDS = 86_400
SUPPORTED_YEARS = range(1970, 2200)
PLACEHOLDER_DATE = date(1900, 1, 1)  # the date given to a time of day that has none

_TIME_PATTERN = re.compile(
    r"(?<![\d:.])(?P<hour>\d\d?)(?=:|\s?[ap]\.?m)"
    r"(?::(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))?)?"
    r"\s?(?:(?P<meridiem>[ap])\.?m\.?)?"
    r"\s?(?P<utc>z|utc|gmt)?(?P<offset>[+-](?:[01]?\d|2[0-3])(?::?[0-5]\d)?)?(?![\d:])",
    re.IGNORECASE,
)
_YEAR_FIRST_PATTERN = re.compile(r"(\d{4})[-/.](\d\d?)[-/.](\d\d?)")
_YEAR_LAST_PATTERN = re.compile(r"(\d\d?)[-/.] ?(\d\d?)(?:[-/.] ?(?P<year>\d{4}|\d\d))?")


class ParsedTimestamp(NamedTuple):
    """The fields of a timestamp, before a time zone or a default date is applied."""

    day: date | None
    seconds: float  # wall-clock time after midnight; "26:00" is 02:00 on the next day
    utc_offset: tzinfo | None = None

    def resolve_datetime(
        self, time_zone: tzinfo | None, default_day: date = PLACEHOLDER_DATE
    ) -> datetime:
        """Return the datetime. It is naive without a date, or without both offset and `time_zone`.

        Raises UserError for a local time that a daylight saving transition skips or repeats.
        """
        day = self.day or default_day
        local_time = datetime.combine(day, time()) + timedelta(seconds=self.seconds)
        if self.utc_offset:
            return local_time.replace(tzinfo=self.utc_offset)
        if time_zone is None or day == PLACEHOLDER_DATE:
            return local_time
        first_fold = local_time.replace(tzinfo=time_zone)
        second_fold = first_fold.replace(fold=1)
        if first_fold.utcoffset() == second_fold.utcoffset():
            return first_fold
        if first_fold.timestamp() > second_fold.timestamp():
            raise UserError(
                f"{local_time} never happens in {time_zone}: a change of UTC offset, "
                "such as the start of daylight saving time, skips it."
            )
        raise UserError(
            f"{local_time} happens twice in {time_zone}, because the UTC offset changes. "
            f"Write it with its offset, {first_fold:%z} or {second_fold:%z}."
        )

    def resolve_epoch_seconds(
        self, time_zone: tzinfo | None, default_day: date = PLACEHOLDER_DATE
    ) -> float:
        """Return `resolve_datetime` in epoch seconds. Time zone lookups are cached by minute."""
        minute_start = ParsedTimestamp(self.day, self.seconds // 60 * 60, self.utc_offset)
        try:
            return _resolve_minute_start(minute_start, time_zone, default_day) + self.seconds % 60
        except UserError:  # resolve again, so that the message includes the seconds
            return compute_epoch_seconds(self.resolve_datetime(time_zone, default_day))


@lru_cache(maxsize=4096)
def _resolve_minute_start(
    minute_start: ParsedTimestamp, time_zone: tzinfo | None, default_day: date
) -> float:
    return compute_epoch_seconds(minute_start.resolve_datetime(time_zone, default_day))


def compute_epoch_seconds(instant: datetime) -> float:
    """Treat a naive `instant` as UTC, so that the system time zone never affects the result."""
    return (instant if instant.tzinfo else instant.replace(tzinfo=UTC)).timestamp()


def parse_timestamp(text: str, date_order: DateOrder | None = None) -> ParsedTimestamp:
    """Parse a time of day, a date, or both."""
    try:
        date_text, time_match = _split_timestamp(text)
        if time_match is None:
            return ParsedTimestamp(_parse_date(date_text, date_order), 0)
        day = _parse_date(date_text, date_order) if date_text else None
        seconds = _parse_time_of_day(time_match)
        utc_offset = _parse_utc_offset(time_match)
    except ValueError, ArithmeticError:
        raise UserError(
            f"{quote_value(text)} is not a time such as 90s, 12:00 or 2027-01-04 12:00."
        ) from None
    if utc_offset and not day:
        raise UserError(f"{quote_value(text)} has an offset from UTC, so it also requires a date.")
    return ParsedTimestamp(day, seconds, utc_offset)


def infer_date_order(texts: Iterable[str]) -> DateOrder | None:
    """Return the order that dates such as 25/03/2027 imply, or None for neither or both."""
    date_texts = {
        _split_timestamp(text)[0] for text in texts if not _YEAR_FIRST_PATTERN.match(text)
    }
    date_orders: set[DateOrder] = set()
    for date_text in date_texts:
        if (match := _YEAR_LAST_PATTERN.fullmatch(date_text)) and match["year"]:
            first, second = int(match[1]), int(match[2])
            if min(first, second) <= 12 < max(first, second):
                date_orders.add("day-first" if first > 12 else "month-first")
    return date_orders.pop() if len(date_orders) == 1 else None


def _split_timestamp(text: str) -> tuple[str, re.Match[str] | None]:
    """Separate the date, which repeats between rows and can be cached, from the time of day."""
    if time_match := _TIME_PATTERN.search(text):
        text = text[: time_match.start()].removesuffix("T") + " " + text[time_match.end() :]
    return text.strip(" ,"), time_match


def _parse_time_of_day(time_match: re.Match[str]) -> float:
    """Return seconds after midnight. Hours from 24 to 47 are on the next day."""
    hour = int(time_match["hour"])
    minute = int(time_match["minute"] or 0)
    second = float((time_match["second"] or "0").replace(",", "."))
    meridiem = time_match["meridiem"]
    max_hour = 12 if meridiem else 47
    if hour > max_hour or max(minute, second) >= 60 or not (meridiem or time_match["minute"]):
        raise ValueError
    if meridiem:
        hour = hour % 12 + (12 if meridiem in "pP" else 0)
    return hour * HOUR_SECONDS + minute * 60 + second


def _parse_utc_offset(time_match: re.Match[str]) -> tzinfo | None:
    if time_match["offset"]:
        return _build_fixed_time_zone(time_match["offset"])
    return UTC if time_match["utc"] else None


@lru_cache(maxsize=64)
def _build_fixed_time_zone(offset_text: str) -> tzinfo:
    digits = offset_text[1:].replace(":", "")
    hours, minutes = divmod(int(digits), 100) if len(digits) > 2 else (int(digits), 0)
    sign = -1 if offset_text[0] == "-" else 1
    return timezone(sign * timedelta(hours=hours, minutes=minutes))


@lru_cache(maxsize=4096)
def _parse_date(text: str, date_order: DateOrder | None) -> date:
    if match := _YEAR_FIRST_PATTERN.fullmatch(text):
        day = date(*map(int, match.groups()))
    elif match := _YEAR_LAST_PATTERN.fullmatch(text):
        day = _parse_year_last_date(match, date_order)
    else:
        day = _parse_named_month_date(text)
    if day.year not in SUPPORTED_YEARS:
        raise UserError(
            f"{quote_value(text)} is not in the years "
            f"{SUPPORTED_YEARS[0]} to {SUPPORTED_YEARS[-1]}."
        )
    return day


def _parse_year_last_date(match: re.Match[str], date_order: DateOrder | None) -> date:
    text = match[0]
    if not match["year"]:
        raise UserError(f"{text} is not a complete date. Write it year first, as 2027-01-04.")
    first, second, year = map(int, match.groups())
    if date_order is None and first != second:
        raise AmbiguousValueError(
            f"{text} does not show which is the day and which the month. Write dates year "
            'first, or set `date_order` in [order_format] to "day-first" or "month-first".'
        )
    day, month = (first, second) if date_order == "day-first" else (second, first)
    if len(match["year"]) == 2:
        year += 2000
    try:
        return date(year, month, day)
    except ValueError:
        raise UserError(
            f"{text} is not a date when read {date_order or 'in either order'}."
        ) from None


def _parse_named_month_date(text: str) -> date:
    from dateutil import parser  # slow to import, and rarely needed

    if len(text) > 40 or not re.search("[A-Za-z]{3}", text):
        raise ValueError
    # dateutil takes missing fields from `default`, so the results agree only for a complete date.
    first = parser.parse(text, default=datetime(2000, 1, 1), ignoretz=True)
    second = parser.parse(text, default=datetime(2004, 3, 3), ignoretz=True)
    if first != second or first.time() != time():
        raise ValueError
    return first.date()
