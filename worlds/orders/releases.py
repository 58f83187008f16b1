"""Converting the `release` column (ticks, durations, times of day or dates) to release ticks."""

from collections import Counter
from collections.abc import Sequence
from datetime import UTC, datetime, time, timedelta, tzinfo
from enum import StrEnum
from functools import partial
from typing import NamedTuple

import numpy as np

from worlds.dates import (
    DAY_SECONDS,
    HOUR_SECONDS,
    PLACEHOLDER_DATE,
    SUPPORTED_YEARS,
    DateOrder,
    ParsedTimestamp,
    compute_epoch_seconds,
    infer_date_order,
    parse_timestamp,
)
from worlds.errors import AmbiguousValueError, UserError, quote_value
from worlds.orders.numbers import infer_decimal_mark, is_number, parse_number
from worlds.orders.table import CsvTable
from worlds.settings.orders import OrderFormat
from worlds.units import MAX_TICKS, ROUNDING_TOLERANCE_TICKS, Clock, parse_seconds

_MAX_EPOCH_SECONDS = compute_epoch_seconds(datetime(SUPPORTED_YEARS.stop, 1, 1))  # exclusive
_SERIAL_DATE_RANGE = 36_526, 73_051  # the years 2000 to 2099, as a spreadsheet's days since 1900


class Releases(NamedTuple):
    ticks: np.ndarray  # (rows,) int64, in file order; undefined for an invalid row
    time_origin: datetime | None  # the time of tick 0
    notes: tuple[str, ...]


class _ReleaseFormat(StrEnum):
    """The formats of a release. All rows of a file must use the same one."""

    TICKS = "ticks"
    SECONDS = "seconds"
    EPOCH_SECONDS = "epoch seconds"
    TIME_OF_DAY = "times of day"
    NAIVE_DATETIME = "dates in local time"
    AWARE_DATETIME = "dates with a time zone"


type _ParsedRelease = tuple[_ReleaseFormat, float | ParsedTimestamp]


def read_releases(
    table: CsvTable, order_format: OrderFormat, tick_seconds: float | None
) -> Releases:
    """Return each row's release tick, rounded up, with notes on how the column was interpreted."""
    texts = table.columns["release"]
    non_integers = [text for text in set(texts) if not text.isdecimal()]
    date_order = order_format.date_order or infer_date_order(non_integers)
    decimal_mark = order_format.decimal or infer_decimal_mark(
        text for text in non_integers if ":" not in text
    )
    parse_release = partial(_parse_release, order_format, decimal_mark, date_order)
    release_format, values = _select_dominant_format(
        table, table.parse_column("release", texts, parse_release)
    )
    time_origin = order_format.time_origin
    if release_format is None:
        return Releases(np.zeros(len(texts), np.int64), time_origin, ())

    notes = [f"Dates are read {date_order}."] if date_order else []
    if release_format in (_ReleaseFormat.TICKS, _ReleaseFormat.SECONDS):
        elapsed = np.array(values, float)
        if release_format is _ReleaseFormat.TICKS and order_format.release_unit is None:
            _reject_serial_dates(table, elapsed)
    else:
        time_origin, elapsed = _compute_elapsed_seconds(
            table, order_format, release_format, values, notes
        )
    clock = Clock(tick_seconds, time_origin)
    if release_format is not _ReleaseFormat.TICKS:
        elapsed /= clock.get_tick_seconds(f"{table.path}: release, in {release_format.value},")
    ticks = _round_up_to_ticks(table, elapsed, clock)

    first_tick, last_tick = int(ticks.min()), int(ticks.max())
    span = f"{clock.format_timestamp(first_tick)} to {clock.format_timestamp(last_tick)}"
    if tick_seconds:
        span += f" (ticks {first_tick:,} to {last_tick:,}); tick 0 is {clock.format_timestamp(0)}"
    summary = f"Releases are {release_format.value}, from {span}."
    return Releases(ticks, time_origin, (summary, *notes))


def _parse_release(
    order_format: OrderFormat, decimal_mark: str | None, date_order: DateOrder | None, text: str
) -> _ParsedRelease:
    if ":" not in text:  # a time of day, which is the common case, skips these tests
        if not text or is_number(text):
            return _parse_numeric_release(text, decimal_mark, order_format.release_unit or "ticks")
        if (seconds := parse_seconds(text)) is not None:
            return _ReleaseFormat.SECONDS, seconds
    timestamp = parse_timestamp(text, date_order)
    if timestamp.day is None:
        return _ReleaseFormat.TIME_OF_DAY, timestamp
    if timestamp.utc_offset or order_format.timezone:
        return _ReleaseFormat.AWARE_DATETIME, timestamp
    return _ReleaseFormat.NAIVE_DATETIME, timestamp


def _parse_numeric_release(text: str, decimal_mark: str | None, unit: str) -> _ParsedRelease:
    number = parse_number(text, decimal_mark)
    if unit == "epoch":
        if not 0 <= number < _MAX_EPOCH_SECONDS:
            raise UserError(f"{text} is not a time in epoch seconds. Is it in milliseconds?")
        return _ReleaseFormat.EPOCH_SECONDS, number
    if number > MAX_TICKS:
        raise AmbiguousValueError(
            f"{text} exceeds the limit of {MAX_TICKS:,} {unit}. "
            'For seconds since 1970, set `release_unit = "epoch"` in [order_format].'
        )
    return _ReleaseFormat(unit), number


def _select_dominant_format(
    table: CsvTable, releases: list[_ParsedRelease | None]
) -> tuple[_ReleaseFormat | None, list]:
    """Return the most frequent format and each row's value. Other rows get None and an error."""
    format_counts = Counter(release[0] for release in releases if release)
    dominant = max(format_counts, key=format_counts.__getitem__, default=None)
    if len(format_counts) > 1:
        hint = ""
        if format_counts.keys() == {_ReleaseFormat.NAIVE_DATETIME, _ReleaseFormat.AWARE_DATETIME}:
            hint = " Set `timezone` in [order_format]."
        for row, release in enumerate(releases):
            if release and release[0] is not dominant:
                text = quote_value(table.columns["release"][row])
                table.add_row_error(
                    row, f"release {text} is not in the format of the other rows, {dominant}.{hint}"
                )
    values = [release[1] if release and release[0] is dominant else None for release in releases]
    return dominant, values


def _reject_serial_dates(table: CsvTable, numbers: np.ndarray) -> None:
    """Add an error if `numbers` look like a spreadsheet's unformatted dates rather than ticks."""
    low, high = _SERIAL_DATE_RANGE
    if ((low <= numbers) & (numbers < high)).all() and (numbers % 1).any():
        table.add_row_error(
            0,
            f"release {table.columns['release'][0]} looks like a spreadsheet's serial date. "
            'Format the column as dates, or set `release_unit = "ticks"` in [order_format].',
        )


def _compute_elapsed_seconds(
    table: CsvTable,
    order_format: OrderFormat,
    release_format: _ReleaseFormat,
    values: list,
    notes: list[str],
) -> tuple[datetime | None, np.ndarray]:
    """Return the time of tick 0, and each row's seconds since then. Append to `notes`."""
    start = order_format.time_origin
    zone: tzinfo | None = order_format.zone_info
    if release_format is _ReleaseFormat.TIME_OF_DAY:
        if start is None:
            _reject_midnight_rollover(table, values)
            zone = None
        else:
            values = _apply_midnight_rollover(values, start, notes)
            zone = start.tzinfo
    if release_format is _ReleaseFormat.EPOCH_SECONDS:
        zone = zone or UTC
        epoch_seconds = np.array(values, float)
    else:
        default_day = start.date() if start else PLACEHOLDER_DATE
        resolved = table.parse_column(
            "release", values, lambda timestamp: timestamp.resolve_epoch_seconds(zone, default_day)
        )
        epoch_seconds = np.array(resolved, float)
    if np.isnan(epoch_seconds).all():
        return start, epoch_seconds

    earliest_row = int(np.nanargmin(epoch_seconds))
    if release_format is _ReleaseFormat.AWARE_DATETIME:
        zone = zone or values[earliest_row].utc_offset
    if release_format is _ReleaseFormat.NAIVE_DATETIME:
        notes.append("No `timezone` is set, so daylight saving time changes are ignored.")
    first_release = _convert_to_datetime(epoch_seconds[earliest_row], zone)
    if start is None:
        time_origin = first_release
    elif release_format is _ReleaseFormat.TIME_OF_DAY:
        time_origin = start
    else:
        time_origin = _resolve_start(order_format, first_release)
    return time_origin, (epoch_seconds - compute_epoch_seconds(time_origin)).round(6)


def _convert_to_datetime(epoch_seconds: float, zone: tzinfo | None) -> datetime:
    """Invert `compute_epoch_seconds`. The result is naive if `zone` is None."""
    naive_utc = datetime(1970, 1, 1) + timedelta(seconds=epoch_seconds)
    return naive_utc.replace(tzinfo=UTC).astimezone(zone) if zone else naive_utc


def _resolve_start(order_format: OrderFormat, first_release: datetime) -> datetime:
    """Return the `start` setting, with any missing date or zone taken from `first_release`."""
    timestamp = parse_timestamp(str(order_format.start), order_format.date_order)
    zone = first_release.tzinfo
    if timestamp.utc_offset and not zone:
        raise UserError(
            "`start` has a UTC offset, but the releases have none. "
            "Remove it, or set `timezone` in [order_format]."
        )
    start = timestamp.resolve_datetime(zone, first_release.date())
    return _convert_to_datetime(compute_epoch_seconds(start), zone)


def _apply_midnight_rollover(
    timestamps: Sequence[ParsedTimestamp | None], start: datetime, notes: list[str]
) -> list[ParsedTimestamp | None]:
    """Move each time of day that precedes `start` to the next day. Append to `notes`."""
    midnight = datetime.combine(start.date(), time(), start.tzinfo)
    start_seconds = (start - midnight).total_seconds()
    adjusted, moved_count = list(timestamps), 0
    for row, timestamp in enumerate(timestamps):
        if timestamp and timestamp.seconds < start_seconds:
            adjusted[row] = ParsedTimestamp(None, timestamp.seconds + DAY_SECONDS)
            moved_count += 1
    if moved_count:
        notes.append(f"Releases before `start`, assumed to be on the next day: {moved_count:,}.")
    return adjusted


def _reject_midnight_rollover(
    table: CsvTable, timestamps: Sequence[ParsedTimestamp | None]
) -> None:
    """Add an error if the times of day may cross midnight, which is ambiguous without `start`."""
    rows = [row for row, timestamp in enumerate(timestamps) if timestamp]
    seconds = np.array([timestamp.seconds for timestamp in timestamps if timestamp])
    if (index := _find_midnight_rollover(seconds)) is not None:
        row = rows[index]
        table.add_row_error(
            row,
            f"release {table.columns['release'][row]} could be on the first day or on the next. "
            "Add dates, or set `start` in [order_format] to the time at which the shift begins "
            '("00:00" for one calendar day).',
        )


def _find_midnight_rollover(seconds: np.ndarray) -> int | None:
    """Return the index of a time of day that may be on a second day, or None."""
    if len(seconds) < 2 or seconds.max() >= DAY_SECONDS:  # a time such as 25:00 states its day
        return None
    # In a night shift, sorted or not, the longest gap is in the daytime rather than over midnight.
    longest_gap = np.diff(np.sort(seconds)).max()
    midnight_gap = DAY_SECONDS - np.ptp(seconds)
    if longest_gap > max(midnight_gap, 6 * HOUR_SECONDS):
        return int(seconds.argmin())
    # A 24-hour log is mostly sorted, but wraps around at midnight.
    differences = np.diff(seconds)
    is_wraparound = differences < -DAY_SECONDS / 2
    is_mostly_sorted = ((differences < 0) & ~is_wraparound).mean() < 0.2
    if is_wraparound.any() and is_mostly_sorted:
        return int(is_wraparound.argmax()) + 1
    return None


def _round_up_to_ticks(table: CsvTable, fractional_ticks: np.ndarray, clock: Clock) -> np.ndarray:
    """Return int64 ticks, and add an error to each row outside the range 0 to MAX_TICKS."""
    texts = table.columns["release"]
    for row in np.flatnonzero(fractional_ticks < -ROUNDING_TOLERANCE_TICKS).tolist():
        detail = f", which is {clock.format_timestamp(0)} (`start`)" if clock.time_origin else ""
        table.add_row_error(row, f"release {quote_value(texts[row])} is before tick 0{detail}.")
    for row in np.flatnonzero(fractional_ticks > MAX_TICKS).tolist():
        table.add_row_error(
            row, f"release {quote_value(texts[row])} is after the last tick, {MAX_TICKS:,}."
        )
    clipped_ticks = np.nan_to_num(fractional_ticks).clip(0, MAX_TICKS)
    return np.ceil(clipped_ticks - ROUNDING_TOLERANCE_TICKS).astype(np.int64)
