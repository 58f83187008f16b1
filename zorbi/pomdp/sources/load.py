"""Loading a model from a file path, a Gymnasium id or a world specification."""

import re
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from worlds.errors import UserError
from worlds.readers.paths import suggest_file
from zorbi.pomdp.model import Model
from zorbi.pomdp.sources.cassandra import read_pomdp
from zorbi.pomdp.sources.toy_text import load_toy_text

# A colon is excluded, because it would make Gymnasium import a module.
_ENVIRONMENT_PATTERN = re.compile(r"([\w-]+/)?[\w-]+-v\d+")
_WORLD_PATTERN = re.compile(
    r"\s*[a-z]{2,}\s*:[^/\\]*|.*\.(map|txt|ya?ml|scen|task|json)", re.I | re.S
)


def load(
    source: str | Path,
    *,
    discount: float | None = None,
    env: Mapping[str, Any] | None = None,
    goal: tuple[int, int] | None = None,
    start: tuple[int, int] | None = None,
    trans_prob: float | None = None,
    sensor_noise: float | None = None,
) -> Model:
    """Return the model of a .pomdp file, a Gymnasium environment's id, or a zorbi world.

    `discount` replaces the model's. `env` holds the environment's keyword arguments. `goal`,
    `start`, `trans_prob` and `sensor_noise` apply only to worlds.
    """
    name = str(source)
    path = Path(source)
    is_environment = bool(_ENVIRONMENT_PATTERN.fullmatch(name)) and not path.is_file()
    is_world = bool(_WORLD_PATTERN.fullmatch(name)) and ".pomdp" not in name.lower()
    if env and not is_environment:
        raise UserError(f"{name}: --env is for Gymnasium environments, such as Taxi-v4.")
    if not is_world and (goal, start, trans_prob, sensor_noise) != (None,) * 4:
        raise UserError(f"{name}: --goal, --start, --trans-prob and --sensor-noise are for worlds.")
    if is_environment:
        model = load_toy_text(name, env or {})
    elif is_world:
        from worlds.load import load_world
        from zorbi.pomdp.sources.grid_world import build_grid_world_model

        probabilities = 1.0 if trans_prob is None else trans_prob, sensor_noise or 0.0
        model = build_grid_world_model(name, load_world(name).grid, goal, start, *probabilities)
    elif path.is_file():
        model = read_pomdp(path)
    else:
        hint = " A model is a .pomdp file, an environment such as Taxi-v4, or a world."
        raise UserError(f"{name}: there is no such file.{suggest_file(path) or hint}")
    return model if discount is None else model.replace_discount(discount)
