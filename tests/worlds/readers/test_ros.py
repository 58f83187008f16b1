import math
from fractions import Fraction

import numpy as np
import pytest
from PIL import Image

from worlds.errors import UserError
from worlds.load import load_world

DEFAULT_METADATA = {
    "resolution": 0.5,
    "origin": "[0, 0, 0]",
    "negate": 0,
    "occupied_thresh": 0.65,
    "free_thresh": 0.196,
}


@pytest.fixture
def write_ros_map(tmp_path):
    """Write an image and its YAML file, and return the YAML path. A key set to None is omitted."""

    def write_ros_map(pixels, image_name="map.pgm", dtype=np.uint8, **metadata):
        Image.fromarray(np.array(pixels, dtype)).save(tmp_path / image_name)
        metadata = {"image": image_name} | DEFAULT_METADATA | metadata
        lines = [f"{key}: {value}\n" for key, value in metadata.items() if value is not None]
        path = (tmp_path / image_name).with_suffix(".yaml")
        path.write_text("".join(lines))
        return path

    return write_ros_map


def load_ros_map(path, **options):
    return load_world(str(path), **options)


def build_free_pixels(row_count, column_count):
    return np.full((row_count, column_count), 254)


@pytest.mark.parametrize(
    ("metadata", "expected"),
    [
        ({}, [0, 0, 0, 0, 0, 1]),
        ({"free_thresh": 0.2}, [0, 0, 0, 1, 1, 1]),
        ({"mode": "Scale"}, [0, 0, 0, 0, 0, 1]),
        ({"mode": "raw"}, [1, 1, 0, 0, 0, 0]),
        ({"negate": 1}, [1, 1, 1, 0, 0, 0]),
        ({"negate": "True", "resolution": '"5e-1"'}, [1, 1, 1, 0, 0, 0]),
    ],
)
def test_pixels_are_classified_by_mode_and_thresholds(write_ros_map, metadata, expected):
    path = write_ros_map([[0, 19, 20, 204, 205, 254]], **metadata)
    assert load_ros_map(path).grid.free.tolist() == [expected]


def test_colours_are_averaged_and_any_transparency_is_unknown(write_ros_map):
    pixels = [[(255, 255, 150, 255), (255, 255, 0, 255), (255, 255, 255, 254)]]
    assert load_ros_map(write_ros_map(pixels, "map.png")).grid.free.tolist() == [[1, 0, 0]]


@pytest.mark.parametrize("name", ["map.png", "map.pgm"])
def test_sixteen_bit_intensity_is_scaled_not_clipped(write_ros_map, name):
    path = write_ros_map([[300, 65000]], name, np.uint16)
    assert load_ros_map(path).grid.free.tolist() == [[0, 1]]


def test_unknown_grey_classified_as_free_is_reported(write_ros_map):
    assert "unknown space" in load_ros_map(write_ros_map([[205, 254]], free_thresh=0.25)).notes[0]
    assert "unknown space" not in load_ros_map(write_ros_map([[205, 254]])).notes[0]


def test_origin_and_yaw_are_the_pose_of_the_bottom_left_corner(write_ros_map):
    world = load_ros_map(write_ros_map([[0, 0, 254], [0, 0, 0]], origin=f"[10, -4, {math.pi / 2}]"))
    assert np.argwhere(world.grid.free).tolist() == [[0, 2]]
    assert world.frame.convert_to_metres(2.5, 0.5) == pytest.approx((9.25, -2.75))


@pytest.mark.parametrize("yaw", ["-nan", "nan", ".NaN"])
def test_nan_yaw_is_zero_and_is_reported(write_ros_map, yaw):
    world = load_ros_map(write_ros_map(build_free_pixels(1, 2), origin=f"[1, 2, {yaw}]"))
    assert world.frame == (0.5, 1, 1, 2, 0)
    assert "yaw" in world.notes[0]


@pytest.mark.parametrize("cell_size", ["0.02", "0.03", "0.09", "0.1", "0.125"])
def test_cell_is_free_only_if_all_overlapping_pixels_are_free(write_ros_map, cell_size):
    is_free = np.random.default_rng(0).random((30, 23)) > 0.03
    world = load_ros_map(write_ros_map(is_free * 254, resolution=0.03), cell_size=float(cell_size))
    pixels_per_cell = Fraction(cell_size) / Fraction("0.03")

    def get_pixel_range(index):
        return slice(math.floor(index * pixels_per_cell), math.ceil((index + 1) * pixels_per_cell))

    bottom_up = np.pad(is_free[::-1], (0, 9))
    for (row, column), is_cell_free in np.ndenumerate(world.grid.free[::-1]):
        assert is_cell_free == bottom_up[get_pixel_range(row), get_pixel_range(column)].all()
    assert world.grid.height == math.ceil(30 / pixels_per_cell)
    assert world.grid.width == math.ceil(23 / pixels_per_cell)


def test_free_pixels_are_padded_to_the_extent_of_the_grid(write_ros_map):
    pixels = build_free_pixels(3, 5)
    pixels[2, 0] = 0
    world = load_ros_map(write_ros_map(pixels), robot_size=1)
    assert world.grid.free.tolist() == [[0, 0, 0], [0, 1, 0]]
    assert world.free_pixels.tolist() == [[0] * 6, *[[1] * 5 + [0]] * 2, [0, 1, 1, 1, 1, 0]]


@pytest.mark.parametrize(
    ("pixels", "metadata", "expected_blocked"),
    [
        ([[0, 205]], {"resolution": 1, "origin": "[1, 0, 0]"}, [[2, 2], [2, 3], [3, 2], [3, 3]]),
        ([[0] * 8], {"resolution": 0.1, "origin": "[0, 1.9, 0]"}, [[0, 0], [0, 1]]),
        ([[0, 0]], {"origin": f"[0.5, 0, {math.pi / 2}]"}, [[2, 0], [3, 0]]),
        ([[0]], {"origin": "[-9, 0, 0]"}, []),
    ],
)
def test_keep_out_mask_uses_its_own_origin_and_resolution(
    write_ros_map, pixels, metadata, expected_blocked
):
    mask_path = write_ros_map(pixels, "mask.pgm", **metadata)
    world = load_ros_map(write_ros_map(build_free_pixels(4, 6)), keep_out=mask_path)
    assert np.argwhere(~world.grid.free).tolist() == expected_blocked
    assert len(world.source_paths) == 4


def test_suggested_cell_size_gives_free_cells(write_ros_map):
    path = write_ros_map(np.pad(build_free_pixels(7, 30), 2), resolution=0.1)
    with pytest.raises(UserError, match="no cell of 1 m") as error:
        load_ros_map(path, cell_size=1)
    cell_size = float(str(error.value).split("cell size of ")[1].split()[0])
    assert load_ros_map(path, cell_size=cell_size).grid.free.sum() >= 2


@pytest.mark.parametrize(
    ("metadata", "message"),
    [
        ({"resolution": "0,05"}, "line 2: `resolution` is '0,05'"),
        ({"resolution": 0}, "line 2: `resolution`"),
        ({"resolution": None, "resoluton": 1}, "`resolution` is missing. Is `resoluton`"),
        ({"Resolution": 1}, "line 7: `resolution` is given twice"),
        ({"origin": "[1, 2]"}, "line 3: .* three numbers"),
        ({"origin": "[nan, 2, 0]"}, "line 3: `origin`"),
        ({"origin": "[1, 2"}, "not valid YAML"),
        ({"mode": "binary"}, "line 7: .*'trinary'"),
        ({"free_thresh": 0.9}, "exceeds `occupied_thresh`"),
        ({"negate": 1}, "no pixel is free"),
        ({"image": "mapp.pgm"}, "Did you mean 'map.pgm'"),
        ({"image": "map.yaml"}, "not a PGM, PNG or BMP"),
        ({"a": "&a [1]", "b": "[*a, *a]"}, "line 8: aliases"),
        ({"a": "[" * 5_000}, "line 7: nesting"),
    ],
)
def test_invalid_yaml_error_names_line_and_cause(write_ros_map, metadata, message):
    with pytest.raises(UserError, match=rf"map\.yaml.*{message}"):
        load_ros_map(write_ros_map(build_free_pixels(2, 2), **metadata))


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"P5 9 9 255 ab", "cannot be read"),
        (b"P5 10000 10000 255 ", "exceeds the limit"),
        (b"P5 99999 99999 255 ", "exceeds the limit"),
    ],
)
def test_corrupt_or_oversized_image_is_rejected(write_ros_map, content, message):
    path = write_ros_map(build_free_pixels(2, 2))
    path.with_suffix(".pgm").write_bytes(content)
    with pytest.raises(UserError, match=message):
        load_ros_map(path)
