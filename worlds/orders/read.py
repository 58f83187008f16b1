"""Reading an orders CSV file into an OrderBook."""

import re
from pathlib import Path

import numpy as np

from worlds.coordinates import NO_CELL, CoordinateResolver
from worlds.errors import UserError
from worlds.order_book import DEFAULT_DWELL, OrderBook
from worlds.orders.csv_reader import read_csv_table
from worlds.orders.releases import read_releases
from worlds.orders.stops import NamedLocations, read_stops
from worlds.orders.table import CsvTable, format_headings
from worlds.settings.orders import LOCATION_COLUMNS, NAMED_STOP_COLUMNS, ORDER_COLUMNS, OrderFormat
from worlds.world import World


def read_orders(
    path: Path, world: World, order_format: OrderFormat, tick_seconds: float | None
) -> OrderBook:
    """Return the orders sorted by release, or raise one UserError that lists every invalid row."""
    resolver = CoordinateResolver(world, order_format.coordinates, order_format.snap)
    table = _read_orders_table(path, order_format)
    locations = None
    if order_format.locations:
        locations = NamedLocations(order_format.locations, resolver, order_format)

    names = _read_order_names(table)
    stops = read_stops(table, resolver, locations, order_format.decimal)
    releases = read_releases(table, order_format, tick_seconds)
    _raise_row_errors([locations.table, table] if locations else [table])

    unit = "metres" if resolver.frame else "cells"
    notes = [f"Orders in {path.name}: {len(names):,}, with positions in {unit}.", *releases.notes]
    if (np.diff(releases.ticks) < 0).any():
        notes.append("The rows were not in order of release, and have been sorted.")
    notes += resolver.format_snap_notes()
    if table.unused_headings:  # one of them may be a misspelt stop column
        notes.append(f"Columns not used: {format_headings(table.unused_headings)}.")

    sorted_rows = np.argsort(releases.ticks, kind="stable")
    stops = stops[sorted_rows]
    is_used = stops != NO_CELL
    return OrderBook(
        names=[names[row] for row in sorted_rows.tolist()],
        release_ticks=releases.ticks[sorted_rows],
        stop_offsets=np.append(0, is_used.sum(axis=1).cumsum()).astype(np.int32),
        stops=stops[is_used],
        dwell_ticks=np.full(is_used.sum(), DEFAULT_DWELL, np.int32),
        time_origin=releases.time_origin,
        notes=tuple(notes),
    )


def _read_orders_table(path: Path, order_format: OrderFormat) -> CsvTable:
    custom_headings = {
        column: heading
        for column, heading in order_format.columns.items()
        if column not in LOCATION_COLUMNS
    }
    table = read_csv_table(path, (*ORDER_COLUMNS, *NAMED_STOP_COLUMNS, "stop"), custom_headings)
    # A column of location names, such as `pickup`, replaces `pickup_x` and `pickup_y`.
    required_columns = [
        column for column in ORDER_COLUMNS if column.rpartition("_")[0] not in table.columns
    ]
    table.validate_required_columns(*required_columns)
    return table


def _read_order_names(table: CsvTable) -> list[str]:
    names = table.columns["order"]
    if all(re.fullmatch(r"\d+[.,]0", name) for name in names):  # a spreadsheet exports 12 as 12.0
        names = [name[:-2] for name in names]
    table.validate_unique_keys("order", names)
    return names


def _raise_row_errors(tables: list[CsvTable]) -> None:
    """Raise one UserError with the row errors of all `tables`, if there are any."""
    if reports := [table.format_errors() for table in tables if table.errors_by_line]:
        raise UserError("\n".join(reports))
