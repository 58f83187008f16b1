"""Detecting a CSV file's header row and delimiter, and matching its headings to column names."""

import csv
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from functools import cache
from pathlib import Path
from typing import NamedTuple

from worlds.errors import UserError, quote_value
from worlds.orders.table import format_headings

DELIMITERS = ",;\t|"
MAX_COLUMNS = 1_000

_STOP_HEADING = re.compile(r"stop0*([0-9]{1,4})([xy]?)")  # after normalization

type HeadingMatcher = Callable[[str], str | None]  # returns a heading's column name, if it has one


class CsvHeader(NamedTuple):
    line_index: int  # from 0, so also the number of title lines
    delimiter: str
    headings: list[str]
    column_names: list[str | None]  # for each heading; None if it is not used


def detect_header(
    path: Path, lines: list[str], column_names: Collection[str], custom_headings: Mapping[str, str]
) -> CsvHeader:
    """Return the line and delimiter that match the most columns. Ties go to the most headings.

    `custom_headings` maps a column name to the heading that replaces it. The column name "stop"
    stands for every numbered stop column: `stop1`, `stop1_x`, `stop1_y` and so on.
    """
    match_heading = _build_heading_matcher(column_names, custom_headings)
    candidates = _list_candidate_headers(path, lines, match_heading)
    if not candidates:
        raise UserError(f"{path}: there is no header row to name the columns.")
    header = max(candidates, key=_score_header)
    _validate_header(path, header, custom_headings)
    return header


def _normalize_heading(heading: str) -> str:
    """Case-fold `heading`, and remove spaces and punctuation unless nothing would remain."""
    folded = unicodedata.normalize("NFKC", heading).casefold()
    return re.sub(r"[\W_]", "", folded) or folded.strip()


def _build_heading_matcher(
    column_names: Collection[str], custom_headings: Mapping[str, str]
) -> HeadingMatcher:
    default_names = {_normalize_heading(name): name for name in column_names if name != "stop"}
    custom_names = {_normalize_heading(heading): name for name, heading in custom_headings.items()}

    @cache
    def match_heading(heading: str) -> str | None:
        key = _normalize_heading(heading)
        if key in custom_names:
            return custom_names[key]
        name = default_names.get(key)
        if "stop" in column_names and (match := _STOP_HEADING.fullmatch(key)):
            number, axis = match.groups()
            name = f"stop{number}_{axis}" if axis else f"stop{number}"
        # A column with a custom heading no longer matches its default heading.
        return None if name in custom_headings else name

    return match_heading


def _list_candidate_headers(
    path: Path, lines: list[str], match_heading: HeadingMatcher
) -> list[CsvHeader]:
    """Parse a row from each of `lines` with each delimiter."""
    candidates = []
    for line_index in range(len(lines)):
        for delimiter in DELIMITERS:
            reader = csv.reader(lines[line_index:], delimiter=delimiter, skipinitialspace=True)
            try:
                row = next(reader)
            except csv.Error:
                continue
            if "".join(row[MAX_COLUMNS:]).strip():
                raise UserError(
                    f"{path}, line {line_index + 1}: "
                    f"the row exceeds the limit of {MAX_COLUMNS:,} columns."
                )
            headings = [heading.strip() for heading in row[:MAX_COLUMNS]]
            if any(headings):
                column_names = list(map(match_heading, headings))
                candidates.append(CsvHeader(line_index, delimiter, headings, column_names))
    return candidates


def _score_header(header: CsvHeader) -> tuple[int, int]:
    return len(set(header.column_names) - {None}), len(header.headings)


def _validate_header(path: Path, header: CsvHeader, custom_headings: Mapping[str, str]) -> None:
    """Reject duplicate columns, and custom headings that match no column."""
    for name in dict.fromkeys(header.column_names):
        if name and header.column_names.count(name) > 1:
            raise UserError(f"{path}, line {header.line_index + 1}: two columns are {name}.")
    for name, heading in custom_headings.items():
        if name in header.column_names:
            continue
        if _normalize_heading(heading) in map(_normalize_heading, header.headings):
            cause = "also maps another column to it"
        else:
            cause = "the file has no such heading"
        raise UserError(
            f"{path}: `columns` maps {name} to the heading {quote_value(heading)}, but {cause}. "
            f"The headings are {format_headings(header.headings)}."
        )
