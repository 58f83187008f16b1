"""Inference in a hierarchical HMM, as a dynamic Bayesian network (Murphy and Paskin).

One time step passes messages up the tree (exits), between siblings (horizontal transitions) and
down (vertical transitions). Its cost is the sum of the squared sizes of the sibling groups; the
flat HMM's is the squared leaf count. The backward step is the same, with starts and exits swapped.
"""

from typing import NamedTuple

import numpy as np

from worlds.jit import inlined, kernel


class StateTree(NamedTuple):
    """States in level order, after a root at 0. Siblings are adjacent, and leaves come last."""

    parent: np.ndarray  # (states,) int64
    first_sibling: np.ndarray  # (states,) int64: the first state of its sibling group
    move_offsets: np.ndarray  # (states + 1,) int64: where its entries of `horizontal` begin
    horizontal: np.ndarray  # (transitions,) probabilities of moving to each sibling
    start: np.ndarray  # (states,) probability of being entered, given that its parent is
    exit: np.ndarray  # (states,) probability of exiting, given that it has finished


class TreeMessages(NamedTuple):
    """The messages of one time step."""

    finished: np.ndarray  # (states,) probability that the state has finished
    entered: np.ndarray  # (states,) probability that the state is entered next


@inlined
def _propagate_messages(tree: StateTree, leaf_belief: np.ndarray, messages: TreeMessages) -> None:
    """Overwrite `messages` with those of one time step from `leaf_belief`."""
    finished, entered = messages
    first_leaf = len(finished) - len(leaf_belief)
    for state in range(len(finished)):
        finished[state] = leaf_belief[state - first_leaf] if state >= first_leaf else 0
        entered[state] = 0
    for state in range(len(finished) - 1, 0, -1):
        mass = finished[state]
        moves = tree.horizontal[tree.move_offsets[state] : tree.move_offsets[state + 1]]
        finished[tree.parent[state]] += mass * tree.exit[state]
        siblings = entered[tree.first_sibling[state] :]
        for sibling_index in range(len(moves)):
            siblings[sibling_index] += mass * moves[sibling_index]
    for state in range(1, len(finished)):
        entered[state] += entered[tree.parent[state]] * tree.start[state]


@kernel
def filter_sequence(
    tree: StateTree,
    emissions: np.ndarray,
    sequence: np.ndarray,
    beliefs: np.ndarray,
    scales: np.ndarray,
    messages: TreeMessages,
) -> None:
    """Run the scaled forward algorithm, filling `beliefs` and `scales`.

    `beliefs` is a ring buffer of (rows, leaves). `scales` receives each observation's probability
    given the previous ones. `emissions` is (observations, leaves). On entry, `messages.entered`
    holds the prior.
    """
    prior = messages.entered[len(messages.entered) - emissions.shape[1] :]
    for time in range(len(sequence)):
        belief = beliefs[time % len(beliefs)]
        likelihood = emissions[sequence[time]]
        total = 0.0
        for leaf in range(len(belief)):
            belief[leaf] = prior[leaf] * likelihood[leaf]
            total += belief[leaf]
        scales[time] = total
        factor = 1 / total if total else 0.0
        for leaf in range(len(belief)):
            belief[leaf] *= factor
        _propagate_messages(tree, belief, messages)


@kernel
def accumulate_counts(
    trees: tuple[StateTree, StateTree],
    forward_beliefs: np.ndarray,
    backward_beliefs: np.ndarray,
    messages: tuple[TreeMessages, TreeMessages],
    counts: StateTree,
) -> None:
    """E-step: add the expected horizontal transitions, starts and exits to `counts`.

    `trees` and `messages` are (forward, backward) pairs. `forward_beliefs` and `backward_beliefs`
    are the results of `filter_sequence` on the two trees.
    """
    tree = trees[0]
    forward, backward = messages
    first_leaf = len(tree.parent) - forward_beliefs.shape[1]
    for time in range(len(forward_beliefs) - 1):
        _propagate_messages(tree, forward_beliefs[time], forward)
        _propagate_messages(trees[1], backward_beliefs[len(forward_beliefs) - 2 - time], backward)
        total = 0.0
        for leaf in range(first_leaf, len(tree.parent)):
            total += forward.entered[leaf] * backward.finished[leaf]
        for state in range(1, len(tree.parent)):
            parent = tree.parent[state]
            move_offset = tree.move_offsets[state]
            finished = forward.finished[state] / total
            counts.exit[state] += finished * tree.exit[state] * backward.entered[parent]
            counts.start[state] += (
                forward.entered[parent] * tree.start[state] * backward.finished[state] / total
            )
            for sibling_index in range(tree.move_offsets[state + 1] - move_offset):
                backward_message = backward.finished[tree.first_sibling[state] + sibling_index]
                counts.horizontal[move_offset + sibling_index] += (
                    finished * tree.horizontal[move_offset + sibling_index] * backward_message
                )


@kernel
def run_viterbi(
    log_tree: StateTree,
    log_emissions: np.ndarray,
    sequence: np.ndarray,
    backpointers: np.ndarray,
    messages: TreeMessages,
) -> None:
    """Run the max-sum form of the forward pass. `messages.finished` ends with the leaves' scores.

    Row t + 1 of `backpointers` receives the leaf at time t from which each state is best entered.
    Row 0 is scratch space.
    """
    finished, entered = messages
    first_leaf = len(finished) - log_emissions.shape[1]
    for time in range(len(sequence)):
        finish_source = backpointers[0]
        entry_source = backpointers[time + 1]
        for state in range(len(finished)):
            is_leaf = state >= first_leaf
            finished[state] = (
                entered[state] + log_emissions[sequence[time], state - first_leaf]
                if is_leaf
                else -np.inf
            )
            finish_source[state] = state
            entered[state] = -np.inf
        for state in range(len(finished) - 1, 0, -1):
            parent = log_tree.parent[state]
            move_offset = log_tree.move_offsets[state]
            exit_score = finished[state] + log_tree.exit[state]
            if exit_score > finished[parent]:
                finished[parent] = exit_score
                finish_source[parent] = finish_source[state]
            for sibling_index in range(log_tree.move_offsets[state + 1] - move_offset):
                sibling = log_tree.first_sibling[state] + sibling_index
                move_score = finished[state] + log_tree.horizontal[move_offset + sibling_index]
                if move_score > entered[sibling]:
                    entered[sibling] = move_score
                    entry_source[sibling] = finish_source[state]
        for state in range(1, len(finished)):
            parent = log_tree.parent[state]
            start_score = entered[parent] + log_tree.start[state]
            if start_score > entered[state]:
                entered[state] = start_score
                entry_source[state] = entry_source[parent]
