"""Kernels on exit masks, which have one bit per move, as in `Grid.exits`."""

from worlds.jit import inlined


@inlined
def count_exits(exit_mask: int) -> int:
    return (exit_mask & 1) + (exit_mask >> 1 & 1) + (exit_mask >> 2 & 1) + (exit_mask >> 3 & 1)
