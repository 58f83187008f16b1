"""CSV export of deliveries, hand-overs and study results, escaped against formula injection."""

import re
from collections.abc import Callable, Iterable, Sequence
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np

from coordinator.dispatch.results import DELIVERED, ORDER_STATUSES
from worlds.units import Clock
from zorbi.results.result import Result

_TICK_FIELDS = "release", "picked_up", "delivered"
_BATCH_ROW_COUNT = 100_000  # rows that are in memory as text at once
_FORMULA_PATTERN = re.compile(r"(?![+-][0-9]+(\.[0-9]+)?\Z)\s*[=+\-@]|[\t\r]")
_DELIMITER_PATTERN = re.compile(r'[",;\t\r\n]')  # some spreadsheets split at semicolons and tabs

type CsvColumns = dict[str, Iterable[str]]


def write_deliveries(path: Path, result: Result) -> None:
    """Write deliveries.csv: one row per order, in the sequence of the order book."""
    assert result.work is not None and result.world.orders is not None
    deliveries, names, clock = result.work.deliveries, result.world.orders.names, result.clock

    def build_columns(rows: slice) -> CsvColumns:
        batch = deliveries[rows]
        columns: CsvColumns = {
            "order": map(escape_csv_field, names[rows]),
            "status": _format_integers(batch["status"], ORDER_STATUSES.__getitem__),
        }
        for field in *_TICK_FIELDS, "robot", "carriers":
            columns[field] = _format_integers(batch[field])
        if clock.tick_seconds:
            # The tick fields share many values, so formatting them together is faster.
            ticks = np.stack([batch[field] for field in _TICK_FIELDS])
            is_delivered = batch["status"] == DELIVERED
            duration_ticks = np.where(is_delivered, batch["delivered"] - batch["release"], -1)
            for field, seconds in zip(_TICK_FIELDS, _format_seconds(ticks, clock), strict=True):
                columns[f"{field}_seconds"] = seconds
            columns["duration_seconds"] = _format_seconds(duration_ticks, clock)
            timestamps = _format_integers(ticks, clock.format_timestamp)
            for field, times in zip(_TICK_FIELDS, timestamps, strict=True):
                columns[f"{field}_time"] = times
        return columns

    _write_batches(path, len(deliveries), build_columns)


def write_handovers(path: Path, result: Result) -> None:
    """Write handovers.csv: one row per transfer of a parcel between two robots."""
    assert result.work is not None and result.world.orders is not None
    handovers, names, clock = result.work.handovers, result.world.orders.names, result.clock

    def build_columns(rows: slice) -> CsvColumns:
        batch = handovers[rows]
        x, y = result.world.grid.convert_to_points(batch["cell"]).T
        columns: CsvColumns = {
            "tick": _format_integers(batch["tick"]),
            "order": _format_integers(batch["order"], lambda order: escape_csv_field(names[order])),
            "giver": _format_integers(batch["giver"]),
            "taker": _format_integers(batch["taker"]),
            "x": _format_integers(x),
            "y": _format_integers(y),
        }
        if frame := result.world.frame:
            x_metres, y_metres = np.array(frame.convert_to_metres(x + 0.5, y + 0.5)).tolist()
            columns["x_metres"] = map(_format_decimal, x_metres)
            columns["y_metres"] = map(_format_decimal, y_metres)
        if clock.tick_seconds:
            columns["seconds"] = _format_seconds(batch["tick"], clock)
            columns["time"] = _format_integers(batch["tick"], clock.format_timestamp)
        return columns

    _write_batches(path, len(handovers), build_columns)


def _write_batches(
    path: Path, row_count: int, build_columns: Callable[[slice], CsvColumns]
) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        file.write(",".join(build_columns(slice(0))) + "\n")  # the header
        for start_index in range(0, row_count, _BATCH_ROW_COUNT):
            columns = build_columns(slice(start_index, start_index + _BATCH_ROW_COUNT))
            rows = zip(*columns.values(), strict=True)
            file.write("\n".join(map(",".join, rows)) + "\n")


def _format_integers(values: np.ndarray, format_value: Callable[[int], str] = str) -> list[Any]:
    """Return nested lists of strings in the shape of `values`, with "" for a negative value.

    `format_value` is called once per distinct value.
    """
    distinct_values, indices = np.unique(values, return_inverse=True)
    strings = [format_value(value) if value >= 0 else "" for value in distinct_values.tolist()]
    return np.array(strings, object)[indices.reshape(values.shape)].tolist()


def _format_seconds(ticks: np.ndarray, clock: Clock) -> list[Any]:
    tick_seconds = clock.get_tick_seconds("A column of seconds")
    return _format_integers(ticks, lambda tick: _format_decimal(tick * tick_seconds))


def _format_decimal(value: float) -> str:
    return f"{value:z.3f}".rstrip("0").rstrip(".")


def escape_csv_field(text: str) -> str:
    """Return `text` as a CSV field that a spreadsheet does not evaluate as a formula."""
    if _FORMULA_PATTERN.match(text):
        text = f"'{text}"
    if _DELIMITER_PATTERN.search(text):
        text = '"' + text.replace('"', '""') + '"'
    return text


def write_csv_rows(
    path: Path, rows: Sequence[dict[str, Any]], leading_columns: Sequence[str] = ()
) -> None:
    """Write a column for every key of any row. A missing or None value is an empty field."""
    column_names = [*dict.fromkeys(chain(leading_columns, *rows))]
    with path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        file.write(_format_csv_line(column_names))
        file.writelines(_format_csv_line(map(row.get, column_names)) for row in rows)


def _format_csv_line(values: Iterable[Any]) -> str:
    return ",".join(map(_format_csv_field, values)) + "\n"


def _format_csv_field(value: Any) -> str:
    if isinstance(value, int | float):
        return str(value)
    return "" if value is None else escape_csv_field(str(value))
