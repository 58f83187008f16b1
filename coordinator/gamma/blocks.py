"""Γ as a block matrix with one block per group, so that strategies are independent of levels.

A group's block has a row for each landmark in or adjacent to the group, and a column for the
representative of each of its children. With one level there is one block, of all pairs. The blocks
are concatenated in a flat table. A shard holds a subset of the columns, and a subscriber receives a
subset of the rows.
"""

from collections.abc import Sequence
from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from coordinator.gamma.simd import LANE_COUNT
from regions.gamma import UNREACHABLE, Gamma, Levels
from worlds.graphs import build_boolean_matrix
from worlds.jit import as_read_only, inlined, kernel

_MAX_BATCH_ROWS = 16  # transposed together, so that the writes fill complete cache lines


class BlockLayout(NamedTuple):
    """The rows (sources) and columns (targets) of each block, in CSR form."""

    source_offsets: np.ndarray  # (blocks + 1,) int64; slices of the two arrays below
    sources: np.ndarray  # int32 landmarks, ascending in each block
    column_starts: np.ndarray  # int32; the block's first column in that landmark's row of `Gamma`
    target_offsets: np.ndarray  # (blocks + 1,) int64; slices of the two arrays below
    targets: np.ndarray  # int32 landmarks, ascending in each block, and so spatially close
    child_indices: np.ndarray  # int32; the child of the group that each target represents

    @classmethod
    def from_levels(cls, levels: Levels) -> Self:
        group_count, landmark_count = len(levels.neighbour_offsets) - 1, len(levels.row_widths)
        shape = group_count, landmark_count
        landmarks = np.broadcast_to(np.arange(landmark_count, dtype=np.int32), levels.group.shape)
        members = build_boolean_matrix(levels.group.ravel(), landmarks.ravel(), shape)

        # Values are stored plus one, so that the sparse matrices keep the zeros.
        columns = csr_array((levels.column_starts + 1, levels.neighbours, levels.neighbour_offsets))
        sources = columns.T.tocsr() @ members
        is_target = levels.is_representative
        target_entries = levels.group[is_target], landmarks[is_target]
        targets = csr_array((levels.child_index[is_target] + 1, target_entries), shape)
        return cls(*_unpack_csr(sources), *_unpack_csr(targets))

    @property
    def table_offsets(self) -> np.ndarray:
        """(blocks + 1,): each block's slice of the flat table."""
        return np.append(0, (np.diff(self.source_offsets) * np.diff(self.target_offsets)).cumsum())

    @property
    def row_lengths(self) -> np.ndarray:
        """The number of columns in the row of each of `sources`."""
        return np.repeat(np.diff(self.target_offsets), np.diff(self.source_offsets))

    def get_source_slice(self, block_index: int) -> slice:
        return slice(self.source_offsets[block_index], self.source_offsets[block_index + 1])

    def get_target_slice(self, block_index: int) -> slice:
        return slice(self.target_offsets[block_index], self.target_offsets[block_index + 1])

    def select_shard(self, shard_index: int, shard_count: int) -> Self:
        """Return the layout of one shard's columns.

        If there are several blocks, those of up to LANE_COUNT columns are assigned round-robin
        instead of being split.
        """
        widths = np.diff(self.target_offsets)
        block_indices = np.repeat(np.arange(len(widths)), widths)
        columns = np.arange(len(block_indices)) - self.target_offsets[block_indices]
        owners = columns * shard_count // widths[block_indices]
        if len(widths) > 1:
            is_split = widths[block_indices] > LANE_COUNT
            owners = np.where(is_split, owners, block_indices % shard_count)
        selected = np.flatnonzero(owners == shard_index)
        return self._replace(
            target_offsets=np.searchsorted(selected, self.target_offsets),
            targets=self.targets[selected],
            child_indices=self.child_indices[selected],
        )

    def select_rows(self, landmark_mask: np.ndarray) -> Self:
        """Return the layout of the rows of the landmarks in `landmark_mask`."""
        selected = np.flatnonzero(landmark_mask[self.sources])
        return self._replace(
            source_offsets=np.searchsorted(selected, self.source_offsets),
            sources=self.sources[selected],
            column_starts=self.column_starts[selected],
        )

    def find_row_slices(self, landmark_mask: np.ndarray) -> list[slice]:
        """Return the slices of the flat table with the rows of the landmarks in `landmark_mask`."""
        is_selected = landmark_mask[self.sources]
        boundary_rows = np.flatnonzero(np.diff(is_selected, prepend=False, append=False))
        bounds = np.append(0, self.row_lengths.cumsum())[boundary_rows].tolist()
        return list(map(slice, bounds[::2], bounds[1::2], strict=True))


def _unpack_csr(matrix: csr_array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return the row offsets, the sorted column indices, and the values minus one."""
    matrix = matrix.sorted_indices()
    values = (matrix.data - 1).astype(np.int32)
    return matrix.indptr.astype(np.int64), matrix.indices.astype(np.int32), values


class RowInstaller:
    """Copies published rows into the fixed-point `Gamma` that routing or dispatch reads."""

    def __init__(
        self, gamma: Gamma, publisher_layouts: Sequence[BlockLayout], fixed_point_scale: float
    ) -> None:
        has_row = gamma.stride > 0
        self._layouts = [
            BlockLayout(*map(as_read_only, layout.select_rows(has_row)))
            for layout in publisher_layouts
        ]
        self._gamma_arrays = gamma.row_starts, gamma.stride, gamma.distance
        self._fixed_point_scale = np.float32(fixed_point_scale)

    def install_rows(self, slices_by_publisher: Sequence[list[np.ndarray]]) -> None:
        """Copy each publisher's slices of its flat table. An empty list means unchanged rows."""
        for layout, slices in zip(self._layouts, slices_by_publisher, strict=True):
            if slices:
                values = as_read_only(slices[0] if len(slices) == 1 else np.concatenate(slices))
                _write_rows(layout, values, self._fixed_point_scale, *self._gamma_arrays)


@kernel
def _write_rows(
    layout: BlockLayout,
    values: np.ndarray,
    fixed_point_scale: np.float32,
    row_starts: np.ndarray,
    stride: np.ndarray,
    distance: np.ndarray,
) -> None:
    """Convert row-major float32 `values` to fixed point, in the interleaved rows of `distance`."""
    read_index = 0
    for block_index in range(len(layout.source_offsets) - 1):
        target_start = layout.target_offsets[block_index]
        children = layout.child_indices[target_start : layout.target_offsets[block_index + 1]]
        width = len(children)
        row, end_row = layout.source_offsets[block_index], layout.source_offsets[block_index + 1]
        while row < end_row:
            landmark, batch_size = layout.sources[row], 1
            while (
                row + batch_size < end_row
                and batch_size < _MAX_BATCH_ROWS
                and _is_interleaved(layout, row_starts, row, batch_size)
            ):
                batch_size += 1
            for index in range(width):
                column = layout.column_starts[row] + children[index]
                output = distance[row_starts[landmark] + column * stride[landmark] :]
                for offset in range(batch_size):
                    value = values[np.uint64(read_index + offset * width + index)]
                    scaled = value * fixed_point_scale + np.float32(0.5)
                    output[offset] = np.int32(min(scaled, np.float32(UNREACHABLE)))
            row += batch_size
            read_index += batch_size * width


@inlined
def _is_interleaved(layout: BlockLayout, row_starts: np.ndarray, row: int, offset: int) -> bool:
    """Return whether row `row + offset` is stored exactly `offset` elements after row `row`."""
    return row_starts[layout.sources[row + offset]] == row_starts[layout.sources[row]] + offset
