"""Storage and lookup of Γ, the distances between landmarks. `coordinator.gamma` computes it.

Landmarks are clustered into a hierarchy of groups, each with a representative landmark. For each
level, a landmark's row of Γ holds the distance to every child of its own group and of the adjacent
groups. So a near goal has its own column, and a far goal is approximated by the representative of
a group that contains it. With one level there is one group, and Γ is the thesis's all-pairs table.
"""

from typing import NamedTuple, Self

import numpy as np

from worlds.jit import as_read_only, inlined

UNREACHABLE = 2**30  # fixed-point; adding an edge cost to it does not overflow an int32


class Levels(NamedTuple):
    """The landmark hierarchy, which determines Γ's columns. Groups are numbered across levels."""

    group: np.ndarray  # (levels, landmarks) int32; the group that contains each landmark
    child_index: np.ndarray  # (levels, landmarks) int32; the child of that group that contains it
    is_representative: np.ndarray  # (levels, landmarks) bool; whether it represents that child
    representatives: np.ndarray  # (groups,) int32 landmarks
    neighbour_offsets: np.ndarray  # (groups + 1,) int32; CSR offsets into the next two arrays
    neighbours: np.ndarray  # int32; each group itself, and its adjacent groups
    column_starts: np.ndarray  # int32; the column of each such group's first child
    row_widths: np.ndarray  # (landmarks,) int32
    hop_counts: np.ndarray  # (groups, groups) uint16, within a level; empty unless required


class Gamma(NamedTuple):
    """A subset of Γ's rows. Rows of one level-0 group are interleaved: they are read together."""

    levels: Levels
    landmarks: np.ndarray  # int32; the landmarks whose rows are stored, group by group
    row_starts: np.ndarray  # (all landmarks,) int64; each stored row's first index in `distance`
    stride: np.ndarray  # (all landmarks,) int32; between a row's entries, or 0 if it is not stored
    distance: np.ndarray  # int32 fixed-point values

    @classmethod
    def from_levels(cls, levels: Levels, landmarks: np.ndarray) -> Self:
        """Allocate the rows of `landmarks`, with every distance UNREACHABLE."""
        order = np.argsort(levels.group[0, landmarks], kind="stable")
        landmarks = landmarks[order].astype(np.int32)
        _, group_starts, group_indices, group_sizes = np.unique(
            levels.group[0, landmarks], return_index=True, return_inverse=True, return_counts=True
        )
        row_offsets = np.append(0, np.cumsum(levels.row_widths[landmarks], dtype=np.int64))
        first_in_group = group_starts[group_indices]
        index_in_group = np.arange(len(landmarks)) - first_in_group

        row_starts = np.zeros(len(levels.row_widths), np.int64)
        row_starts[landmarks] = row_offsets[first_in_group] + index_in_group
        stride = np.zeros(len(levels.row_widths), np.int32)
        stride[landmarks] = group_sizes[group_indices]
        distance = np.full(row_offsets[-1], UNREACHABLE, np.int32)
        return cls(Levels(*map(as_read_only, levels)), landmarks, row_starts, stride, distance)


@inlined
def find_group_column(levels: Levels, group: int, other_group: int) -> int:
    """Return the column of `other_group`'s first child in the rows of `group`, or -1."""
    for index in range(levels.neighbour_offsets[group], levels.neighbour_offsets[group + 1]):
        if levels.neighbours[index] == other_group:
            return levels.column_starts[index]
    return -1


@inlined
def find_goal_column(levels: Levels, level: int, group: int, goal_landmark: int) -> int:
    """Return the column that covers `goal_landmark` at `level` in the rows of `group`, or -1."""
    start = find_group_column(levels, group, levels.group[level, goal_landmark])
    return start + levels.child_index[level, goal_landmark] if start >= 0 else -1


@inlined
def get_entry_index(gamma: Gamma, landmark: int, column: int) -> int:
    return gamma.row_starts[landmark] + column * gamma.stride[landmark]


@inlined
def get_gamma_distance(gamma: Gamma, landmark: int, column: int) -> int:
    """Return the fixed-point Γ[landmark, column], or UNREACHABLE if `column` is -1."""
    return gamma.distance[get_entry_index(gamma, landmark, column)] if column >= 0 else UNREACHABLE
