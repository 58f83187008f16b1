"""Text formatting that the studies share."""

from collections.abc import Mapping, Sequence
from typing import Any

from zorbi.results.formatting import format_count


def format_settings(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {value}" for name, value in settings.items())


def format_runs(configuration_count: int, seeds: Sequence[int]) -> str:
    """Return, for example, "10 runs with seeds 0 to 4". `seeds` are consecutive."""
    seed_range = f"seeds {seeds[0]} to {seeds[-1]}" if len(seeds) > 1 else f"seed {seeds[0]}"
    return f"{format_count(configuration_count * len(seeds), 'run')} with {seed_range}"


def align_columns(rows: Sequence[Sequence[str]]) -> list[str]:
    """Return one line of text per row, with right-aligned columns."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return ["  ".join(map(str.rjust, row, widths, strict=True)) for row in rows]
