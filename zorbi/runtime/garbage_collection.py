"""Garbage collector settings for zorbi's own processes."""

import atexit
import gc


def reduce_gc_frequency() -> None:
    """Collect garbage less often, and not at exit. Never call this in a user's process.

    Traversing numba's objects would otherwise take a quarter of the time of a short run.
    """
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
