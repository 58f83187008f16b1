"""A table defined by rules with wildcard indices. The last rule that matches an entry applies."""

import math
from array import array
from collections.abc import Iterator, Sequence

import numpy as np

from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import MAX_OUTCOMES

WILDCARD = -1


class WildcardTable:
    """Wildcards stay unexpanded, so a rule that zeroes a large table takes constant space."""

    def __init__(self, shape: tuple[int, ...], source: str) -> None:
        self.shape = shape
        self._source = source
        self._indices = array("i")
        self._values = array("d")
        self._lines = array("i")
        self.add_rule([WILDCARD] * len(shape), 0, line=0)

    def add_rule(self, index: Sequence[int], value: float, line: int) -> None:
        self._indices.extend(index)
        self._values.append(value)
        self._lines.append(line)
        validate_size(len(self._values), MAX_OUTCOMES, "entries", self._source)

    def add_rules(self, index: Sequence[int | np.ndarray], values: np.ndarray, line: int) -> None:
        validate_size(len(self._values) + len(values), MAX_OUTCOMES, "entries", self._source)
        indices = np.column_stack(np.broadcast_arrays(*index))
        self._indices.frombytes(indices.astype(np.intc).tobytes())
        self._values.frombytes(values.astype(float).tobytes())
        self._lines.extend([line] * len(values))

    def look_up_values(self, indices: Sequence[np.ndarray]) -> tuple[np.ndarray, np.ndarray]:
        """Return the value at each of `indices`, and the line number that set it, or 0 if none."""
        last_rule = np.zeros(len(indices[0]), np.int64)
        for is_wildcard, keys, rules in self._group_by_pattern():
            query_keys = self._encode_keys(indices, is_wildcard)
            positions = np.searchsorted(keys, query_keys).clip(max=len(keys) - 1)
            np.maximum(
                last_rule,
                np.where(keys[positions] == query_keys, rules[positions], 0),
                out=last_rule,
            )
        return np.asarray(self._values)[last_rule], np.asarray(self._lines)[last_rule]

    def compute_support(self) -> tuple[np.ndarray, ...]:
        """Return the sorted indices of the entries to which some rule gives a nonzero value."""
        values = np.asarray(self._values)
        blocks = [np.zeros(0, np.int64)]
        entry_count = 0
        for is_wildcard, keys, rules in self._group_by_pattern():
            if len(keys := keys[values[rules] != 0]):
                spans = np.where(is_wildcard, self.shape, 1).tolist()
                entry_count += len(keys) * math.prod(spans)
                validate_size(entry_count, MAX_OUTCOMES, "entries", self._source)
                offsets = np.ravel_multi_index(tuple(np.indices(spans, sparse=True)), self.shape)
                blocks.append(np.add.outer(keys, offsets).ravel())
        keys = np.sort(np.concatenate(blocks))
        return np.unravel_index(keys[np.diff(keys, prepend=-1) > 0], self.shape)

    def _group_by_pattern(self) -> Iterator[tuple[np.ndarray, np.ndarray, np.ndarray]]:
        """Yield each wildcard mask, its sorted keys, and the last rule with each key."""
        indices = np.asarray(self._indices).reshape(-1, len(self.shape))
        pattern = np.packbits(indices == WILDCARD, axis=1)[:, 0]
        for pattern_code in np.unique(pattern):
            rules = np.flatnonzero(pattern == pattern_code)[::-1]
            is_wildcard = indices[rules[0]] == WILDCARD
            keys, last_positions = np.unique(
                self._encode_keys(list(indices[rules].T), is_wildcard), return_index=True
            )
            yield is_wildcard, keys, rules[last_positions]

    def _encode_keys(self, indices: Sequence[np.ndarray], is_wildcard: np.ndarray) -> np.ndarray:
        """Return row-major flat indices, with 0 on the wildcard axes."""
        keys = np.zeros(len(indices[0]), np.int64)
        for axis_indices, axis_length, is_skipped in zip(
            indices, self.shape, is_wildcard, strict=True
        ):
            keys *= axis_length
            if not is_skipped:
                keys += axis_indices
        return keys
