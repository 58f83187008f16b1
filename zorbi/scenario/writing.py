"""Serializing a scenario as TOML, and a grid as a MovingAI map."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import tomli_w

from zorbi.scenario.loading import rewrite_file_paths
from zorbi.scenario.model import Scenario
from zorbi.scenario.plugins import resolve_plugin_paths


def format_scenario_toml(
    scenario: Scenario, resolve_path: Callable[[Path], Path] = Path.absolute
) -> str:
    """Return the non-default settings as TOML, with `resolve_path` applied to each input path.

    `method` is replaced by the settings that it implies. Otherwise, on loading, its preset would
    overwrite any setting that the user had set back to its default.
    """
    settings = scenario.model_dump(mode="json", exclude_defaults=True, exclude={"method"})
    rewrite_file_paths(settings, lambda path: resolve_path(Path(path)).as_posix())
    resolve_plugin_paths(settings, Path.cwd())
    # tomli-w would write short events as one inline array, to which [[events]] cannot be appended.
    events = [{"kind": event["kind"]} | event for event in settings.pop("events", ())]
    return "\n[[events]]\n".join(_format_table(table) for table in [settings, *events])


def _format_table(table: dict[str, Any]) -> str:
    """Return TOML with each array on one line, where tomli-w would write a line per element.

    It escapes newlines in strings, so the replacements match only the syntax of arrays.
    """
    toml_text = tomli_w.dumps(table, indent=0)
    return toml_text.replace("[\n", "[").replace(",\n]", "]").replace(",\n", ", ")


def format_movingai_map(is_free: np.ndarray) -> str:
    """Return the text of a .map file for `is_free`, (height, width) bool."""
    height, width = is_free.shape
    rows = np.pad(np.where(is_free, b".", b"@"), ((0, 0), (0, 1)), constant_values=b"\n")
    return f"type octile\nheight {height}\nwidth {width}\nmap\n{rows.tobytes().decode()}"
