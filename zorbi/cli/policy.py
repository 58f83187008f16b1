"""`zorbi policy`: export the greedy policy of a stored run."""

import re
from pathlib import Path
from typing import Annotated

import typer

import zorbi
from worlds.errors import UserError


def export_policy(
    run_directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="The output directory of a finished run.")
    ],
    goals: Annotated[
        list[str], typer.Option("--goal", metavar="X,Y", help="A goal cell. Repeatable.")
    ],
    output_path: Annotated[
        Path, typer.Option("--out", metavar="FILE.npy", help="The array file to write.")
    ],
) -> None:
    """Write a run's greedy actions as an int8 array of shape (goals, height, width).

    Actions are 0 north, 1 south, 2 east and 3 west; -1 means no action.
    """
    import numpy as np

    if output_path.exists() and not _is_policy_file(output_path):
        raise UserError(
            f"{output_path}: it exists and is not a policy file, so it was not replaced. "
            "Choose another --out."
        )
    actions = zorbi.policy_of(run_directory, [_parse_goal(goal) for goal in goals])
    output_path.parent.mkdir(parents=True, exist_ok=True)
    with output_path.open("wb") as file:
        np.save(file, actions)
    print(f"Written to {output_path}: int8 {actions.shape}")


def _is_policy_file(path: Path) -> bool:
    import numpy as np

    try:
        actions = np.lib.format.open_memmap(path, "r")
    except ValueError, OSError:
        return False
    return actions.dtype == np.int8 and actions.ndim == 3


def _parse_goal(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"\s*(-?\d{1,9})\s*,\s*(-?\d{1,9})\s*", text)
    if not match:
        raise UserError(f"--goal {text}: expected a column and a row, such as 3,7.")
    return int(match[1]), int(match[2])
