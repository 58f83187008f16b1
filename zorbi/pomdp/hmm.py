"""Hierarchical hidden Markov models (Fine, Singer and Tishby).

A state has one component per level, top first. The lowest level emits, and so finishes, at every
step. A component that has finished makes a horizontal transition to a sibling, whose children are
entered from their start distributions, or exits, which finishes its parent. The top level never
exits.
"""

import math
from collections.abc import Iterable, Sequence
from functools import cached_property
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from worlds.errors import UserError
from zorbi.pomdp import hmm_kernels as kernels
from zorbi.pomdp.hmm_kernels import StateTree, TreeMessages
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import validate_distributions
from zorbi.pomdp.sparse import build_one_hot

MAX_ENTRIES = 2**27  # of time steps × states when every belief is stored, and of a parameter table


class HierarchicalHMM:
    """A hierarchical HMM whose levels have sizes k₀, k₁, …

    The leading axes of each table are the state's components above that table's level.

    - `start[d]` is (k₀, …, k_d): the vertical transition, which selects the first child.
    - `move[d]` is (k₀, …, k_d, k_d + 1): the horizontal transition to a sibling, with the exit
      probability in the last column. The top level has no exit column.
    - `emit` is (k₀, …, observations): the emission probabilities.

    A leading axis of length 1, or an omitted one, ties a table across parents, also in learning.
    """

    def __init__(
        self, start: Sequence[ArrayLike], move: Sequence[ArrayLike], emit: ArrayLike
    ) -> None:
        if not 0 < len(start) == len(move):
            raise UserError("`start` and `move` must each have a table for every level.")
        self.sizes = sizes = tuple(np.atleast_1d(table).shape[-1] for table in start)
        self.start = []
        self.move = []
        for level, size in enumerate(sizes):
            parent_shape = sizes[:level]
            column_count = size + (level > 0)
            self.start.append(
                _parse_probabilities(f"start[{level}]", start[level], parent_shape, (size,))
            )
            self.move.append(
                _parse_probabilities(
                    f"move[{level}]", move[level], parent_shape, (size, column_count)
                )
            )
        self.emit = _parse_probabilities("emit", emit, sizes, np.atleast_1d(emit).shape[-1:])
        self._leaf_count = math.prod(sizes)
        # The index in the tree of the first state of each level.
        self._level_offsets = np.cumsum([1, *np.cumprod(sizes)])

    @classmethod
    def random(cls, sizes: Sequence[int], observations: int, seed: int = 0) -> Self:
        """Return a model with random parameters, for `observations` symbols, to initialize EM."""
        rng = np.random.default_rng(seed)
        levels = range(len(sizes))
        start = [rng.dirichlet(np.ones(sizes[level]), sizes[:level]) for level in levels]
        move = [
            rng.dirichlet(np.ones(sizes[level] + (level > 0)), sizes[: level + 1])
            for level in levels
        ]
        return cls(start, move, rng.dirichlet(np.ones(observations), sizes))

    def log_likelihood(self, observations: ArrayLike) -> float:
        """Return the log probability of the sequence `observations`, or −∞ if it is impossible."""
        sequence = self._validate_sequence(observations, stores_beliefs=False)
        _, scales = self._run_filter(self._trees[0], self._prior, sequence, stored_count=1)
        with np.errstate(divide="ignore"):
            return float(np.log(scales).sum())

    def filter(self, observations: ArrayLike) -> np.ndarray:
        """Return (time steps, k₀, k₁, …): each belief given the observations up to its time."""
        beliefs, _ = self._run_forward_pass(self._validate_sequence(observations))
        return beliefs.reshape(-1, *self.sizes)

    def smooth(self, observations: ArrayLike) -> np.ndarray:
        """Return (time steps, k₀, k₁, …): each belief given the whole sequence."""
        sequence = self._validate_sequence(observations)
        posterior = self._combine_passes(
            sequence, self._run_forward_pass(sequence)[0], self._run_backward_pass(sequence)
        )
        return posterior.reshape(-1, *self.sizes)

    def viterbi(self, observations: ArrayLike) -> tuple[np.ndarray, float]:
        """Return the most probable state path, (time steps, levels), and its log probability.

        The maximum is over exits as well as states.
        """
        sequence = self._validate_sequence(observations)
        tree = self._trees[0]
        backpointers = np.zeros((len(sequence) + 1, len(tree.parent)), np.int32)
        with np.errstate(divide="ignore"):
            log_tree = StateTree(*tree[:3], *map(np.log, tree[3:]))
            messages = self._create_messages(np.log(self._prior))
            log_emissions = np.log(self._emissions)
        kernels.run_viterbi(log_tree, log_emissions, sequence, backpointers, messages)
        scores = messages.finished[-self._leaf_count :]
        first_leaf = self._level_offsets[-2]
        if scores.max() == -np.inf:
            self._run_forward_pass(sequence)  # raises, naming the first impossible observation
        path = [first_leaf + scores.argmax()]
        for row in backpointers[-2:0:-1]:
            path.append(row[path[-1]])
        leaves = np.array(path[::-1]) - first_leaf
        return np.column_stack(np.unravel_index(leaves, self.sizes)), float(scores.max())

    def learn(
        self, sequences: Iterable[ArrayLike], iterations: int = 100, tolerance: float = 1e-4
    ) -> Self:
        """Return the model that Baum–Welch fits to `sequences`, starting from this one.

        It stops after `iterations`, or when the log likelihood improves by less than `tolerance`.
        """
        validated = [self._validate_sequence(sequence) for sequence in sequences]
        model = self
        previous_log_likelihood = -np.inf
        for _ in range(iterations):
            model, log_likelihood = model._run_em_iteration(validated)
            if log_likelihood - previous_log_likelihood < tolerance:
                break
            previous_log_likelihood = log_likelihood
        return model

    def flattened(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the start, transition and emission matrices of the equivalent flat HMM."""
        validate_size(self._leaf_count**2, MAX_ENTRIES, "transitions", "The flattened model")
        unit_emissions = np.ones((1, self._leaf_count))
        single_step = np.zeros(1, np.int64)
        transition = np.eye(self._leaf_count)
        for row in transition:
            messages = self._create_messages(row)
            kernels.filter_sequence(
                self._trees[0], unit_emissions, single_step, row[None], np.empty(1), messages
            )
            row[:] = messages.entered[-self._leaf_count :]
        return self._prior.copy(), transition, self._emissions.T.copy()

    def sample(self, length: int, seed: int = 0) -> tuple[np.ndarray, np.ndarray]:
        """Return (length,) observations, and the (length, levels) states that emitted them."""
        rng = np.random.default_rng(seed)
        components = list[int]()
        samples = []

        def sample_index(table: np.ndarray) -> int:
            indices = zip(components, table.shape, strict=False)
            cumulative = table[tuple(component % size for component, size in indices)].cumsum()
            return int(np.searchsorted(cumulative, rng.random() * cumulative[-1], "right"))

        for _ in range(length):
            while len(components) < len(self.sizes):
                components.append(sample_index(self.start[len(components)]))
            samples.append([sample_index(self.emit), *components])
            for level in reversed(range(len(self.sizes))):
                successor = sample_index(self.move[level])
                if successor < self.sizes[level]:  # not the exit
                    components[level] = successor
                    break
                components.pop()
        table = np.array(samples, int).reshape(length, 1 + len(self.sizes))
        return table[:, 0], table[:, 1:]

    @cached_property
    def _trees(self) -> tuple[StateTree, StateTree]:
        """The state tree, and its time reversal."""
        sizes = self.sizes
        offsets = self._level_offsets
        levels = range(len(self.sizes))
        sibling_group = [
            np.arange(offsets[level + 1] - offsets[level]) // sizes[level] for level in levels
        ]
        parent = _concatenate_levels(
            [sibling_group[level] + (offsets[level - 1] if level else 0) for level in levels]
        )
        first_sibling = _concatenate_levels(
            [sibling_group[level] * sizes[level] + offsets[level] for level in levels]
        )
        move_offsets = np.cumsum(np.repeat([0, *sizes], [2, *np.diff(offsets)]))
        moves = [
            _broadcast_table(self.move[level][..., : sizes[level]], sizes[:level])
            for level in levels
        ]
        start = _concatenate_levels(
            [_broadcast_table(self.start[level], sizes[:level]) for level in levels]
        )
        exits = _concatenate_levels(
            [
                _broadcast_table(self.move[level][..., -1] * (level > 0), sizes[:level])
                for level in levels
            ]
        )
        forward, backward = (
            np.concatenate(tables, axis=None) for tables in (moves, [move.mT for move in moves])
        )
        topology = parent, first_sibling, move_offsets
        forward_tree = StateTree(*topology, forward, start, exits)
        backward_tree = StateTree(*topology, backward, exits, start)
        return forward_tree, backward_tree

    @cached_property
    def _prior(self) -> np.ndarray:
        prior = np.ones(())
        for start in self.start:
            prior = prior[..., None] * start
        return prior.ravel()

    @cached_property
    def _emissions(self) -> np.ndarray:
        return _broadcast_table(self.emit, self.sizes).reshape(self._leaf_count, -1).T.copy()

    def _validate_sequence(
        self, observations: ArrayLike, stores_beliefs: bool = True
    ) -> np.ndarray:
        sequence = np.asarray(observations)
        symbol_count = self.emit.shape[-1]
        if (
            sequence.ndim != 1
            or sequence.dtype.kind not in "iu"
            or not len(sequence)
            or not 0 <= sequence.min() <= sequence.max() < symbol_count
        ):
            raise UserError(
                f"A sequence must be one or more integers from 0 to {symbol_count - 1}."
            )
        validate_size(
            len(sequence) * self._leaf_count * stores_beliefs,
            MAX_ENTRIES,
            "time steps × states",
            "A sequence",
        )
        return np.array(sequence, np.int64)

    def _create_messages(self, entered: np.ndarray) -> TreeMessages:
        return TreeMessages(
            np.zeros(self._level_offsets[-1]), np.pad(entered, (self._level_offsets[-2], 0))
        )

    def _run_filter(
        self, tree: StateTree, prior: np.ndarray, sequence: np.ndarray, stored_count: int
    ) -> tuple[np.ndarray, np.ndarray]:
        """Return the last `stored_count` filtered beliefs, and each step's scaling factor."""
        beliefs = np.empty((stored_count, self._leaf_count))
        scales = np.empty(len(sequence))
        kernels.filter_sequence(
            tree, self._emissions, sequence, beliefs, scales, self._create_messages(prior)
        )
        return beliefs, scales

    def _run_forward_pass(self, sequence: np.ndarray) -> tuple[np.ndarray, float]:
        """Return the filtered beliefs, (time steps, leaves), and the log likelihood."""
        beliefs, scales = self._run_filter(self._trees[0], self._prior, sequence, len(sequence))
        if not scales.all():
            raise UserError(
                f"The sequence has probability 0 at observation {scales.argmin():,} in this model."
            )
        return beliefs, float(np.log(scales).sum())

    def _run_backward_pass(self, sequence: np.ndarray) -> np.ndarray:
        """Return, last step first, the scaled likelihood of the observations from each step on."""
        return self._run_filter(
            self._trees[1], np.ones(self._leaf_count), sequence[::-1].copy(), len(sequence)
        )[0]

    def _combine_passes(
        self, sequence: np.ndarray, forward: np.ndarray, backward: np.ndarray
    ) -> np.ndarray:
        """Turn `forward` into smoothed beliefs, in place. Both passes include each emission."""
        forward /= self._emissions.clip(min=1e-300)[sequence]
        forward *= backward[::-1]
        forward /= forward.sum(axis=1, keepdims=True)
        return forward

    def _run_em_iteration(self, sequences: list[np.ndarray]) -> tuple[Self, float]:
        """Return the model after one E-step and M-step, and the log likelihood before them."""
        tree = self._trees[0]
        sizes = self.sizes
        log_likelihood = 0.0
        counts = StateTree(*tree[:3], *map(np.zeros_like, tree[3:]))
        emission_counts = np.zeros_like(self._emissions)
        initial_counts = np.zeros(sizes)
        messages = (self._create_messages(self._prior), self._create_messages(self._prior))
        for sequence in sequences:
            forward, sequence_log_likelihood = self._run_forward_pass(sequence)
            backward = self._run_backward_pass(sequence)
            kernels.accumulate_counts(self._trees, forward, backward, messages, counts)
            posterior = self._combine_passes(sequence, forward, backward)
            emission_counts += build_one_hot(sequence, len(emission_counts)).T @ posterior
            initial_counts = initial_counts + posterior[0].reshape(sizes)
            log_likelihood = log_likelihood + sequence_log_likelihood
        start = []
        move = []
        for level, (begin, end) in enumerate(pairwise(self._level_offsets)):
            shape = sizes[: level + 1]
            level_initial_counts = initial_counts.reshape(*shape, -1).sum(axis=-1)
            start_counts = counts.start[begin:end].reshape(shape) + level_initial_counts
            move_span = slice(tree.move_offsets[begin], tree.move_offsets[end])
            move_counts = counts.horizontal[move_span].reshape(*shape, -1)
            exit_counts = counts.exit[begin:end].reshape(*shape, 1)[..., :level]
            start.append(_reestimate_table(self.start[level], start_counts))
            move.append(
                _reestimate_table(
                    self.move[level], np.concatenate([move_counts, exit_counts], axis=-1)
                )
            )
        emit = _reestimate_table(self.emit, emission_counts.T.reshape(*sizes, -1))
        return type(self)(start, move, emit), log_likelihood


def _parse_probabilities(
    parameter: str, values: ArrayLike, parent_shape: tuple[int, ...], level_shape: tuple[int, ...]
) -> np.ndarray:
    """Return `values` normalized along the last axis, or raise UserError naming `parameter`."""
    table = np.array(values, float, ndmin=len(parent_shape + level_shape))
    full_shape = parent_shape + level_shape
    validate_size(math.prod(full_shape), MAX_ENTRIES, "entries", f"`{parameter}`")
    leading = zip(table.shape, parent_shape, strict=False)
    if table.shape[len(parent_shape) :] != level_shape or any(
        size not in (1, required) for size, required in leading
    ):
        raise UserError(f"`{parameter}` has shape {np.shape(values)}, but must be {full_shape}.")
    validate_distributions(parameter, table)
    return table / table.sum(axis=-1, keepdims=True)


def _broadcast_table(table: np.ndarray, parent_shape: tuple[int, ...]) -> np.ndarray:
    return np.broadcast_to(table, parent_shape + table.shape[len(parent_shape) :])


def _concatenate_levels(levels: list[np.ndarray]) -> np.ndarray:
    """Return the per-level arrays concatenated, after a 0 for the root."""
    return np.concatenate([[0], *levels], axis=None)


def _reestimate_table(table: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """M-step: pool the counts of tied rows, and normalize. A row with no counts is unchanged."""
    pooled = counts.sum(tuple(np.flatnonzero(np.array(table.shape) == 1)), keepdims=True)
    totals = pooled.sum(axis=-1, keepdims=True)
    return np.divide(pooled, totals, out=table.copy(), where=totals > 0)
