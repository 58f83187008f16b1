"""Worlds as (rows, columns) NumPy arrays, with 0 for a free cell and 1 for a blocked cell."""

import hashlib
import io
from pathlib import Path
from tempfile import NamedTemporaryFile
from tokenize import TokenError

import numpy as np

from worlds.cache import create_cache_directory
from worlds.errors import UserError
from worlds.grid import Grid, validate_grid_size
from worlds.world import World


def read_npy(path: Path) -> World:
    try:
        array = np.lib.format.open_memmap(path, "r")
    except ValueError, OverflowError, SyntaxError, TokenError:
        raise UserError(f"{path}: this is not a complete .npy file of numbers.") from None
    is_blocked = _build_blocked_mask(array, str(path))
    note = "In the array, 0 or False is read as a free cell, and 1 or True as a blocked cell."
    return World(Grid.from_mask(~is_blocked), source_paths=(path,), notes=(note,))


def cache_array(array: np.ndarray) -> Path:
    """Save `array` to a content-addressed cache file, so that a scenario can refer to its path."""
    is_blocked = _build_blocked_mask(array, "The array")
    content = io.BytesIO()
    np.save(content, np.ascontiguousarray(is_blocked))
    digest = hashlib.sha256(content.getbuffer()).hexdigest()[:12]
    height, width = is_blocked.shape
    directory = create_cache_directory("arrays")
    path = directory / f"array-{width}x{height}-{digest}.npy"
    # Replace atomically, because another run may be reading `path`.
    with NamedTemporaryFile(dir=directory, delete=False) as temporary_file:
        temporary_file.write(content.getbuffer())
    return Path(temporary_file.name).replace(path)


def _build_blocked_mask(array: np.ndarray, source: str) -> np.ndarray:
    """Validate `array` and return `array == 1`. `source` is the prefix of error messages."""
    if array.ndim != 2 or array.dtype.kind not in "biuf":
        raise UserError(
            f"{source}: a world must be a 2-D numeric array, "
            f"but this has shape {array.shape} and dtype {array.dtype}."
        )
    height, width = array.shape
    validate_grid_size(width, height, source)
    is_blocked = np.asarray(array == 1)
    is_invalid = ~is_blocked & (array != 0)
    if is_invalid.any():
        y, x = np.unravel_index(is_invalid.argmax(), is_invalid.shape)
        raise UserError(
            f"{source}: cell {x},{y} holds {array[y, x]}. "
            "Use 0 for a free cell and 1 for a blocked cell, as in `array > 50`."
        )
    return is_blocked
