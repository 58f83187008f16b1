"""A counter-based random number generator: each value is a hash of (seed, key, counter, stream).

`key` is typically a robot and `counter` a tick. The generator has no state, so a sample does not
depend on which process computes it, or in what order.
"""

import numpy as np

from worlds.jit import allocating_kernel, inlined

MAX_STREAMS = 16
START_STREAM = 0
GOAL_STREAM = 1
SLIP_STREAM = 2
TIE_BREAK_STREAM = 3
EXPLORATION_STREAM = 4
PIBT_STREAM = 5
LANDMARK_STREAM = 6
POROUS_EDGE_STREAM = 7
SENSOR_STREAM = 8
BACKWARD_SAMPLING_STREAM = 9


@inlined
def _mix_bits(bits: np.uint64) -> np.uint64:
    """Apply the SplitMix64 finalizer."""
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return bits ^ (bits >> np.uint64(31))


@inlined
def hash_random_bits(seed: int, key: int, counter: int, stream: int) -> int:
    """Return 53 random bits."""
    increment = np.uint64(0x9E3779B97F4A7C15)  # 2**64 divided by the golden ratio
    bits = _mix_bits(np.uint64(seed) + increment)
    bits = _mix_bits(bits + increment * np.uint64(counter * MAX_STREAMS + stream))
    bits = _mix_bits(bits + increment * np.uint64(key))
    return np.int64(bits >> np.uint64(11))  # type: ignore[return-value]


@inlined
def sample_uniform(seed: int, key: int, counter: int, stream: int) -> float:
    """Return a number in [0, 1)."""
    return hash_random_bits(seed, key, counter, stream) * 2.0**-53


@allocating_kernel
def sample_permutation(size: int, seed: int, stream: int) -> np.ndarray:
    """Return a permutation of range(size), as int32, by the inside-out Fisher-Yates shuffle."""
    permutation = np.empty(size, np.int32)
    for index in range(size):
        swap_index = hash_random_bits(seed, index, 0, stream) % (index + 1)
        permutation[index] = permutation[swap_index]
        permutation[swap_index] = index
    return permutation
