"""Streaming an orders or locations CSV file into a CsvTable, within size limits."""

import csv
import re
from collections.abc import Collection, Iterator, Mapping
from itertools import chain, islice
from pathlib import Path

from worlds.errors import UserError
from worlds.orders.csv_header import CsvHeader, detect_header
from worlds.orders.table import CsvTable
from worlds.readers.text import iterate_text_lines
from worlds.settings.orders import MAX_ORDERS

MAX_TITLE_LINES = 50  # before the header row
MAX_LINES = 2 * MAX_ORDERS + MAX_TITLE_LINES
MAX_LINE_LENGTH = 2**16  # characters
MAX_ROW_LINES = 200  # a row spans several lines if a quoted value has line breaks
MAX_VALUES = 30_000_000  # in the recognized columns

# No-break, thin and zero-width spaces, which are common in pasted text.
_UNICODE_SPACES = re.compile(r"[\u00a0\u2009\u200b\u202f\ufeff]")


def read_csv_table(
    path: Path, column_names: Collection[str], custom_headings: Mapping[str, str]
) -> CsvTable:
    """Read those of `column_names` that the file has. `detect_header` describes the matching."""
    lines = (
        line if line.isascii() else _UNICODE_SPACES.sub(" ", line)
        for line in iterate_text_lines(path, MAX_LINES, MAX_LINE_LENGTH)
    )
    first_lines = list(islice(lines, MAX_TITLE_LINES + 1))
    header = detect_header(path, first_lines, column_names, custom_headings)
    unused_headings = [
        heading
        for heading, name in zip(header.headings, header.column_names, strict=True)
        if heading and not name
    ]
    columns: dict[str, list[str]] = {name: [] for name in header.column_names if name}
    table = CsvTable(path, header.headings, unused_headings, columns)
    _append_rows(table, header, chain(first_lines[header.line_index :], lines))
    return table


def _append_rows(table: CsvTable, header: CsvHeader, lines: Iterator[str]) -> None:
    """Append the data rows to `table`, skipping empty ones. `lines` starts at the header row."""
    header_line_number = header.line_index + 1
    row_line_number = header_line_number  # the first line of the row being read

    def iterate_limited_lines() -> Iterator[str]:
        for line_number, line in enumerate(lines, header_line_number):
            if line_number >= row_line_number + MAX_ROW_LINES:
                raise csv.Error(f"the row spans more than {MAX_ROW_LINES} lines")
            yield line

    # Without `strict`, an unmatched quote would silently make the following rows part of a value.
    reader = csv.reader(
        iterate_limited_lines(), delimiter=header.delimiter, skipinitialspace=True, strict=True
    )
    indexed_columns = [
        (index, table.columns[name]) for index, name in enumerate(header.column_names) if name
    ]
    # Trailing blank headings do not count.
    heading_count = max(number for number, heading in enumerate(header.headings, 1) if heading)
    max_rows = min(MAX_ORDERS, MAX_VALUES // max(len(indexed_columns), 1))
    try:
        next(reader)  # the header row
        row_line_number = header_line_number + reader.line_num
        for row in reader:
            if len(row) > heading_count and "".join(row[heading_count:]).strip():
                table.add_line_error(
                    row_line_number,
                    f"has {len(row)} values for {heading_count} headings. "
                    f"Quote any value that contains {header.delimiter!r}.",
                )
            elif "".join(row).strip():
                table.line_numbers.append(row_line_number)
                for index, column in indexed_columns:
                    column.append(row[index].strip() if index < len(row) else "")
            if len(table.line_numbers) > max_rows:
                raise UserError(f"{table.path}: the file exceeds the limit of {max_rows:,} rows.")
            row_line_number = header_line_number + reader.line_num
    except csv.Error as error:
        raise UserError(
            f"{table.path}, line {row_line_number}: this is not valid CSV ({error}). "
            "Check the row's quotes."
        ) from None
