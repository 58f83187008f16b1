"""The landmark graph: an edge from each landmark to those that its region learns distances to."""

from typing import NamedTuple, Self

import numpy as np
from scipy.sparse import csr_array

from worlds.graphs import get_row_indices
from worlds.jit import allocating_kernel, as_read_only


class Graph(NamedTuple):
    """A directed graph in CSR form, without self-loops.

    An edge leads from its tail to its tip. Edges are sorted by tail, then by tip.
    """

    first: np.ndarray  # (landmarks + 1,) int32; the offset of each landmark's outgoing edges
    tips: np.ndarray  # (edges,) int32
    touching: np.ndarray  # (edges,) bool; whether one move can lead from one region to the other

    @classmethod
    def from_adjacency(cls, rings: csr_array, neighbours: csr_array) -> Self:
        """Create an edge for each entry of `rings`. Those also in `neighbours` are `touching`."""
        # Entries are 2 if they are in both matrices, and otherwise 1.
        edges = (rings.astype(np.int8) + rings.multiply(neighbours)).sorted_indices()
        tails = get_row_indices(edges)
        is_edge = tails != edges.indices
        offsets = np.searchsorted(tails[is_edge], np.arange(rings.shape[0] + 1, dtype=np.int32))
        tips = edges.indices[is_edge].astype(np.int32)
        return cls(offsets.astype(np.int32), tips, edges.data[is_edge] > 1)

    @property
    def landmarks(self) -> int:
        """The number of landmarks."""
        return len(self.first) - 1

    @property
    def tails(self) -> np.ndarray:
        """(edges,) int32."""
        return np.repeat(np.arange(self.landmarks, dtype=np.int32), np.diff(self.first))

    @property
    def edge_keys(self) -> np.ndarray:
        """(edges,) int64, ascending: a key per edge that depends only on its tail and tip."""
        return self.tails.astype(np.int64) * self.landmarks + self.tips

    def as_read_only(self) -> Self:
        return type(self)(*map(as_read_only, self))

    def get_out_edge_slice(self, landmarks: slice) -> slice:
        return slice(int(self.first[landmarks.start]), int(self.first[landmarks.stop]))

    def select_out_edges(self, landmarks: slice) -> Self:
        """Return a graph with the same nodes, but only the edges out of `landmarks`."""
        edges = self.get_out_edge_slice(landmarks)
        offsets = self.first.clip(edges.start, edges.stop) - edges.start
        return type(self)(offsets, self.tips[edges], self.touching[edges]).as_read_only()

    def build_induced_subgraph(
        self, landmarks: np.ndarray, scratch: np.ndarray
    ) -> tuple[Self, np.ndarray]:
        """Return the subgraph of `landmarks`, renumbered, and its edges' indices in this graph.

        `scratch` is (self.landmarks,) int32. It must be filled with -1, and is restored to that.
        """
        offsets, tips, edges = _extract_subgraph(self.first, self.tips, landmarks, scratch)
        return type(self)(offsets, tips, self.touching.take(edges)).as_read_only(), edges


@allocating_kernel
def _extract_subgraph(
    edge_offsets: np.ndarray, tips: np.ndarray, landmarks: np.ndarray, new_indices: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    capacity = 1  # the branchless filter below writes one element past the last kept edge
    for index, landmark in enumerate(landmarks):
        new_indices[landmark] = index
        capacity += edge_offsets[landmark + 1] - edge_offsets[landmark]
    new_offsets = np.zeros(len(landmarks) + 1, np.int32)
    new_tips, edges = np.empty(capacity, np.int32), np.empty(capacity, np.intp)
    edge_count = 0
    for index, landmark in enumerate(landmarks):
        for edge in range(edge_offsets[landmark], edge_offsets[landmark + 1]):
            new_tips[edge_count], edges[edge_count] = new_indices[tips[edge]], edge
            edge_count += new_tips[edge_count] >= 0
        new_offsets[index + 1] = edge_count
    for landmark in landmarks:
        new_indices[landmark] = -1
    return new_offsets, new_tips[:edge_count], edges[:edge_count]
