"""Writing a model in Cassandra's .pomdp format, at full precision."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from zorbi.pomdp.model import Model, build_numeric_names


def write_pomdp(model: Model, path: str | Path) -> None:
    """Write `model` to `path`. A fully observable model is written with no observations."""
    with Path(path).open("w", encoding="utf-8") as file:
        file.writelines(f"{line}\n" for line in _generate_lines(model))


def _generate_lines(model: Model) -> Iterator[str]:
    yield f"discount: {_format_number(model.discount)}"
    yield f"values: {'cost' if model.is_cost else 'reward'}"
    yield f"states: {_format_names(model.states)}"
    yield f"actions: {_format_names(model.actions)}"
    if not model.is_observed:
        yield f"observations: {_format_names(model.observations)}"
    yield f"start: {' '.join(map(_format_number, model.start))}\n"
    yield from _generate_probability_lines("T", model, model.transition, model.states)
    if not model.is_observed:
        yield from _generate_probability_lines("O", model, model.sensor, model.observations)
    yield from _generate_reward_lines(model)


def _generate_probability_lines(
    table_name: str, model: Model, rows: csr_array, columns: tuple[str, ...]
) -> Iterator[str]:
    entries = rows.tocoo()
    for row, column, probability in zip(
        entries.row.tolist(), entries.col, entries.data, strict=True
    ):
        action, state = divmod(row, len(model.states))
        index_text = f"{model.actions[action]} : {model.states[state]} : {columns[column]}"
        yield f"{table_name}: {index_text} {_format_number(probability)}"
    yield ""


def _generate_reward_lines(model: Model) -> Iterator[str]:
    """Yield one `R:` entry per action and state, or one per outcome if their rewards differ."""
    action, state, next_state, observation = model.outcomes.compute_coordinates()
    rewards = 0 - model.outcome_rewards if model.is_cost else model.outcome_rewards
    row_offsets = model.outcomes.probabilities.indptr[:-1]
    is_constant = np.minimum.reduceat(rewards, row_offsets) == np.maximum.reduceat(
        rewards, row_offsets
    )
    is_shared = is_constant[action * len(model.states) + state]
    is_written = ~is_shared
    is_written[row_offsets] = True
    for index in np.flatnonzero(is_written & (rewards != 0)):
        outcome = [model.states[next_state[index]], model.observations[observation[index]]]
        outcome = (["*", "*"] if is_shared[index] else outcome)[: 2 - model.is_observed]
        index_text = " : ".join(
            [model.actions[action[index]], model.states[state[index]], *outcome]
        )
        yield f"R: {index_text} {_format_number(rewards[index])}"


def _format_names(names: tuple[str, ...]) -> str:
    return str(len(names)) if names == build_numeric_names(len(names)) else " ".join(names)


def _format_number(number: float) -> str:
    """Format `number` to round-trip exactly, with no exponent, which some parsers reject."""
    return np.format_float_positional(number, trim="0")
