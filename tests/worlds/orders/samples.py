"""Worlds and CSV text that the tests of the orders reader share."""

import numpy as np

from worlds.frame import Frame
from worlds.grid import Grid
from worlds.world import World

FREE_MASK = np.ones((4, 10), bool)
FREE_MASK[1, 1] = False
CELL_WORLD = World(Grid.from_mask(FREE_MASK))
METRIC_WORLD = World(Grid.from_mask(FREE_MASK), Frame(0.5, 4, -1.0, 0.0))
HEADER = "order,release,pickup_x,pickup_y,dropoff_x,dropoff_y\n"


def format_orders_csv(*releases):
    """Return an orders file with one row per release, each with valid stops."""
    rows = [f'o{row},"{release}",0,0,2,0\n' for row, release in enumerate(releases)]
    return HEADER + "".join(rows)
