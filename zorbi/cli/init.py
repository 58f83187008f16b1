"""`zorbi init`: write a scenario template."""

import os
import shlex
from pathlib import Path
from typing import Annotated

import typer

from worlds.errors import UserError

_WORLD_HELP = "A map or instance file, or a generator."


def create_scenario_file(
    path: Annotated[Path, typer.Argument(metavar="FILE.toml")] = Path("scenario.toml"),
    world: Annotated[
        str, typer.Option("--world", metavar="WORLD", help=_WORLD_HELP)
    ] = "warehouse:54x26",
) -> None:
    """Write a commented scenario template. An existing file is never replaced."""
    from worlds.load import is_generator, load_world
    from zorbi.scenario.template import build_scenario_template

    if path.suffix.lower() != ".toml":
        raise UserError(f"{path}: a scenario file name must end in .toml. For a map, use --world.")
    load_world(world)  # reject an invalid world before any file is written
    if not (is_generator(world) or Path(world).is_absolute()):
        # Paths in a scenario file are relative to the directory of that file.
        world = Path(os.path.relpath(world, path.parent.resolve())).as_posix()
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("x", encoding="utf-8") as file:
            file.write(build_scenario_template(world))
    except OSError as error:
        reason = (
            "it already exists and was not replaced" if os.path.lexists(path) else error.strerror
        )
        raise UserError(f"{path}: {reason}. Choose another name.") from None
    print(f"Written to {path}. Run it with: zorbi run {shlex.quote(str(path))} --out out")
