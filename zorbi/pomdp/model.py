"""A sparse tabular POMDP.

S, A and O are the numbers of states, actions and observations. Row a·S + s of a table is action a
in state s.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array, eye_array, vstack

from worlds.errors import UserError
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.sparse import build_diagonal, count_row_entries, find_reachable, gather_entries

if TYPE_CHECKING:
    from worlds.grid import Grid

MAX_NAMES = 2**20  # states, actions or observations
MAX_ROWS = 2**22  # states × actions
MAX_OUTCOMES = 2**24  # possible (action, state, next state, observation)
MAX_REWARD = 1e15
MAX_DISCOUNT = 0.99999  # the maximum below 1
ROW_TOLERANCE = 1e-4  # how far from 1 a distribution may sum


class GridWorld(NamedTuple):
    """The map of a model whose states are a world's cells."""

    grid: Grid
    cells: np.ndarray  # (S,) the cell index of each state


class Outcomes(NamedTuple):
    """The joint distribution Pr(s′, o | s, a), over augmented states.

    An *augmented state* is a state and the observation made on entering it. The first S are the
    states with no observation yet, which has observation index O.
    """

    probabilities: csr_array  # (A·S, augmented states), indexed by the action and the current state
    # (A·S, augmented states), indexed by the action and its next state
    sensor_probabilities: csr_array
    state: np.ndarray  # (augmented states,)
    observation: np.ndarray  # (augmented states,)

    @classmethod
    def from_tables(cls, transition: csr_array, sensor: csr_array, source: str) -> Self:
        row_count, state_count = transition.shape
        observation_count = sensor.shape[1]
        transitions = gather_entries(transition, np.arange(row_count))
        sensor_row = transitions.row // state_count * state_count + transitions.column
        validate_size(
            int(count_row_entries(sensor)[sensor_row].sum()), MAX_OUTCOMES, "outcomes", source
        )
        observed = gather_entries(sensor, np.arange(row_count))
        pairs, pair_index = np.unique(
            observed.row % state_count * observation_count + observed.column, return_inverse=True
        )
        shape = row_count, state_count + len(pairs)
        to_sensor_row = csr_array(
            (transitions.weight, sensor_row, transition.indptr), (row_count, row_count)
        )
        sensor_probabilities = csr_array(
            (observed.weight, state_count + pair_index, sensor.indptr), shape
        )
        state = np.concatenate([np.arange(state_count), pairs // observation_count])
        observation = np.concatenate(
            [np.full(state_count, observation_count), pairs % observation_count]
        )
        return cls(
            (to_sensor_row @ sensor_probabilities).sorted_indices(),
            sensor_probabilities,
            state,
            observation,
        )

    def compute_coordinates(self) -> tuple[np.ndarray, np.ndarray, np.ndarray, np.ndarray]:
        """Return each outcome's action, state, next state and observation, each (outcomes,)."""
        row, augmented_state, _ = gather_entries(
            self.probabilities, np.arange(self.probabilities.shape[0])
        )
        state_count = np.count_nonzero(self.observation == self.observation[0])
        return (
            row // state_count,
            row % state_count,
            self.state[augmented_state],
            self.observation[augmented_state],
        )


@dataclass(frozen=True, eq=False, repr=False)
class Model:
    """A POMDP, or an MDP if `is_observed`. Create one with `load` or `Model.of`."""

    name: str
    states: tuple[str, ...]
    actions: tuple[str, ...]
    observations: tuple[str, ...]
    transition: csr_array  # (A·S, S)
    sensor: csr_array  # (A·S, O): the observation model, indexed by the action and its next state
    outcomes: Outcomes
    outcome_rewards: np.ndarray  # (outcomes,) in the order of `outcomes.probabilities.data`
    start: np.ndarray  # (S,)
    discount: float
    is_observed: bool = False  # each observation is the state, including the initial state
    is_cost: bool = False  # the file gave costs, which `outcome_rewards` holds negated
    grid_world: GridWorld | None = None  # set if the states are a world's cells

    @classmethod
    def of(
        cls,
        transition: ArrayLike,
        sensor: ArrayLike | None,
        reward: ArrayLike,
        discount: float,
        start: ArrayLike | None = None,
    ) -> Self:
        """Build a model from `transition` (A, S, S), `sensor` (A, S, O) and `reward` (A, S).

        With `sensor` None it is an MDP. `start` is the (S,) start belief, uniform by default.
        """
        dense_transition = np.asarray(transition, float)
        rewards = np.asarray(reward, float)
        if rewards.ndim != 2 or not rewards.size or not (abs(rewards) <= MAX_REWARD).all():
            raise UserError(f"`reward` must be (actions, states), and within ±{MAX_REWARD:g}.")
        action_count, state_count = rewards.shape
        transition_table = _parse_distributions(
            "transition", dense_transition, (action_count, state_count, state_count)
        )
        if sensor is None:
            sensor_table = build_identity_sensor(state_count, action_count)
        else:
            shape = action_count, state_count, *np.shape(sensor)[-1:]
            sensor_table = _parse_distributions("sensor", np.asarray(sensor, float), shape)
        start_belief = (
            np.full(state_count, 1 / state_count) if start is None else np.asarray(start, float)
        )
        start_belief = _parse_distributions("start", start_belief, (state_count,)).toarray()[0]
        outcomes = Outcomes.from_tables(transition_table, sensor_table, "model")
        outcome_rewards = rewards[outcomes.compute_coordinates()[:2]]
        names = (
            build_numeric_names(state_count),
            build_numeric_names(action_count),
            build_numeric_names(sensor_table.shape[1]),
        )
        model = cls(
            "model",
            *names,
            transition_table,
            sensor_table,
            outcomes,
            outcome_rewards,
            start_belief,
            0,
            sensor is None,
        )
        return model.replace_discount(discount)

    def __repr__(self) -> str:
        observability = (
            "all observed" if self.is_observed else f"{len(self.observations):,} observations"
        )
        sizes = f"{len(self.states):,} states, {len(self.actions):,} actions, {observability}"
        return f"{self.name}: {sizes}, discount {self.discount:g}"

    @cached_property
    def reward(self) -> np.ndarray:
        """(A, S): the expected immediate reward."""
        table = self.outcomes.probabilities
        total = np.add.reduceat(table.data * self.outcome_rewards, table.indptr[:-1])
        return total.reshape(len(self.actions), -1)

    @cached_property
    def action_transitions(self) -> list[csr_array]:
        """The (S, S) transition matrix of each action."""
        state_count = len(self.states)
        return [
            self.transition[action * state_count : (action + 1) * state_count]
            for action in range(len(self.actions))
        ]

    @cached_property
    def is_terminal(self) -> np.ndarray:
        """(S,) bool: the states that are absorbing, with zero reward, under every action."""
        rows = np.arange(self.transition.shape[0])
        is_absorbing = (
            self.transition[rows, rows % len(self.states)].reshape(self.reward.shape) == 1
        )
        has_zero_reward = (
            np.add.reduceat(abs(self.outcome_rewards), self.outcomes.probabilities.indptr[:-1]) == 0
        )
        return np.all(is_absorbing & has_zero_reward.reshape(is_absorbing.shape), axis=0)

    @cached_property
    def initial_augmented_states(self) -> np.ndarray:
        """(S,): the augmented state of an episode that starts in each state."""
        return np.arange(len(self.states)) + self.is_observed * len(self.states)

    def replace_discount(self, discount: float) -> Self:
        """Return a copy of the model with this `discount`."""
        if not 0 <= discount <= 1:
            raise UserError(f"{self.name}: the discount is {discount:g}, but must be from 0 to 1.")
        return replace(self, discount=float(discount))

    def validate_discount(self) -> None:
        """Raise UserError if the discount exceeds MAX_DISCOUNT.

        A discount of 1 is accepted if the state is observed and every episode can terminate.
        """
        if self.discount <= MAX_DISCOUNT:
            return
        terminal_states = np.flatnonzero(self.is_terminal)
        reverse_graph = sum(transition.T for transition in self.action_transitions)
        is_episodic = (
            self.is_observed
            and len(terminal_states)
            and find_reachable(reverse_graph, terminal_states).all()
        )
        if not (is_episodic and self.discount == 1):
            raise UserError(
                f"{self.name}: with a discount of {self.discount:.12g}, the return can be "
                f"unbounded. Pass a discount of at most {MAX_DISCOUNT}, such as --discount 0.95."
            )


def build_numeric_names(count: int) -> tuple[str, ...]:
    return tuple(map(str, range(count)))


def build_identity_sensor(state_count: int, action_count: int) -> csr_array:
    """Return (A·S, S): the observation model in which the observation is the state."""
    return vstack([eye_array(state_count, format="csr")] * action_count, format="csr")


def normalize_rows(table: csr_array) -> csr_array:
    """Scale each row to sum to 1. A row that does so to within rounding is left bit-identical."""
    totals = table.sum(axis=1)
    return (
        build_diagonal(np.where(abs(totals - 1) < 1e-14, 1, 1 / totals)) @ table
    ).sorted_indices()


def validate_distributions(parameter: str, table: np.ndarray) -> None:
    """Raise UserError, naming `parameter`, unless `table` sums to 1 along its last axis."""
    if not ((table >= 0).all() and (abs(table.sum(axis=-1) - 1) <= ROW_TOLERANCE).all()):
        raise UserError(f"`{parameter}` must hold probabilities that sum to 1 along its last axis.")


def _parse_distributions(parameter: str, table: np.ndarray, shape: tuple[int, ...]) -> csr_array:
    if table.shape != shape:
        raise UserError(f"`{parameter}` has shape {table.shape}, but must be {shape}.")
    validate_distributions(parameter, table)
    return normalize_rows(csr_array(table.reshape(-1, shape[-1])))
