"""Sorting inside kernels, which cannot allocate and so cannot call `ndarray.sort`."""

import numpy as np

from worlds.jit import inlined

RADIX_BITS = 8
BUCKET_COUNT = 1 << RADIX_BITS
MAX_INSERTION_SORT_LENGTH = 64


@inlined
def sort_keys(keys: np.ndarray, scratch: np.ndarray, bucket_offsets: np.ndarray) -> None:
    """Sort int64 `keys` in place, by least-significant-digit radix sort.

    `scratch` is as long as `keys`, and `bucket_offsets` has BUCKET_COUNT entries.
    """
    if len(keys) <= MAX_INSERTION_SORT_LENGTH:
        _sort_by_insertion(keys)
        return
    min_key, varying_bits = keys[0], 0
    for key in keys:
        min_key = min(min_key, key)
    for index in range(len(keys)):
        keys[index] -= min_key
        varying_bits |= keys[index]
    source, target, shift = keys, scratch, 0
    while shift < 64 and varying_bits >> shift:
        if varying_bits >> shift & 1:
            _sort_by_digit(source, target, bucket_offsets, shift)
            source, target, shift = target, source, shift + RADIX_BITS
        else:
            shift += 1
    for index in range(len(keys)):
        keys[index] = source[index] + min_key


@inlined
def _sort_by_digit(source: np.ndarray, target: np.ndarray, offsets: np.ndarray, shift: int) -> None:
    for bucket in range(BUCKET_COUNT):
        offsets[bucket] = 0
    for key in source:
        offsets[np.uint8(key >> shift)] += 1
    start = 0
    for bucket in range(BUCKET_COUNT):
        offsets[bucket], start = start, start + offsets[bucket]
    for key in source:
        digit = np.uint8(key >> shift)
        target[np.uint64(offsets[digit])] = key
        offsets[digit] += 1


@inlined
def _sort_by_insertion(keys: np.ndarray) -> None:
    for end in range(1, len(keys)):
        key, index = keys[end], end
        while index > 0 and keys[index - 1] > key:
            keys[index] = keys[index - 1]
            index -= 1
        keys[index] = key
