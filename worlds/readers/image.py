"""Decoding PGM, PNG and BMP map images to grayscale."""

import warnings
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image, UnidentifiedImageError

from worlds.errors import UserError
from worlds.readers.text import guard_file_read

MAX_PIXELS = 2**26
MAX_SIDE_PIXELS = 2**15


class GrayscaleImage(NamedTuple):
    """Integer intensities, so that rounding cannot move a pixel that is exactly at a threshold."""

    intensity: np.ndarray  # (rows, columns) unsigned; 0 is black
    max_intensity: int  # the intensity of white
    is_opaque: np.ndarray | np.bool_  # (rows, columns) bool, or one value for all pixels


def read_grayscale_image(path: Path) -> GrayscaleImage:
    with guard_file_read(path):
        return _decode_image(path)


def _decode_image(path: Path) -> GrayscaleImage:
    size_message = (
        f"{path}: the image exceeds the limit of {MAX_PIXELS:,} pixels in total, "
        f"or {MAX_SIDE_PIXELS:,} in width or height."
    )
    try:
        with (
            warnings.catch_warnings(action="ignore", category=Image.DecompressionBombWarning),
            Image.open(path, formats=("PPM", "PNG", "BMP")) as image,
        ):
            if image.width * image.height > MAX_PIXELS or max(image.size) > MAX_SIDE_PIXELS:
                raise UserError(size_message)
            return _convert_to_grayscale(image)
    except Image.DecompressionBombError as error:
        raise UserError(size_message) from error
    except UnidentifiedImageError as error:
        raise UserError(f"{path}: this is not a PGM, PNG or BMP image.") from error
    except (OSError, ValueError, SyntaxError) as error:  # Pillow raises all three for corrupt data
        raise UserError(f"{path}: the image cannot be read: {error}.") from error


def _convert_to_grayscale(image: Image.Image) -> GrayscaleImage:
    if image.mode.startswith("I"):  # 16-bit grayscale, which `Image.convert` would clip
        intensity = np.asarray(image).astype(np.uint16)
        is_opaque = intensity != image.info.get("transparency", -1)
        return GrayscaleImage(intensity, 2**16 - 1, is_opaque)
    if image.mode == "L" and "transparency" not in image.info:
        return GrayscaleImage(np.asarray(image), 255, np.True_)
    red, green, blue, alpha = map(np.asarray, image.convert("RGBA").split())
    return GrayscaleImage(red.astype(np.uint16) + green + blue, 3 * 255, alpha == 255)
