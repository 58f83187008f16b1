"""ROS maps, downsampled from pixels to grid cells, with an optional keep-out mask."""

import math
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from worlds.errors import UserError
from worlds.grid import Grid, validate_grid_size
from worlds.readers.occupancy import UNKNOWN_INTENSITY, OccupancyGrid, read_occupancy_grid
from worlds.world import World

DEFAULT_CELL_SIZE = 0.5  # metres

_TOLERANCE_PIXELS = 1e-6  # a smaller overlap of a cell and a pixel is rounding error

type PixelIndices = tuple[int | np.ndarray, np.ndarray]  # rows and columns


def read_ros(
    path: Path, cell_size: float | None, robot_size: float | None, keep_out_path: Path | None
) -> World:
    """Read a map_server YAML file. Sizes are in metres; `cell_size` defaults to `robot_size`."""
    occupancy = read_occupancy_grid(path)
    resolution = occupancy.frame.cell_size
    free_pixels = occupancy.is_free
    notes = [*occupancy.notes, *_format_unknown_space_notes(occupancy)]
    source_paths: tuple[Path, ...] = occupancy.source_paths
    if keep_out_path is not None:
        mask = read_occupancy_grid(keep_out_path)
        free_pixels = free_pixels & ~_find_keep_out_pixels(occupancy, mask)
        area = np.count_nonzero(occupancy.is_free & ~free_pixels) * resolution**2
        notes += [*mask.notes, f"{keep_out_path.name} blocks {area:,.1f} m² of free space."]
        source_paths += mask.source_paths

    if cell_size:
        size_source = ""
    elif robot_size:
        cell_size, size_source = robot_size, ", the robot's size"
    else:
        cell_size, size_source = DEFAULT_CELL_SIZE, ", the default"
    pixels_per_cell = cell_size / resolution
    height, width = (_count_cells(length, pixels_per_cell) for length in free_pixels.shape)
    validate_grid_size(width, height, f"{path} in cells of {cell_size:g} m")
    is_free = _downsample_image(free_pixels, pixels_per_cell)
    if not is_free.any():
        cause = _describe_blocked_map(free_pixels, resolution, cell_size, robot_size)
        raise UserError(f"{path}: {cause}")
    notes.append(
        f"Cells are {cell_size:g} m{size_source}. "
        f"A cell is free only if all of its {resolution:g} m pixels are free."
    )
    padded_shape = round(height * pixels_per_cell), round(width * pixels_per_cell)
    return World(
        Grid.from_mask(is_free),
        occupancy.frame._replace(cell_size=cell_size, row_count=height),
        free_pixels=_pad_image(free_pixels, *padded_shape),
        source_paths=source_paths,
        notes=tuple(notes),
    )


def _count_cells(pixel_count: int, pixels_per_cell: float) -> int:
    """Return the number of cells that cover `pixel_count` pixels along one axis."""
    return max(math.ceil((pixel_count - _TOLERANCE_PIXELS) / pixels_per_cell), 1)


def _downsample_image(free_pixels: np.ndarray, pixels_per_cell: float) -> np.ndarray:
    """Return the mask of cells that overlap only free pixels. Cells align with the bottom left."""
    bottom_up = _downsample_rows(free_pixels[::-1], pixels_per_cell)
    return _downsample_rows(bottom_up.T, pixels_per_cell).T[::-1]


def _downsample_rows(free_pixels: np.ndarray, pixels_per_cell: float) -> np.ndarray:
    """Reduce axis 0 with logical AND, over the pixel rows that each row of cells overlaps."""
    row_count = len(free_pixels)
    boundaries = np.arange(_count_cells(row_count, pixels_per_cell) + 1) * pixels_per_cell
    first_rows = np.floor(boundaries + _TOLERANCE_PIXELS).clip(max=row_count).astype(int)
    last_rows = np.ceil(boundaries[1:] - _TOLERANCE_PIXELS - 1).clip(0, row_count).astype(int)
    padded = np.pad(free_pixels, ((0, 1), (0, 0)))  # space outside the image is unknown, not free
    # `last_rows` includes a pixel row that crosses a cell boundary in both of its cells.
    return np.logical_and.reduceat(padded, first_rows)[:-1] & padded[last_rows]


def _pad_image(free_pixels: np.ndarray, row_count: int, column_count: int) -> np.ndarray:
    """Add blocked pixels at the top and right, where the grid extends past the image."""
    height, width = free_pixels.shape
    return np.pad(free_pixels, ((row_count - height, 0), (0, column_count - width)))


def _find_keep_out_pixels(occupancy: OccupancyGrid, mask: OccupancyGrid) -> np.ndarray:
    """Return a bool array of the pixels of `occupancy` that the occupied pixels of `mask` cover.

    Pixel centres are projected in both directions: map to mask fills the interior of a coarser
    mask, and mask to map preserves the thin lines of a finer one.
    """
    is_keep_out = np.zeros_like(occupancy.is_free)
    for map_pixels, mask_pixels in _project_pixel_centres(occupancy, occupancy.is_free, mask):
        is_keep_out[map_pixels] = mask.is_occupied[mask_pixels]
    for _, map_pixels in _project_pixel_centres(mask, mask.is_occupied, occupancy):
        is_keep_out[map_pixels] = True
    return is_keep_out


def _project_pixel_centres(
    source: OccupancyGrid, is_selected: np.ndarray, target: OccupancyGrid
) -> Iterator[tuple[PixelIndices, PixelIndices]]:
    """Yield, row by row, selected `source` pixels and the `target` pixels at their centres."""
    height, width = target.is_free.shape
    for row, row_mask in enumerate(is_selected):
        columns = np.flatnonzero(row_mask)
        centres = source.frame.convert_to_metres(columns + 0.5, row + 0.5)  # type: ignore[arg-type]
        x, y = np.floor(target.frame.convert_to_grid(*centres)).astype(int)
        is_inside = (x >= 0) & (x < width) & (y >= 0) & (y < height)
        yield (row, columns[is_inside]), (y[is_inside], x[is_inside])


def _format_unknown_space_notes(occupancy: OccupancyGrid) -> list[str]:
    if not occupancy.free_grey_pixel_count:
        return []
    return [
        f"{occupancy.source_paths[0].name}: `free_thresh` classifies grey {UNKNOWN_INTENSITY}, "
        f"which usually means unknown space, as free (pixels: "
        f"{occupancy.free_grey_pixel_count:,}). Set it to 0.196 to block them."
    ]


def _describe_blocked_map(
    free_pixels: np.ndarray, resolution: float, cell_size: float, robot_size: float | None
) -> str:
    """Return the cause and remedy for a grid that has no free cell."""
    if not free_pixels.any():
        return "no pixel is free. Check `negate`, `free_thresh`, `mode` and any keep-out mask."
    usable_size = _find_usable_cell_size(free_pixels, resolution, cell_size)
    condition = ""
    if robot_size and robot_size > usable_size:
        condition = ", for a robot no larger than that"
    return (
        f"no cell of {cell_size:g} m is entirely free. "
        f"A cell size of {usable_size:g} m would work{condition}."
    )


def _find_usable_cell_size(free_pixels: np.ndarray, resolution: float, max_size: float) -> float:
    """Decrease `max_size` by 10% at a time until two adjacent cells are free."""
    cell_size = min(max_size, max(free_pixels.shape) * resolution)
    while cell_size > resolution:
        cell_size = max(float(f"{cell_size * 0.9:.2g}"), resolution)  # two significant digits
        is_free = _downsample_image(free_pixels, cell_size / resolution)
        if (is_free[1:] & is_free[:-1]).any() or (is_free[:, 1:] & is_free[:, :-1]).any():
            return cell_size
    return resolution / 2  # one free pixel then gives four free cells
