"""Renders a replay as an animated GIF, for `zorbi render`."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image, ImageColor, ImageDraw

from worlds.errors import UserError
from worlds.grid import MOVE_DELTAS
from zorbi.simulation.map_state import EDGE_KIND_SOLID
from zorbi.simulation.replay import Replay
from zorbi.viewer import palette

MAX_TOTAL_PIXELS = 2**30  # of one byte each; Pillow keeps all frames in memory until it writes
CAPTION_HEIGHT_PIXELS = 24
MIN_WIDTH_PIXELS = 260  # enough for the caption
MIN_PIXELS_PER_CELL_FOR_LANDMARKS = 4

# Each flag has its own diagonal stripe, so that overlapping zones all stay visible.
_STRIPE_WIDTH_PIXELS = 3
_STRIPED_FLAGS = {
    "slippery": palette.SLIPPERY_FLAG,
    "slow": palette.SLOW_FLAG,
    "closed": palette.CLOSED_FLAG,
}

# A pixel is an index into the GIF palette: the region colours, then the feature colours.
_GIF_PALETTE = [
    channel
    for colour in (*palette.REGION_COLOURS, *palette.FEATURE_COLOURS.values())
    for channel in ImageColor.getrgb(colour)
]
_PALETTE_INDICES = {
    feature: index
    for index, feature in enumerate(palette.FEATURE_COLOURS, start=len(palette.REGION_COLOURS))
}


def write_gif(
    replay: Replay,
    ticks: range,
    output_path: Path,
    max_size_pixels: int,
    frames_per_second: int,
    report_progress: Callable[[int, int], object],
) -> None:
    """Write one frame per tick in `ticks`. `report_progress` takes completed and total counts."""
    renderer = _FrameRenderer(replay, max_size_pixels)
    total_pixels = len(ticks) * math.prod(renderer.image_size)
    if total_pixels > MAX_TOTAL_PIXELS:
        raise UserError(
            f"{len(ticks):,} frames at --size {max_size_pixels} require "
            f"{total_pixels / 2**30:,.1f} GiB of memory; the limit is 1 GiB. "
            "Increase --every, or decrease --size."
        )

    frames: list[Image.Image] = []
    for tick in ticks:
        report_progress(len(frames), len(ticks))
        replay.seek(tick)
        frames.append(renderer.render_frame())

    output_path.parent.mkdir(parents=True, exist_ok=True)
    frames[0].save(
        output_path,
        "GIF",
        save_all=True,
        append_images=frames[1:],
        duration=1_000 / frames_per_second,
        loop=0,
    )


class _FrameRenderer:
    """Draws a replay at its current tick. The background is cached until the events change."""

    def __init__(self, replay: Replay, max_size_pixels: int) -> None:
        self._replay = replay
        height, width = replay.world.grid.free.shape
        max_scale = max_size_pixels / max(width, height)
        self._pixels_per_cell = math.floor(max_scale) if max_scale >= 1 else max_scale
        self._cell_rows = self._map_pixels_to_cells(height)
        self._cell_columns = self._map_pixels_to_cells(width)
        self.image_size = (
            max(len(self._cell_columns), MIN_WIDTH_PIXELS),
            len(self._cell_rows) + CAPTION_HEIGHT_PIXELS,
        )
        self._cell_colours = palette.assign_region_colours(replay)[replay.regions]
        self._background_events = replay.events
        self._background = self._render_background()

    def render_frame(self) -> Image.Image:
        replay = self._replay
        if replay.events != self._background_events:
            self._background_events = replay.events
            self._background = self._render_background()

        pixels = self._background.copy()
        parcels = replay.parcels
        self._draw_markers(pixels, replay.positions, "robot", 0.74, is_round=True)
        self._draw_markers(pixels, np.column_stack([parcels["x"], parcels["y"]]), "parcel", 0.45)

        image = Image.fromarray(pixels)
        image.putpalette(_GIF_PALETTE)
        caption = f"{replay.clock.format_timestamp(replay.tick)}    {replay.goals_reached:,} goals"
        caption_origin = (6, len(self._cell_rows) + 4)
        ImageDraw.Draw(image).text(caption_origin, caption, _PALETTE_INDICES["robot"], font_size=14)
        return image

    def _map_pixels_to_cells(self, cell_count: int) -> np.ndarray:
        """Return the cell index of each pixel along one axis (nearest-neighbour resampling)."""
        pixel_indices = np.arange(math.ceil(cell_count * self._pixels_per_cell))
        return (pixel_indices / self._pixels_per_cell).astype(int).clip(0, cell_count - 1)

    def _render_background(self) -> np.ndarray:
        """Return the pixels of the regions, zones, blocked cells, landmarks and walls."""
        cell_flags, edges = palette.compute_cell_flags_and_edges(self._replay)
        pixel_cells = np.ix_(self._cell_rows, self._cell_columns)
        pixel_flags = cell_flags[pixel_cells]
        pixels = self._cell_colours[pixel_cells]

        diagonals = np.add.outer(np.arange(pixels.shape[0]), np.arange(pixels.shape[1]))
        stripes = diagonals // _STRIPE_WIDTH_PIXELS % len(_STRIPED_FLAGS)
        for stripe, (feature, flag) in enumerate(_STRIPED_FLAGS.items()):
            pixels[((pixel_flags & flag) > 0) & (stripes == stripe)] = _PALETTE_INDICES[feature]
        pixels[(pixel_flags & palette.BLOCKED_FLAG) > 0] = _PALETTE_INDICES["blocked"]
        if self._pixels_per_cell >= MIN_PIXELS_PER_CELL_FOR_LANDMARKS:
            self._draw_markers(pixels, self._replay.landmarks, "landmark", 0.35)

        image = Image.new("L", self.image_size, _PALETTE_INDICES["blocked"])
        image.paste(Image.fromarray(pixels))
        self._draw_walls(image, edges)
        return np.array(image)

    def _draw_walls(self, image: Image.Image, edges: np.ndarray) -> None:
        """Draw each of `edges` on the cell boundary that its move crosses."""
        context = ImageDraw.Draw(image)
        scale = self._pixels_per_cell
        solid_width_pixels = max(int(scale / 5), 2)
        for x, y, move, edge_kind in edges.tolist():
            dx, dy = MOVE_DELTAS[move]
            endpoints = [
                ((x + (1 + dx + dy * sign) / 2) * scale, (y + (1 + dy + dx * sign) / 2) * scale)
                for sign in (-1, 1)
            ]
            width_pixels = solid_width_pixels if edge_kind == EDGE_KIND_SOLID else 1
            context.line(endpoints, _PALETTE_INDICES["wall"], width_pixels)

    def _draw_markers(
        self,
        pixels: np.ndarray,
        points: np.ndarray,
        feature: str,
        cell_fraction: float,
        is_round: bool = False,
    ) -> None:
        """Draw a square or disc, `cell_fraction` of a cell wide, on each x, y row of `points`."""
        size_pixels = max(math.ceil(self._pixels_per_cell * cell_fraction), 1)
        radius = size_pixels / 2
        left, top = ((points + 0.5) * self._pixels_per_cell - radius).clip(0).astype(int).T
        dy, dx = np.indices((size_pixels, size_pixels)).reshape(2, -1)
        if is_round:
            is_inside = np.hypot(dy + 0.5 - radius, dx + 0.5 - radius) <= radius
            dy, dx = dy[is_inside], dx[is_inside]
        pixels[top[:, None] + dy, left[:, None] + dx] = _PALETTE_INDICES[feature]
