"""A ROS map_server YAML file and its image, thresholded into an occupancy grid of pixels."""

import math
import re
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from worlds.frame import Frame
from worlds.readers.image import read_grayscale_image
from worlds.readers.metadata import read_yaml
from worlds.readers.paths import resolve_referenced_file

UNKNOWN_INTENSITY = 205  # the 8-bit grey level with which ROS saves unknown space

Coordinate = Annotated[float, Field(ge=-1e9, le=1e9)]


class OccupancyGrid(NamedTuple):
    """A map at the image's resolution. A pixel that is neither free nor occupied is unknown."""

    is_free: np.ndarray  # (rows, columns) bool, top row first
    is_occupied: np.ndarray  # (rows, columns) bool
    frame: Frame  # with one cell per pixel
    source_paths: tuple[Path, Path]  # the YAML file and the image
    notes: tuple[str, ...]
    free_grey_pixel_count: int  # pixels of UNKNOWN_INTENSITY that `free_thresh` classifies as free


class _MapMetadata(BaseModel):
    """The keys of a map_server YAML file."""

    model_config = ConfigDict(extra="allow", allow_inf_nan=False)

    image: str
    resolution: float = Field(ge=1e-4, le=1e3)  # metres per pixel
    origin: tuple[Coordinate, Coordinate, Coordinate | None]  # x, y and yaw, which is None for NaN
    negate: bool
    occupied_thresh: float = Field(ge=0, le=1)
    free_thresh: float = Field(ge=0, le=1)
    mode: Literal["trinary", "scale", "raw"] = "trinary"

    @field_validator("mode", mode="before")
    @classmethod
    def _normalize_mode(cls, mode: object) -> object:
        return mode.strip().lower() if isinstance(mode, str) else mode

    @field_validator("origin", mode="before")
    @classmethod
    def _replace_nan_yaw(cls, origin: object) -> object:
        if not isinstance(origin, list) or len(origin) != 3:
            raise ValueError("should be three numbers, [x, y, yaw]")
        x, y, yaw = origin
        if re.fullmatch(r"(?i)[+-]?\.?nan(\(ind\))?", str(yaw)):
            yaw = None
        return x, y, yaw

    @model_validator(mode="after")
    def _validate_thresholds(self) -> Self:
        if self.free_thresh > self.occupied_thresh:
            raise ValueError(
                f"`free_thresh` ({self.free_thresh:g}) exceeds "
                f"`occupied_thresh` ({self.occupied_thresh:g})"
            )
        return self


def read_occupancy_grid(path: Path) -> OccupancyGrid:
    """Read the YAML file at `path` and the image that it names."""
    metadata = read_yaml(path, _MapMetadata)
    image_path = resolve_referenced_file(metadata.image, path, "`image`")
    intensity, max_intensity, is_opaque = read_grayscale_image(image_path)
    probabilities = _compute_occupancy_probabilities(metadata, max_intensity)
    is_occupied = (probabilities >= metadata.occupied_thresh)[intensity] & is_opaque
    is_free = (probabilities <= metadata.free_thresh)[intensity] & is_opaque & ~is_occupied

    free_grey_pixel_count = 0
    if metadata.mode != "raw":
        grey = 255 - UNKNOWN_INTENSITY if metadata.negate else UNKNOWN_INTENSITY
        is_grey = intensity == grey * max_intensity // 255
        free_grey_pixel_count = int(np.count_nonzero(is_free & is_grey))

    x, y, yaw = metadata.origin
    return OccupancyGrid(
        is_free,
        is_occupied,
        Frame(metadata.resolution, len(intensity), x, y, yaw or 0.0),
        source_paths=(path, image_path),
        notes=tuple(f"{path.name}: {note}" for note in _format_notes(metadata)),
        free_grey_pixel_count=free_grey_pixel_count,
    )


def _compute_occupancy_probabilities(metadata: _MapMetadata, max_intensity: int) -> np.ndarray:
    """Return a lookup table from intensity to occupancy probability, with NaN for unknown."""
    intensity = np.arange(max_intensity + 1)
    if metadata.mode == "raw":
        percent = np.rint(intensity * 255 / max_intensity)
        return np.where(percent <= 100, percent / 100, np.nan)
    if metadata.negate:
        return intensity / max_intensity
    return (max_intensity - intensity) / max_intensity


def _format_notes(metadata: _MapMetadata) -> list[str]:
    notes = []
    _, _, yaw = metadata.origin
    if yaw is None:
        notes.append("the origin's yaw is NaN, and is treated as 0.")
    elif yaw:
        notes.append(f"the map is rotated {math.degrees(yaw):.4g}° anticlockwise about its origin.")
    if metadata.negate and metadata.mode == "raw":
        notes.append("`negate` has no effect in raw mode.")
    if metadata.model_extra:
        notes.append(f"these keys are not used: {', '.join(metadata.model_extra)}.")
    return notes
