import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy import ndimage

from worlds.errors import UserError
from worlds.generators import generate_grid

LENGTHS = st.integers(1, 45)


@settings(max_examples=200)
@given(st.sampled_from(["rooms", "maze", "warehouse"]), LENGTHS, LENGTHS, st.integers(1, 9))
def test_structured_maps_are_connected_at_any_size(kind, width, height, feature_width):
    is_free = generate_grid(f"{kind}:{width}x{height}:{feature_width}", seed=width).free
    _, component_count = ndimage.label(is_free)
    assert is_free.shape == (height, width)
    assert component_count == 1


@pytest.mark.parametrize(("width", "height"), [(21, 13), (1, 9), (9, 1), (3, 3)])
def test_maze_with_corridor_width_1_is_a_tree(width, height):
    is_free = generate_grid(f"maze:{width}x{height}:1", 3).free
    edge_count = (is_free[1:] & is_free[:-1]).sum() + (is_free[:, 1:] & is_free[:, :-1]).sum()
    assert edge_count == is_free.sum() - 1


def test_default_maze_is_two_cells_wide_everywhere():
    is_free = generate_grid("maze:40x33", 0).free
    assert (ndimage.binary_opening(is_free, np.ones((2, 2))) == is_free).all()


def test_every_wall_between_rooms_has_one_door():
    is_free = generate_grid("rooms:9x9:4", 0).free
    walls = is_free[4, :4], is_free[4, 5:], is_free[:4, 4], is_free[5:, 4]
    assert [wall.sum() for wall in walls] == [1] * 4


def test_warehouse_has_complete_shelves_and_a_free_margin():
    is_shelf = ~generate_grid("warehouse:60x30", 0).free
    labels, shelf_count = ndimage.label(is_shelf)
    assert shelf_count == 4 * 6
    assert {labels[box].shape for box in ndimage.find_objects(labels)} == {(2, 10)}
    assert is_shelf[4:-4, 4:-4].sum() == is_shelf.sum()


@pytest.mark.parametrize(
    ("source", "expected_fraction"),
    [("open:200x200", 0), ("random:200x200", 0.2), ("random:200x200:.35", 0.35)],
)
def test_blocked_fraction_matches_the_parameter(source, expected_fraction):
    blocked_fraction = 1 - generate_grid(source, 0).free.mean()
    assert blocked_fraction == pytest.approx(expected_fraction, abs=0.01)


@pytest.mark.parametrize("source", ["random:30x30", "rooms:30x30", "maze:30x30"])
def test_seed_determines_the_map(source):
    reference, same_seed, other_seed = (generate_grid(source, seed).free for seed in (1, 1, -1))
    assert (reference == same_seed).all()
    assert (reference != other_seed).any()


def test_source_ignores_case_and_whitespace():
    assert (generate_grid("Maze: 9 X 7", 0).free == generate_grid("maze:9×7", 0).free).all()


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("room:9x9", "Did you mean 'rooms'"),
        ("maze:9", "WIDTHxHEIGHT"),
        ("open:0x9", "not possible"),
        ("open:999999x999999", "not possible"),
        ("open:9x9:2", "takes no parameter"),
        ("random:9x9:20", "below 1"),
        ("random:9x9:nan", "below 1"),
        ("maze:9x9:0", "must be an integer"),
        ("rooms:9x9:2:2", "must be an integer"),
    ],
)
def test_invalid_source_is_rejected(source, message):
    with pytest.raises(UserError, match=message):
        generate_grid(source, 0)
