import numba
import numpy as np
import pytest

from worlds.sorting import BUCKET_COUNT, MAX_INSERTION_SORT_LENGTH, sort_keys

MIN_KEY, MAX_KEY = np.iinfo(np.int64).min, np.iinfo(np.int64).max
LENGTHS = [0, 1, 2, MAX_INSERTION_SORT_LENGTH, MAX_INSERTION_SORT_LENGTH + 1, 1_000]


@numba.njit
def call_sort_keys(keys, scratch, bucket_offsets):
    """Python cannot call an inlined function directly."""
    sort_keys(keys, scratch, bucket_offsets)


def assert_sort_matches_numpy(keys):
    expected = np.sort(keys)
    scratch = np.full_like(keys, -1)  # the initial contents of both buffers must not matter
    bucket_offsets = np.full(BUCKET_COUNT, -1, np.int64)

    call_sort_keys(keys, scratch, bucket_offsets)

    np.testing.assert_array_equal(keys, expected)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize(
    ("min_key", "max_key"),
    [(0, 255), (0, 2**16 - 1), (-1_000, 1_000), (-(2**40), -1), (MIN_KEY, MAX_KEY)],
    ids=["one digit", "two digits", "mixed signs", "negative", "full range"],
)
def test_uniform_random_keys_are_sorted(min_key, max_key, length):
    keys = np.random.default_rng(0).integers(min_key, max_key, length, np.int64, endpoint=True)
    assert_sort_matches_numpy(keys)


@pytest.mark.parametrize("length", LENGTHS)
@pytest.mark.parametrize(
    "values",
    [
        [7],
        [-3, 0, 5],
        [0, 1, 2**37, 2**37 + 1, 2**61],
        [MIN_KEY, MAX_KEY],
        [MIN_KEY, MIN_KEY + 1, -1, 0, 1, MAX_KEY - 1, MAX_KEY],
        [MIN_KEY, -(2**62), -(2**60), 0, 2**60, 2**62],
    ],
    ids=["constant", "small", "sparse bits", "two extremes", "extremes", "highest bits"],
)
def test_duplicate_keys_are_sorted(values, length):
    assert_sort_matches_numpy(np.random.default_rng(0).choice(np.array(values, np.int64), length))
