"""Resolving the stops of orders to cells, from coordinate columns or location names."""

import re
import unicodedata
from bisect import bisect
from collections.abc import Sequence
from difflib import get_close_matches
from functools import cached_property, partial
from pathlib import Path

import numpy as np

from worlds.coordinates import NO_CELL, CoordinateResolver
from worlds.errors import UserError, quote_value
from worlds.orders.csv_reader import read_csv_table
from worlds.orders.numbers import infer_decimal_mark, parse_number
from worlds.orders.table import CsvTable
from worlds.settings.orders import LOCATION_COLUMNS, OrderFormat

MAX_SUGGESTIONS = 10  # per file, because each one requires a fuzzy search
MAX_SUGGESTION_CANDIDATES = 2_000  # the names that are nearest in sorted order
_SWAP_HINT = "More positions are valid with x and y swapped, so check the other rows too."


class NamedLocations:
    """A locations CSV file, as a case-insensitive mapping from name to cell."""

    def __init__(self, path: Path, resolver: CoordinateResolver, order_format: OrderFormat) -> None:
        custom_headings = {
            column: heading
            for column, heading in order_format.columns.items()
            if column in LOCATION_COLUMNS
        }
        self.table = read_csv_table(path, LOCATION_COLUMNS, custom_headings)
        self.table.validate_required_columns(*LOCATION_COLUMNS)
        keys = [_normalize_name(name) for name in self.table.columns["name"]]
        self.table.validate_unique_keys("name", keys)
        cells = _resolve_positions(
            self.table, "location", ("x", "y"), resolver, order_format.decimal
        )
        self._cells_by_key = dict(zip(keys, cells.tolist(), strict=True))
        self._unknown_name_count = 0

    def resolve_cell(self, name: str) -> int:
        """Return a location's cell, or NO_CELL if its row in the locations file is invalid."""
        if not name:
            raise UserError("is blank.")
        key = _normalize_name(name)
        if key in self._cells_by_key:
            return self._cells_by_key[key]
        self._unknown_name_count += 1
        hint = self._suggest_name(key) if self._unknown_name_count <= MAX_SUGGESTIONS else ""
        raise UserError(f"{quote_value(name)} is not in {self.table.path.name}.{hint}")

    def _suggest_name(self, key: str) -> str:
        start = max(bisect(self._sorted_keys, key) - MAX_SUGGESTION_CANDIDATES // 2, 0)
        candidates = self._sorted_keys[start : start + MAX_SUGGESTION_CANDIDATES]
        matches = get_close_matches(key[:80], candidates, n=1)
        return f" Did you mean {quote_value(matches[0])}?" if matches else ""

    @cached_property
    def _sorted_keys(self) -> list[str]:
        return sorted(self._cells_by_key)


def read_stops(
    table: CsvTable,
    resolver: CoordinateResolver,
    locations: NamedLocations | None,
    decimal_mark: str | None,
) -> np.ndarray:
    """Return (rows, stops) int32 cells in visiting order, with NO_CELL for an unused stop."""
    intermediate_stops = sorted(
        {name.partition("_")[0] for name in table.columns if name.startswith("stop")},
        key=lambda stop: int(stop.removeprefix("stop")),
    )
    cells_by_stop = []
    for stop in ["pickup", *intermediate_stops, "dropoff"]:
        axis_columns = f"{stop}_x", f"{stop}_y"
        is_optional = stop in intermediate_stops
        if locations and stop in table.columns:
            cells = _resolve_names(table, stop, locations, is_optional)
        elif stop in table.columns and table.columns.keys().isdisjoint(axis_columns):
            raise UserError(
                f"{table.path}: the column {stop} has location names, so set `locations` in "
                f"[order_format] to a file of name,x,y; or add {' and '.join(axis_columns)}."
            )
        else:
            table.validate_required_columns(*axis_columns)
            cells = _resolve_positions(
                table, stop, axis_columns, resolver, decimal_mark, is_optional
            )
        cells_by_stop.append(cells)
    return np.stack(cells_by_stop, axis=1)


def _normalize_name(name: str) -> str:
    """Case-fold `name`, collapse whitespace, and undo a spreadsheet's conversion of 12 to 12.0."""
    words = unicodedata.normalize("NFC", name).casefold().split()
    return re.sub(r"^(\d+)[.,]0$", r"\1", " ".join(words))


def _resolve_names(
    table: CsvTable, column_name: str, locations: NamedLocations, is_optional: bool
) -> np.ndarray:
    """Return each row's cell, or NO_CELL where the stop is invalid or unused."""
    names: Sequence[str | None] = table.columns[column_name]
    if is_optional:
        names = [name or None for name in names]
    cells = table.parse_column(column_name, names, locations.resolve_cell)
    return np.array([NO_CELL if cell is None else cell for cell in cells], np.int32)


def _resolve_positions(
    table: CsvTable,
    label: str,
    axis_columns: tuple[str, str],
    resolver: CoordinateResolver,
    decimal_mark: str | None,
    is_optional: bool = False,
) -> np.ndarray:
    """Return each row's cell, or NO_CELL where the stop is invalid or unused."""
    x, y = _parse_coordinates(table, axis_columns, resolver, decimal_mark, is_optional)
    cells = resolver.resolve_cells(x, y)
    unresolved_rows = np.flatnonzero((cells == NO_CELL) & ~np.isnan(x + y))
    for row in unresolved_rows[: table.remaining_error_capacity].tolist():
        try:  # only the scalar method reports the cause
            resolver.resolve_cell((float(x[row]), float(y[row])), label)
        except UserError as error:
            table.add_row_error(row, str(error))
    swapped_cells = resolver.find_containing_cells(y, x)
    if (swapped_cells != NO_CELL).sum() > (cells != NO_CELL).sum():
        table.hints = [_SWAP_HINT]
    return cells


def _parse_coordinates(
    table: CsvTable,
    axis_columns: tuple[str, str],
    resolver: CoordinateResolver,
    decimal_mark: str | None,
    is_optional: bool,
) -> list[np.ndarray]:
    """Return the arrays x and y, with NaN where a value is invalid or the stop is unused."""
    x_texts, y_texts = (table.columns[name] for name in axis_columns)
    # Without a `decimal` setting, 1,250 is 1.25 in metres, and in cells unless the map is so large.
    max_magnitude: float
    if decimal_mark:
        max_magnitude = np.inf
    elif resolver.frame:
        max_magnitude = 0
    else:
        max_magnitude = max(resolver.grid.free.shape)
    parse_coordinate = partial(
        parse_number,
        decimal_mark=decimal_mark or infer_decimal_mark({*x_texts, *y_texts}),
        max_magnitude=max_magnitude,
    )
    coordinates = []
    for name in axis_columns:
        texts: Sequence[str | None] = table.columns[name]
        if is_optional:  # the stop is unused only if both coordinates are blank
            rows = zip(texts, x_texts, y_texts, strict=True)
            texts = [text if x_text or y_text else None for text, x_text, y_text in rows]
        coordinates.append(np.array(table.parse_column(name, texts, parse_coordinate), float))
    return coordinates
