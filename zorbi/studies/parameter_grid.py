"""The parameter grid of a sweep: the Cartesian product of the varied settings, and the seeds."""

import itertools
import math
import re
from collections.abc import Iterable, Mapping
from decimal import Decimal
from typing import Any

from worlds.errors import UserError
from zorbi.scenario.loading import resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.scenario.plugins import assign_unique_plugin_names
from zorbi.scenario.schema import format_setting_path, parse_setting_path

MAX_RUNS = 10_000

_NUMBER_PATTERN = r"\s*(-?\d{1,15}(?:\.\d{0,15})?|\.\d{1,15})\s*"
# For these settings, 10:30 is a time of day and not a range.
_TIME_OF_DAY_SETTINGS = "at", "until", "warm_up", "start"
# The settings that cannot be varied, each with the reason.
_FIXED_SETTINGS = {
    "seed": "set `seeds`, the number of consecutive seeds starting at `seed`",
    "actors": "results do not depend on it",
    "address": "results do not depend on it",
}


def build_parameter_grid(
    vary: Mapping[str, str | Iterable[Any]], seed_count: int
) -> list[dict[str, Any]]:
    """Return every combination of one value for each setting in `vary`.

    `robots` varies fastest. `seed_count` is used only to check the total against MAX_RUNS.
    """
    axes: dict[str, list[Any]] = {}
    for setting_path, values in vary.items():
        name = format_setting_path(parse_setting_path(setting_path))
        if name in _FIXED_SETTINGS:
            raise UserError(f"`{name}` cannot be varied: {_FIXED_SETTINGS[name]}.")
        if name in axes:
            raise UserError(f"`{name}` cannot be varied twice. Give its values in one list.")
        axes[name] = _list_distinct_values(name, values)
    if "robots" in axes:
        axes["robots"] = axes.pop("robots")  # move it to the last axis
    run_count = seed_count * math.prod(map(len, axes.values()))
    if run_count > MAX_RUNS:
        raise UserError(
            f"The sweep has {run_count:,} runs; the limit is {MAX_RUNS:,}. "
            "Use fewer values or seeds."
        )
    return [dict(zip(axes, values, strict=True)) for values in itertools.product(*axes.values())]


def validate_seed_count(seed_count: int) -> None:
    if type(seed_count) is not int or seed_count < 1:
        raise UserError(
            f"`seeds` cannot be {seed_count!r}: it is the number of seeds, an integer of 1 or more."
        )


def build_seed_scenarios(scenario: Scenario, seed_count: int) -> list[Scenario]:
    """Return a copy of `scenario` for each of `seed_count` consecutive seeds from its own."""
    seeds = range(scenario.seed, scenario.seed + seed_count)
    return [resolve_scenario(scenario, {"seed": seed})[0] for seed in seeds]


def _list_distinct_values(name: str, values: str | Iterable[Any]) -> list[Any]:
    """Return the values of setting `name`, from comma-separated text, an iterable or a scalar."""
    if isinstance(values, str):
        items = filter(None, map(str.strip, values.split(",")))
        values = (value for item in items for value in _parse_item(name, item))
    elif not isinstance(values, Iterable):
        values = [values]
    values = itertools.islice(values, MAX_RUNS + 1)  # a range may be too long to hold in memory
    # `tolist` converts NumPy values to Python's. Keying on `repr` allows unhashable values.
    python_values = (value.tolist() if hasattr(value, "tolist") else value for value in values)
    distinct_values = list({repr(value): value for value in python_values}.values())
    if not distinct_values:
        raise UserError(f"`{name}` has no values. Give them as 10,20,30 or 10:60:10.")
    return assign_unique_plugin_names(distinct_values)


def _parse_item(name: str, text: str) -> Iterable[Any]:
    """Parse a number or an inclusive range FIRST:LAST[:STEP]. Other text is a single value."""
    if re.fullmatch(_NUMBER_PATTERN, text):
        return [_convert_decimal(Decimal(text))]
    range_match = re.fullmatch(rf"{_NUMBER_PATTERN}:{_NUMBER_PATTERN}(?::{_NUMBER_PATTERN})?", text)
    if not range_match or name.rpartition(".")[2] in _TIME_OF_DAY_SETTINGS:
        return [text]
    first, last, step = map(Decimal, range_match.groups(default="1"))
    if step <= 0 or last < first:
        raise UserError(
            f"`{name}`: the range {text} is empty. "
            "Write FIRST:LAST:STEP, with FIRST ≤ LAST and STEP > 0."
        )
    value_count = int((last - first) / step) + 1
    return (_convert_decimal(first + step * index) for index in range(value_count))


def _convert_decimal(value: Decimal) -> int | float:
    return int(value) if value == int(value) else float(value)
