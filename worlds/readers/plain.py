"""Plain text grids: one line per row, with no header and optional separators between cells."""

import re
from collections.abc import Sequence
from itertools import pairwise

from worlds.readers.lines import Line
from worlds.readers.symbols import Legend, build_grid, parse_symbols
from worlds.world import World

LEGEND = Legend(free_symbols=".0_SGE", blocked_symbols="#@1XTW*")

_DELETE_SEPARATORS = str.maketrans("", "", " \t\xa0,;")
_SEPARATED_ROW = re.compile(r"\s*+[^\s,;](?:(?:\s*+[,;]\s*+|[ \t])[^\s,;])*+[,;]?")
# 0 or 1 with optional quotes, decimals and exponent, as in "1.000e+00".
_FORMATTED_NUMBER = r'"?[01](?:\.0++)?(?:[eE][+-]?0++)?"?'
_NUMERIC_ROW = re.compile(rf"\s*+{_FORMATTED_NUMBER}(?:[\s,;]++{_FORMATTED_NUMBER})++")
# All of a _FORMATTED_NUMBER except its first digit.
_NUMBER_FORMATTING = re.compile(r'(?<=[01])(?:\.0++)?(?:[eE][+-]?0++)?"?|"')


def parse_plain(lines: Sequence[Line]) -> World:
    rows = _remove_number_formatting(lines)
    for previous_row, row in pairwise(rows):
        if row.number > previous_row.number + 1:
            raise row.build_error("a blank line precedes this row. Use `.` for free cells.")
    path = rows[0].path
    notes = []
    used_symbols = {symbol for symbol in " .0_1" if any(symbol in row.text for row in rows)}
    if " " in used_symbols and used_symbols.isdisjoint(".0_"):
        rows = [row._replace(text=row.text.replace(" ", ".")) for row in rows]
        notes.append(f"{path.name}: spaces are read as free cells.")
    elif all(_SEPARATED_ROW.fullmatch(row.text) for row in rows):
        rows = [row._replace(text=row.text.translate(_DELETE_SEPARATORS)) for row in rows]
    if "0" in used_symbols or "1" in used_symbols:
        notes.append(f"{path.name}: 0 is read as a free cell and 1 as a blocked cell.")
    symbols = parse_symbols(rows, LEGEND, len(rows[0].text))
    return World(build_grid(symbols, LEGEND), source_paths=(path,), notes=tuple(notes))


def _remove_number_formatting(lines: Sequence[Line]) -> Sequence[Line]:
    """Remove what NumPy and spreadsheets add to a 0/1 table: decimals, quotes and empty rows."""
    rows = [line for line in lines if line.text.strip(",; \t")] or lines
    first_text = rows[0].text
    if _NUMERIC_ROW.fullmatch(first_text) and re.search('[."eE]', first_text):
        return [row._replace(text=_NUMBER_FORMATTING.sub("", row.text)) for row in rows]
    return rows
