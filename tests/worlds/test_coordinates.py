import math
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import ndimage

from worlds.coordinates import CoordinateResolver
from worlds.errors import UserError
from worlds.frame import Frame
from worlds.grid import Grid
from worlds.world import World


def build_world(*rows, frame=None):
    is_free = np.array([[symbol == "." for symbol in row] for row in rows])
    return World(Grid.from_mask(is_free), frame)


def build_world_from_pixels(free_pixels):
    """Return a world of 1 m cells, each ten pixels wide and free only if all its pixels are."""
    height, width = free_pixels.shape[0] // 10, free_pixels.shape[1] // 10
    is_free = free_pixels.reshape(height, 10, width, 10).all(axis=(1, 3))
    return World(Grid.from_mask(is_free), Frame(1.0, height), free_pixels)


def test_origin_is_on_the_map_and_y_increases_upwards():
    resolver = CoordinateResolver(build_world("...", "...", frame=Frame(0.1, 2, -1.0, 5.0)))
    positions = [(-1, 5), (-0.9, 5.1), (-0.75, 5.05)]
    assert [resolver.resolve_cell(position) for position in positions] == [3, 1, 5]


def test_yaw_rotates_positions_and_rectangles():
    resolver = CoordinateResolver(build_world("...", "...", frame=Frame(1.0, 2, yaw=math.pi / 2)))
    assert resolver.resolve_cell((-0.5, 2.5)) == 5
    assert resolver.resolve_rectangle((-2, 0, 0, 1)).tolist() == [0, 3]


def test_positions_in_cells_are_not_snapped():
    resolver = CoordinateResolver(build_world(".#.", frame=Frame(1.0, 1)), "cells")
    with pytest.raises(UserError, match="1,0 is blocked"):
        resolver.resolve_cell((1, 0))


def test_metres_require_a_scale():
    with pytest.raises(UserError, match="`cell_size`"):
        CoordinateResolver(build_world(".."), "metres")


def test_blocked_point_snaps_to_the_nearest_cell_and_is_reported():
    resolver = CoordinateResolver(build_world(".#.", frame=Frame(1.0, 1)))
    assert resolver.format_snap_notes() == ()
    assert resolver.resolve_cell((1.8, 0.5)) == 2
    (note,) = resolver.format_snap_notes()
    assert "within 2 m" in note
    assert "moved 0.70 m" in note


def test_point_does_not_snap_outside_the_radius():
    resolver = CoordinateResolver(build_world(".#.", frame=Frame(1.0, 1)), snap_metres=0.6)
    with pytest.raises(UserError, match=r"no free cell within 0\.6 m"):
        resolver.resolve_cell((1.8, 0.5))


def test_point_does_not_snap_through_a_wall_of_pixels():
    free_pixels = np.ones((10, 30), bool)
    free_pixels[:, 11] = False
    resolver = CoordinateResolver(build_world_from_pixels(free_pixels))
    assert resolver.resolve_cell((1.25, 0.5)) == 2  # cell 0 is nearer


def test_point_does_not_snap_through_a_wall_between_cells():
    world = build_world(".#.", frame=Frame(1.0, 1))
    world = replace(world, grid=world.grid.copy_with_walls([((0, 0), (1, 0))]))
    assert CoordinateResolver(world).resolve_cell((1.1, 0.5)) == 2


def test_point_inside_an_obstacle_is_rejected():
    free_pixels = np.ones((10, 30), bool)
    free_pixels[:, 10:20] = False
    resolver = CoordinateResolver(build_world_from_pixels(free_pixels))
    with pytest.raises(UserError, match="inside or behind a wall"):
        resolver.resolve_cell((1.5, 0.5))


@given(st.integers(0, 59), st.integers(0, 59), st.integers(-25, 25))
def test_no_point_snaps_across_a_diagonal_wall_one_pixel_thick(column, row, diagonal_offset):
    free_pixels = ~np.eye(60, k=diagonal_offset, dtype=bool)
    components, _ = ndimage.label(free_pixels)
    resolver = CoordinateResolver(build_world_from_pixels(free_pixels), snap_metres=6)
    try:
        cell = resolver.resolve_cell(((column + 0.5) / 10, (59.5 - row) / 10))
    except UserError:
        return
    assert components[row, column] in (0, components[cell // 6 * 10, cell % 6 * 10])


def test_error_for_a_position_off_the_map_gives_the_extent_and_suggests_swapping_axes():
    resolver = CoordinateResolver(build_world("...", frame=Frame(1.0, 1)))
    with pytest.raises(UserError, match=r"x 0\.00 to 3\.00 .* swapped"):
        resolver.resolve_cell((0.5, 2.5))


def test_rectangle_includes_its_corners_in_any_order_and_omits_blocked_cells():
    resolver = CoordinateResolver(build_world("....", "..#.", "...."))
    assert resolver.resolve_rectangle((1, 0, 2, 1)).tolist() == [1, 2, 5]
    assert resolver.resolve_rectangle((2, 1, 1, 0)).tolist() == [1, 2, 5]


def test_rectangle_in_metres_contains_the_cells_centred_in_it():
    resolver = CoordinateResolver(build_world("....", "....", frame=Frame(0.5, 2)))
    assert resolver.resolve_rectangle((0.75, -1e9, 1.3, 0.5)).tolist() == [5, 6]


@pytest.mark.parametrize(
    ("area", "message"),
    [((0, 0, 3, 0), "off the map"), ((1, 0, 1, 0), "no free cell"), ((0, 0, 0.5, 0), "integers")],
)
def test_invalid_rectangle_is_rejected(area, message):
    with pytest.raises(UserError, match=message):
        CoordinateResolver(build_world(".#.")).resolve_rectangle(area)
