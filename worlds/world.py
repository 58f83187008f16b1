"""The result of a map generator or a file reader."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from worlds.frame import Frame
from worlds.grid import Grid
from worlds.order_book import OrderBook


@dataclass(frozen=True, eq=False)
class World:
    """A grid, with the scale, start cells and orders that its source defines, if any."""

    grid: Grid
    frame: Frame | None = None  # set for a metric world
    free_pixels: np.ndarray | None = None  # 2-D bool; free space at the source image's resolution
    starts: np.ndarray | None = None  # (robot_count,) int32 cells
    orders: OrderBook | None = None
    source_paths: tuple[Path, ...] = ()  # every file that was read
    notes: tuple[str, ...] = ()  # how the source was interpreted; printed with the results
