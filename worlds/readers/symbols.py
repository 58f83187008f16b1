"""Text maps with one character per cell, shared by the MovingAI, kiva and plain grid parsers."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from worlds.grid import Grid, validate_grid_size
from worlds.readers.lines import Line


class Legend(NamedTuple):
    """The characters that a map format allows. Letters are case-insensitive."""

    free_symbols: str
    blocked_symbols: str


def parse_symbols(rows: Sequence[Line], legend: Legend, width: int) -> np.ndarray:
    """Return (rows, width) uint8 upper-case ASCII codes. Reject characters not in `legend`."""
    validate_grid_size(width, len(rows), str(rows[0].path))
    valid_symbols = legend.free_symbols + legend.blocked_symbols
    delete_valid_symbols = str.maketrans("", "", valid_symbols.upper() + valid_symbols.lower())
    for row in rows:
        if invalid_symbols := row.text.translate(delete_valid_symbols):
            symbol = invalid_symbols[0]
            raise row.build_error(
                f"character {row.text.index(symbol) + 1} is {symbol!r}, which is neither "
                f"free ({' '.join(legend.free_symbols)}) "
                f"nor blocked ({' '.join(legend.blocked_symbols)})."
            )
        if len(row.text) != width:
            raise row.build_error(
                f"this row has {len(row.text):,} cells, but the map is {width:,} wide."
            )
    codes = "".join(row.text for row in rows).encode().upper()
    return np.frombuffer(codes, np.uint8).reshape(len(rows), width)


def build_symbol_mask(symbols: np.ndarray, characters: str) -> np.ndarray:
    """Return a bool array that is true where `symbols` has any of `characters`."""
    is_selected_code = np.zeros(256, bool)
    is_selected_code[list(characters.upper().encode())] = True
    return is_selected_code[symbols]


def build_grid(symbols: np.ndarray, legend: Legend) -> Grid:
    return Grid.from_mask(build_symbol_mask(symbols, legend.free_symbols))


def validate_declared_shape(header: Line, rows: Sequence[Line], width: int, height: int) -> None:
    """Check the size that `header` declares against the cell limit and the number of `rows`."""
    validate_grid_size(width, height, f"{header.path}, line {header.number}")
    if len(rows) != height:
        is_transposed = len(rows) == width and len(rows[0].text) == height
        hint = " Height and width seem to be swapped." if is_transposed else ""
        raise header.build_error(
            f"the height is {height:,}, but the map has {len(rows):,} rows.{hint}"
        )
