"""Batched belief updates. A batch is a (beliefs, S) array.

Each observation is processed separately, over its support: the states in which it has positive
probability. That keeps every product dense, and small when observations are informative.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import Model
from zorbi.pomdp.sparse import RowSampler, build_one_hot

MAX_SENSOR_ENTRIES = 2**26
_BLOCK_ENTRIES = 2**18  # dot products per block, sized to fit the CPU cache

# (beliefs, true states) to actions
type SimulationPolicy = Callable[[np.ndarray, np.ndarray], np.ndarray]


class ObservationUpdate(NamedTuple):
    """Unnormalized posteriors after one observation. Each sums to the observation's probability."""

    observation: int
    rows: np.ndarray  # (rows,) indices of the predicted beliefs in which it is possible
    states: np.ndarray  # (support,) indices of the states that the columns of `mass` stand for
    mass: np.ndarray  # (rows, support)


class BeliefFilter:
    """The Bayes filter of one model: b′(s′) ∝ Pr(o|a,s′) Σ Pr(s′|s,a) b(s)."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.action_count, self.state_count = model.reward.shape
        self._transposed_transitions = [
            csr_array(transition.T) for transition in model.action_transitions
        ]
        self._by_observation = by_observation = csr_array(model.sensor.T)
        by_state = by_observation @ build_one_hot(
            np.tile(np.arange(self.state_count), self.action_count), self.state_count
        )
        # (O, S): 1 where the observation is possible
        self.support_mask = by_state.sign().sorted_indices()
        self.supports = np.split(
            self.support_mask.indices.astype(int), self.support_mask.indptr[1:-1]
        )
        entry_count = self.action_count * self.support_mask.nnz
        validate_size(entry_count, MAX_SENSOR_ENTRIES, "observation probabilities", model.name)
        self.likelihoods = [
            self._build_likelihoods(observation) for observation in range(len(self.supports))
        ]

    def predict_beliefs(self, beliefs: np.ndarray, actions: np.ndarray) -> np.ndarray:
        """Return (beliefs, S): the prediction step of each belief under its entry of `actions`."""
        predicted = np.empty_like(beliefs)
        for action in np.unique(actions):
            rows = actions == action
            predicted[rows] = (self._transposed_transitions[action] @ beliefs[rows].T).T
        return predicted

    def predict_all_actions(self, beliefs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return the prediction step of every belief under every action, and each row's action.

        The row index is action · len(beliefs) + belief.
        """
        columns = np.ascontiguousarray(beliefs.T)
        predicted = np.concatenate(
            [(transposed @ columns).T for transposed in self._transposed_transitions]
        )
        return predicted, np.repeat(np.arange(self.action_count), len(beliefs))

    def iterate_observation_updates(
        self, predicted: np.ndarray, actions: np.ndarray
    ) -> Iterator[ObservationUpdate]:
        """Yield the correction step of `predicted` for each observation that is possible."""
        has_mass = predicted.max(axis=0) > 0
        for observation, states in enumerate(self.supports):
            if (is_active := has_mass[states]).any():
                mass = (
                    predicted[:, states[is_active]]
                    * self.likelihoods[observation][:, is_active][actions]
                )
                if len(rows := np.flatnonzero(mass.any(axis=1))):
                    yield ObservationUpdate(observation, rows, states[is_active], mass[rows])

    def simulate_beliefs(
        self,
        select_actions: SimulationPolicy,
        trajectory_count: int,
        max_steps: int,
        rng: np.random.Generator,
    ) -> Iterator[np.ndarray]:
        """Yield the beliefs of the running trajectories at each step, until all have terminated."""
        model = self.model
        outcomes = self.model.outcomes
        sampler = RowSampler(outcomes.probabilities, rng)
        state = rng.choice(self.state_count, trajectory_count, p=model.start)
        beliefs = np.tile(model.start, (trajectory_count, 1))
        for _ in range(max_steps):
            yield beliefs
            is_running = beliefs @ ~model.is_terminal > 1e-9
            if not is_running.any():
                return
            beliefs = beliefs[is_running]
            state = state[is_running]
            actions = select_actions(beliefs, state)
            augmented_state = sampler.sample_columns(actions * self.state_count + state)
            state = outcomes.state[augmented_state]
            beliefs = self.update_beliefs(beliefs, actions, outcomes.observation[augmented_state])

    def update_beliefs(
        self, beliefs: np.ndarray, actions: np.ndarray, observations: np.ndarray
    ) -> np.ndarray:
        """Return (beliefs, S): the posterior of each belief after its action and observation."""
        predicted = self.predict_beliefs(beliefs, actions)
        updated = np.zeros_like(beliefs)
        for observation in np.unique(observations):
            rows = np.flatnonzero(observations == observation)[:, None]
            states = self.supports[observation]
            likelihood = self.likelihoods[observation][actions[rows[:, 0]]]
            updated[rows, states] = (predicted[rows, states] + 1e-30) * likelihood
        updated /= updated.sum(axis=1, keepdims=True)
        # Tiny probabilities slow the arithmetic, and make equivalent beliefs distinct.
        updated[updated < 1e-15] = 0
        return updated

    def _build_likelihoods(self, observation: int) -> np.ndarray:
        """Return (A, support): the probability of `observation` in each state of its support."""
        table = self._by_observation
        states = self.supports[observation]
        span = slice(*table.indptr[observation : observation + 2])
        action, state = np.divmod(table.indices[span], self.state_count)
        likelihood = np.zeros((self.action_count, len(states)))
        likelihood[action, np.searchsorted(states, state)] = table.data[span]
        return likelihood


def find_best_vectors(rows: np.ndarray, vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return, for each of `rows`, the column of `vectors` with the maximum dot product.

    The results are the column indices and the dot products, each (rows,).
    """
    best_indices = np.empty(len(rows), int)
    best_values = np.empty(len(rows))
    block_row_count = max(_BLOCK_ENTRIES // vectors.shape[1], 32)
    for first_row in range(0, len(rows), block_row_count):
        block = slice(first_row, first_row + block_row_count)
        products = rows[block] @ vectors
        best_indices[block] = products.argmax(axis=1)
        best_values[block] = products[np.arange(len(products)), best_indices[block]]
    return best_indices, best_values


def compute_horizon(discount: float, min_weight: float, max_steps: int) -> int:
    """Return the step count t at which discountᵗ falls to `min_weight`, within [2, `max_steps`]."""
    return int(
        np.clip(np.log(min_weight) / np.log(np.clip(discount, 1e-9, 1 - 1e-9)), 2, max_steps)
    )


def find_distinct_beliefs(
    beliefs: np.ndarray, resolution: float = 1e-7
) -> tuple[np.ndarray, np.ndarray]:
    """Group the beliefs that are equal when rounded to multiples of `resolution`.

    Return the index of each group's first belief, and each belief's group.
    """
    hashes = np.rint(beliefs / resolution) @ np.random.default_rng(0).random(beliefs.shape[1])
    return np.unique(hashes.round(6), return_index=True, return_inverse=True)[1:]
