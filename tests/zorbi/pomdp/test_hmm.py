from itertools import pairwise, product

import numpy as np
import pytest
from oracles import FlatHMM

from zorbi import UserError
from zorbi.pomdp import HierarchicalHMM


def generate_transition_probabilities(model, old, new):
    """Yield the probability of going from `old` to `new` by a horizontal move on each level."""
    levels = len(model.sizes)
    for level in range(levels):
        if old[:level] == new[:level]:
            exits = [
                model.move[lower_level][old[: lower_level + 1]][-1]
                for lower_level in range(level + 1, levels)
            ]
            starts = [
                model.start[lower_level][new[: lower_level + 1]]
                for lower_level in range(level + 1, levels)
            ]
            yield np.prod([model.move[level][old[: level + 1]][new[level]], *exits, *starts])


def build_flat_hmm(model, combine=sum):
    states = list(np.ndindex(model.sizes))
    initial = [np.prod([table[state[: table.ndim]] for table in model.start]) for state in states]
    transition = [
        [combine(generate_transition_probabilities(model, old, new)) for new in states]
        for old in states
    ]
    return FlatHMM(np.array(initial), np.array(transition), model.emit.reshape(len(states), -1))


@pytest.mark.parametrize("sizes", [(4,), (3, 4), (2, 3, 2), (2, 1, 3)])
def test_inference_equals_forward_backward_on_the_flat_model(sizes):
    model = HierarchicalHMM.random(sizes, observations=5, seed=1)
    oracle = build_flat_hmm(model)
    sequence, _ = model.sample(500)
    expected = oracle.compute_log_likelihood(sequence)
    assert model.log_likelihood(sequence) == pytest.approx(expected, abs=1e-9)
    np.testing.assert_allclose(model.flattened()[1], oracle.transition)
    np.testing.assert_allclose(
        model.smooth(sequence).reshape(500, -1), oracle.compute_posteriors(sequence), atol=1e-9
    )
    np.testing.assert_allclose(
        model.filter(sequence)[49].ravel(), oracle.compute_posteriors(sequence[:50])[-1], atol=1e-9
    )


def test_viterbi_finds_the_most_probable_of_all_paths():
    model = HierarchicalHMM.random((2, 3), observations=3, seed=2)
    sequence = [0, 2, 1, 1, 0]
    max_product_hmm = build_flat_hmm(model, combine=max)

    def compute_path_probability(path):
        transitions = [max_product_hmm.transition[step] for step in pairwise(path)]
        return (
            max_product_hmm.initial[path[0]]
            * np.prod(transitions)
            * max_product_hmm.emission[path, sequence].prod()
        )

    path = max(product(range(6), repeat=5), key=compute_path_probability)
    components, score = model.viterbi(sequence)
    assert components.tolist() == [list(divmod(state, 3)) for state in path]
    assert score == pytest.approx(np.log(compute_path_probability(path)))


def test_one_em_iteration_weights_each_probability_by_its_derivative():
    """An expected count is a probability times the log likelihood's derivative by it."""
    model = HierarchicalHMM.random((2, 2, 2), observations=3, seed=3)
    sequence, _ = model.sample(30)
    learned = model.learn([sequence], iterations=1)

    def compute_log_likelihood():
        oracle = build_flat_hmm(model)
        belief = oracle.initial
        for symbol in sequence:
            total = belief * oracle.emission[:, symbol]
            belief = total @ oracle.transition
        return np.log(total.sum())

    tables = zip(
        (*model.start, *model.move, model.emit),
        (*learned.start, *learned.move, learned.emit),
        strict=True,
    )
    baseline = compute_log_likelihood()
    for table, learned_table in tables:
        counts = np.zeros(table.shape)
        for index in np.ndindex(table.shape):
            table[index] *= 1 + 1e-6
            counts[index] = compute_log_likelihood() - baseline
            table[index] /= 1 + 1e-6
        np.testing.assert_allclose(learned_table, counts / counts.sum(-1, keepdims=True), atol=1e-4)


def test_learning_recovers_a_tied_table():
    def build_tied_hmm(move):
        emit = np.eye(4).reshape(2, 2, 4)
        return HierarchicalHMM([[0.5, 0.5], [1, 0]], [[[0, 1], [1, 0]], move], emit)

    expected = [[0.7, 0.3, 0], [0, 0.5, 0.5]]
    sequence, _ = build_tied_hmm(expected).sample(4_000)
    learned = build_tied_hmm(np.full((2, 3), 1 / 3)).learn([sequence[:2_000]])
    np.testing.assert_allclose(learned.move[1], [expected], atol=0.04)


def test_an_impossible_sequence_is_rejected_with_its_index():
    model = HierarchicalHMM([[1, 0]], [[[0, 1], [1, 0]]], np.eye(2))
    assert model.log_likelihood([0, 1, 1]) == -np.inf
    for method in model.smooth, model.viterbi:
        with pytest.raises(UserError, match="observation 2 "):
            method([0, 1, 1])
    with pytest.raises(UserError, match="from 0 to 1"):
        model.filter([0, 2])
