"""Operations on CSR matrices whose rows are probability distributions."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, diags_array
from scipy.sparse.csgraph import dijkstra

from zorbi.pomdp.limits import validate_size


class SparseEntries(NamedTuple):
    """Matrix entries in coordinate form."""

    row: np.ndarray  # (entries,) int: an index into the requested `rows`
    column: np.ndarray  # (entries,) int
    weight: np.ndarray  # (entries,) float


def gather_entries(matrix: csr_array, rows: np.ndarray) -> SparseEntries:
    """Return the stored entries of `rows` of `matrix`. A row index may repeat."""
    selected = matrix[rows]
    row = np.repeat(np.arange(len(rows)), np.diff(selected.indptr))
    return SparseEntries(row, selected.indices.astype(np.int64), selected.data)


class EntryBudget:
    """Counts the entries gathered, and raises SizeLimitError when the total exceeds `limit`."""

    def __init__(self, limit: int, quantity: str, source: str) -> None:
        self._limit = limit
        self._quantity = quantity
        self._source = source
        self._used_count = 0

    def gather_entries(self, matrix: csr_array, rows: np.ndarray) -> SparseEntries:
        self._used_count += int((matrix.indptr[rows + 1] - matrix.indptr[rows]).sum())
        validate_size(self._used_count, self._limit, self._quantity, self._source)
        return gather_entries(matrix, rows)


def count_row_entries(matrix: csr_array) -> np.ndarray:
    """Return the number of entries in each row."""
    return np.diff(matrix.indptr)


def build_one_hot(columns: np.ndarray, column_count: int) -> csr_array:
    """Return (len(columns), column_count) one-hot rows. A negative column gives an empty row."""
    rows = np.flatnonzero(columns >= 0)
    return csr_array((np.ones(len(rows)), (rows, columns[rows])), (len(columns), column_count))


def build_diagonal(weights: np.ndarray) -> csr_array:
    return diags_array(weights.astype(float), format="csr")


def find_reachable(graph: csr_array, sources: np.ndarray) -> np.ndarray:
    """Return (vertices,) bool: reachability from `sources` by edges of positive weight."""
    return np.isfinite(dijkstra(graph > 0, indices=sources, unweighted=True, min_only=True))


class RowSampler:
    """Samples one entry from each of many rows of `matrix` at once."""

    def __init__(self, matrix: csr_array, rng: np.random.Generator) -> None:
        self._matrix = matrix
        self._rng = rng
        self._cumulative = np.concatenate([[0], np.cumsum(matrix.data)])

    def sample_entry_indices(self, rows: np.ndarray) -> np.ndarray:
        """Return the index in `matrix.data` of an entry sampled from each of `rows`."""
        begin = self._matrix.indptr[rows]
        end = self._matrix.indptr[rows + 1]
        threshold = self._cumulative[begin] + self._rng.random(len(rows))
        return np.clip(np.searchsorted(self._cumulative, threshold, "right") - 1, begin, end - 1)

    def sample_columns(self, rows: np.ndarray) -> np.ndarray:
        """Return the column of an entry sampled from each of `rows`."""
        return self._matrix.indices[self.sample_entry_indices(rows)].astype(np.int64)
