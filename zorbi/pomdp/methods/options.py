"""Options and semi-Markov planning, for fully observable models.

V(s) = max over choices c of R(s, c) + Σ γᵗ Pr(s′, t | s, c) V(s′). A choice is an action or an
option. An `OptionModel` is the multi-time model of either, with the sum over t already taken.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from worlds.errors import UserError
from zorbi.pomdp.controller import Controller, ControllerBuilder
from zorbi.pomdp.model import ROW_TOLERANCE, Model
from zorbi.pomdp.occupancy import solve_absorption, solve_discounted_sum
from zorbi.pomdp.sparse import build_diagonal, build_one_hot, gather_entries

_MAX_PLANNING_DISCOUNT = 1 - 1e-7  # replaces a discount of 1, so that every policy has a value
_TIE_TOLERANCE = 1e-10


class OptionModel(NamedTuple):
    """The multi-time model of an action or an option."""

    reward: np.ndarray  # (S,) expected discounted reward until termination
    transition: csr_array  # (S, S) discounted probability of terminating in each state
    initiation_set: np.ndarray  # (S,) bool


@dataclass(frozen=True, eq=False)
class Option:
    """An option: a policy π, and a probability β of terminating on entering each state.

    The initiation set is the states whose row of `policy` is not all 0. Outside it, the option
    always terminates.
    """

    name: str
    choices: Sequence[int | Option]  # action indices, and other options
    policy: np.ndarray  # (S, choices) π
    stop: np.ndarray  # (S,) β

    @property
    def initiation_set(self) -> np.ndarray:
        return self.policy.sum(axis=1) > 0

    @property
    def termination_probabilities(self) -> np.ndarray:
        return np.where(self.initiation_set, self.stop, 1.0)


class OptionModelCache:
    """Maps an action index or an option to its model, which is computed on first use."""

    def __init__(self, model: Model) -> None:
        discount = min(model.discount, _MAX_PLANNING_DISCOUNT)
        all_states = np.ones_like(model.is_terminal)
        self._state_count = len(model.states)
        self._models: dict[int | Option, OptionModel] = {
            action: OptionModel(model.reward[action], discount * transition, all_states)
            for action, transition in enumerate(model.action_transitions)
        }

    def __getitem__(self, choice: int | Option) -> OptionModel:
        if choice not in self._models:
            if not isinstance(choice, Option):
                raise UserError(f"An option chooses action {choice!r}, which the model lacks.")
            self._models[choice] = self._compute_model(choice)
        return self._models[choice]

    def _compute_model(self, option: Option) -> OptionModel:
        choice_models = [self[choice] for choice in option.choices]
        policy = option.policy
        stop = option.stop
        policy_shape = self._state_count, len(choice_models)
        if policy.shape != policy_shape or stop.shape != (self._state_count,):
            shapes = f"{policy_shape} and {(self._state_count,)}"
            raise UserError(f"Option {option.name!r}: `policy` and `stop` need shapes {shapes}.")
        is_normalized = abs(policy.sum(axis=1) - option.initiation_set) <= ROW_TOLERANCE
        if not (is_normalized.all() and (policy >= 0).all() and (abs(stop - 0.5) <= 0.5).all()):
            raise UserError(f"Option {option.name!r}: `policy` and `stop` must be probabilities.")
        reward = np.zeros(self._state_count)
        transition = csr_array((self._state_count, self._state_count))
        for probability, choice_model in zip(policy.T, choice_models, strict=True):
            if probability[~choice_model.initiation_set].any():
                raise UserError(
                    f"Option {option.name!r} starts another outside its initiation set."
                )
            reward = reward + probability * choice_model.reward
            transition = transition + build_diagonal(probability) @ choice_model.transition
        continuing = transition @ build_diagonal(1 - option.termination_probabilities)
        terminating = transition @ build_diagonal(option.termination_probabilities)
        return OptionModel(
            solve_discounted_sum(continuing, reward),
            solve_absorption(continuing, terminating),
            option.initiation_set,
        )


def run_policy_iteration(
    option_models: Sequence[OptionModel], is_terminal: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the optimal index into `option_models` and the optimal value, each (S,).

    Where `is_terminal` is true, or no option can start, the index is -1 and the value 0.
    """
    reward = np.array(
        [np.where(model.initiation_set, model.reward, -np.inf) for model in option_models]
    )
    transition = vstack([model.transition for model in option_models], format="csr")
    states = np.arange(len(is_terminal))
    is_active = ~is_terminal & np.isfinite(reward).any(axis=0)
    policy = reward.argmax(axis=0)
    previous_total = -np.inf
    while True:
        policy_transition = build_diagonal(is_active) @ transition[policy * len(states) + states]
        value = solve_discounted_sum(
            policy_transition, np.where(is_active, reward[policy, states], 0)
        )
        q_values = reward + (transition @ value).reshape(reward.shape)
        is_improved = is_active & (
            q_values.max(axis=0) - _TIE_TOLERANCE * (1 + abs(value)) > q_values[policy, states]
        )
        # The sum of values can fail to increase only through rounding.
        if not is_improved.any() or value.sum() <= previous_total:
            return np.where(is_active, policy, -1), value
        policy[is_improved] = q_values[:, is_improved].argmax(axis=0)
        previous_total = value.sum()


def build_deterministic_option(
    name: str, choices: Sequence[int | Option], choice_indices: np.ndarray
) -> Option:
    """Return the option that takes `choices[choice_indices[s]]` in s, and terminates at -1."""
    used_indices, column = np.unique(np.append(choice_indices, -1), return_inverse=True)
    policy = build_one_hot(column[:-1] - 1, len(used_indices) - 1).toarray()
    return Option(
        name, [choices[index] for index in used_indices[1:]], policy, np.zeros(len(choice_indices))
    )


def build_option_controller(model: Model, root: Option) -> Controller:
    """Return the controller that executes `root` indefinitely, and calls its nested options."""
    builder = ControllerBuilder(model.actions, model.observations, model.name)
    names = {root: root.name}
    pending = [root]
    for option in pending:
        name = names[option]
        builder.add_node(name)
        choice_nodes = []
        for choice_index, choice in enumerate(option.choices):
            if isinstance(choice, Option) and choice not in names:
                is_duplicate = choice.name in names.values()
                names[choice] = f"{choice.name} #{len(names)}" if is_duplicate else choice.name
                pending.append(choice)
            label = names[choice] if isinstance(choice, Option) else model.actions[choice]
            choice_nodes.append(f"{name}/{choice_index} {label}")
            if isinstance(choice, Option):
                builder.add_call(choice_nodes[-1], label)
            else:
                builder.add_action(choice_nodes[-1], choice)
        _add_option_edges(builder, option, name, choice_nodes, is_root=option is root)
    return builder.build_controller()


def _add_option_edges(
    builder: ControllerBuilder, option: Option, name: str, choice_nodes: list[str], is_root: bool
) -> None:
    """Add an option's edges. It is a BRANCH node on the observed state.

    An option that can terminate inside its initiation set has a second BRANCH node, for β.
    """
    fallback_node = f"{name}/{'idle' if is_root else 'exit'}"
    return_node = name
    builder.add_edge(name, None, fallback_node)
    if is_root:
        builder.add_action(fallback_node, 0)
        builder.add_edge(fallback_node, None, name)
    for state, choice_index, probability in zip(
        *gather_entries(csr_array(option.policy), np.arange(len(option.stop))), strict=True
    ):
        builder.add_edge(name, state, choice_nodes[choice_index], probability)
    if len(stop_states := np.flatnonzero(option.initiation_set & (option.stop > 0))):
        builder.add_edge(return_node := f"{name}/stop?", None, name)
        for state in stop_states.tolist():
            builder.add_edge(return_node, state, fallback_node, option.stop[state])
            builder.add_edge(return_node, state, name, 1 - option.stop[state])
    for choice_node in choice_nodes:
        builder.add_edge(choice_node, None, return_node)
