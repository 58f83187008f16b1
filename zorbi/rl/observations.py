"""Egocentric observation windows, their Gymnasium spaces, and RGB rendering of the map."""

import numpy as np
from gymnasium import spaces
from numpy.lib.stride_tricks import as_strided

from worlds.errors import UserError
from worlds.grid import Grid

CHANNEL_COUNT = 3
BLOCKED_CHANNEL, ROBOT_CHANNEL, WALL_CHANNEL = range(CHANNEL_COUNT)
MAX_RADIUS = 255  # cells
IMAGE_SIZE_PIXELS = 512  # a smaller map is scaled up by an integer factor, to at most this

_CHANNEL_MAXIMA = np.array([1, 1, 0b1111], np.uint8)  # WALL_CHANNEL has one bit per move
_FREE_COLOUR = 246, 246, 242
_WALL_COLOUR = 60, 64, 72
_GOAL_COLOUR = 240, 170, 40
_ROBOT_COLOUR = 30, 110, 200
_CELL_COLOURS = np.array([_FREE_COLOUR, _WALL_COLOUR], np.uint8)  # indexed by BLOCKED_CHANNEL

type Observation = dict[str, np.ndarray]


class ObservationBuilder:
    """The map as a (height, width, 3) uint8 image, padded by `radius` blocked cells all round."""

    def __init__(self, grid: Grid, radius: int) -> None:
        if not (isinstance(radius, int | np.integer) and 0 <= radius <= MAX_RADIUS):
            raise UserError(
                f"`radius` cannot be {radius!r}: it must be a cell count from 0 to {MAX_RADIUS}."
            )
        self.window_size = 2 * int(radius) + 1
        self._radius = radius
        self._padded_width = grid.width + 2 * radius
        padded = np.zeros((grid.height + 2 * radius, self._padded_width, CHANNEL_COUNT), np.uint8)
        padded[..., BLOCKED_CHANNEL] = 1
        # `map_channels`, `_robot_channel` and `_windows` are all views of `padded`.
        self.map_channels = padded[radius : radius + grid.height, radius : radius + grid.width]
        self._robot_channel = padded.reshape(-1, CHANNEL_COUNT)[:, ROBOT_CHANNEL]
        self._marked_indices = np.zeros(0, np.intp)  # into `_robot_channel`
        # `_windows[y, x]` is the window centred on x,y. Each window row is one opaque item, so
        # that NumPy copies it in one operation.
        row_dtype = np.dtype((np.void, CHANNEL_COUNT * self.window_size))
        shape = grid.height, grid.width, self.window_size
        strides = padded.strides[0], CHANNEL_COUNT, padded.strides[0]
        self._windows = as_strided(np.ndarray(1, row_dtype, padded.data), shape, strides)

    def set_conditions(self, grid: Grid, is_closed: np.ndarray) -> None:
        """Update the blocked and wall channels. `is_closed` is (cells,) bool."""
        shape = grid.free.shape
        self.map_channels[..., BLOCKED_CHANNEL] = ~grid.free | is_closed.reshape(shape)
        # Show only the barriers between two free cells.
        barrier_free_exits = Grid.from_mask(grid.free).exits.reshape(shape)
        self.map_channels[..., WALL_CHANNEL] = barrier_free_exits & grid.barriers

    def mark_robots(self, positions: np.ndarray) -> None:
        """Set the robot channel at the (robots, 2) x,y `positions`, and clear it elsewhere."""
        x, y = positions.T.astype(np.intp)
        self._robot_channel[self._marked_indices] = 0
        self._marked_indices = (y + self._radius) * self._padded_width + x + self._radius
        self._robot_channel[self._marked_indices] = 1

    def extract_windows(self, positions: np.ndarray) -> np.ndarray:
        """Return a new (robots, window_size, window_size, 3) uint8 array."""
        window_rows = self._windows[positions[:, 1], positions[:, 0]]
        shape = len(positions), self.window_size, self.window_size, CHANNEL_COUNT
        return window_rows.view(np.uint8).reshape(shape)

    def build_state_space(self) -> spaces.Box:
        return _build_channel_space(self.map_channels.shape)

    def build_observation_space(self) -> spaces.Dict:
        """Return the observation space of one robot."""
        height, width, _ = self.map_channels.shape
        max_point = np.array([width - 1, height - 1]).clip(min=1)
        return spaces.Dict(
            observation=_build_channel_space((self.window_size, self.window_size, CHANNEL_COUNT)),
            achieved_goal=spaces.Box(0, max_point, dtype=np.int32),
            desired_goal=spaces.Box(0, max_point, dtype=np.int32),
        )

    def render_image(self, positions: np.ndarray, goals: np.ndarray) -> np.ndarray:
        """Return a (rows, columns, 3) uint8 RGB image, with robots in blue and goals in amber."""
        cell_colours = _CELL_COLOURS[self.map_channels[..., BLOCKED_CHANNEL]]
        cell_colours[goals[:, 1], goals[:, 0]] = _GOAL_COLOUR
        cell_colours[positions[:, 1], positions[:, 0]] = _ROBOT_COLOUR
        pixels_per_cell = max(IMAGE_SIZE_PIXELS // max(cell_colours.shape[:2]), 1)
        image = cell_colours.repeat(pixels_per_cell, axis=0).repeat(pixels_per_cell, axis=1)
        if pixels_per_cell > 2:
            self._render_walls(image, pixels_per_cell)
        return image

    def _render_walls(self, image: np.ndarray, pixels_per_cell: int) -> None:
        """Paint a one-pixel line in `image` on each cell edge that has a barrier."""
        first = slice(0, None, pixels_per_cell)
        last = slice(pixels_per_cell - 1, None, pixels_per_cell)
        # For north, south, east and west: the pixels of that edge, and the axis along the edge.
        edges = (image[first], 1), (image[last], 1), (image[:, last], 0), (image[:, first], 0)
        for move, (edge_pixels, axis) in enumerate(edges):
            has_barrier = (self.map_channels[..., WALL_CHANNEL] >> move & 1) == 1
            edge_pixels[has_barrier.repeat(pixels_per_cell, axis)] = _WALL_COLOUR


def _build_channel_space(shape: tuple[int, ...]) -> spaces.Box:
    return spaces.Box(0, np.broadcast_to(_CHANNEL_MAXIMA, shape).copy(), dtype=np.uint8)
