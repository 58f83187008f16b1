"""Gymnasium's toy-text environments, which expose their transition tables, as MDPs."""

import warnings
from collections.abc import Mapping
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from worlds.errors import UserError
from zorbi.pomdp.model import (
    Model,
    Outcomes,
    build_identity_sensor,
    build_numeric_names,
    normalize_rows,
)

TERMINAL_STATE = "end"  # the absorbing state of a terminated episode
_ACTIONS = {
    "TaxiEnv": ("south", "north", "east", "west", "pickup", "dropoff"),
    "FrozenLakeEnv": ("left", "down", "right", "up"),
    "CliffWalkingEnv": ("up", "right", "down", "left"),
}


def load_toy_text(name: str, arguments: Mapping[str, Any]) -> Model:
    try:
        import gymnasium
    except ImportError as error:
        raise UserError(
            f"{name}: this needs Gymnasium. In zorbi's checkout, run: pip install '.[rl]'"
        ) from error
    try:
        with warnings.catch_warnings(action="ignore"):
            environment = gymnasium.make(name, **arguments)
    except (gymnasium.error.Error, TypeError, ValueError, LookupError, ImportError) as error:
        raise UserError(f"{name}: {str(error).partition(' was raised from')[0]}") from error
    return from_gymnasium(environment)


def from_gymnasium(environment: Any) -> Model:
    """Return the MDP of `environment`, undiscounted and with no step limit."""
    unwrapped = environment.unwrapped
    name = environment.spec.id if environment.spec else type(unwrapped).__name__
    if not (hasattr(unwrapped, "P") and hasattr(unwrapped, "initial_state_distrib")):
        raise UserError(f"{name}: it has no transition table, unlike Taxi-v4 or FrozenLake-v1.")
    if getattr(unwrapped, "fickle_passenger", False):
        raise UserError(f"{name}: its transition table does not model `fickle_passenger`.")
    terminal_state = len(unwrapped.P)
    action_count = len(unwrapped.P[0])
    transitions = [
        (
            action * (terminal_state + 1) + state,
            terminal_state if terminated else next_state,
            probability,
            reward,
        )
        for state in range(terminal_state)
        for action in range(action_count)
        for probability, next_state, reward, terminated in unwrapped.P[state][action]
        if probability
    ]
    transitions += [
        (action * (terminal_state + 1) + terminal_state, terminal_state, 1, 0)
        for action in range(action_count)
    ]
    row, column, probability, reward = np.array(transitions, float).T
    if not ((probability > 0).all() and np.isfinite(probability * reward).all()):
        raise UserError(f"{name}: these arguments give probabilities outside [0, 1].")
    coordinates = (row.astype(int), column.astype(int))
    shape = (action_count * (terminal_state + 1), terminal_state + 1)
    transition = csr_array((probability, coordinates), shape)
    weighted_rewards = csr_array((probability * reward, coordinates), shape)
    states = (*(f"s{state}" for state in range(terminal_state)), TERMINAL_STATE)
    action_names = _ACTIONS.get(type(unwrapped).__name__, build_numeric_names(action_count))
    outcome_rewards = weighted_rewards.data / transition.data
    transition = normalize_rows(transition)
    sensor = build_identity_sensor(terminal_state + 1, action_count)
    tables = transition, sensor, Outcomes.from_tables(transition, sensor, name), outcome_rewards
    start = np.append(unwrapped.initial_state_distrib, 0)
    return Model(name, states, action_names, states, *tables, start, discount=1.0, is_observed=True)
