"""`zorbi inspect`: describe and plot a scenario without running it."""

import os
from pathlib import Path
from typing import Annotated, Any

import typer

from worlds.errors import UserError
from zorbi.cli.options import (
    OverwriteOption,
    WorldArgument,
    add_setting_options,
    collect_setting_overrides,
)

# Not derived from the world's name, because the image of a ROS map may have that name.
_DEFAULT_FIGURE_PATH = Path("zorbi-world.png")
_OUT_HELP = f"The figure to write. Default: {_DEFAULT_FIGURE_PATH}, unless it exists."


@add_setting_options
def inspect_scenario(
    world: WorldArgument,
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.png", help=_OUT_HELP)
    ] = None,
    overwrite: OverwriteOption = False,
    **settings: Any,
) -> None:
    """Describe and plot a world or scenario as zorbi loads it, without running it."""
    from zorbi.plotting import figures
    from zorbi.scenario.loading import resolve_scenario
    from zorbi.studies.inspection import ScenarioInspection

    figure_path = output_path or _DEFAULT_FIGURE_PATH
    if figure_path.suffix.lower() != ".png":
        raise UserError(f"{figure_path}: the file name given to --out must end in .png.")
    can_write_figure = overwrite or not os.path.lexists(figure_path)
    conflict_message = (
        f"{figure_path} exists, and is left as it is. Choose another --out, or pass --overwrite."
    )
    if output_path and not can_write_figure:
        raise UserError(conflict_message)

    scenario, _ = resolve_scenario(world, collect_setting_overrides(settings))
    inspection = ScenarioInspection(scenario)
    if figure_path.resolve() in (path.resolve() for path in inspection.source_paths):
        raise UserError(f"{figure_path}: this is an input file of the world. Choose another --out.")
    if can_write_figure:
        figure_path.parent.mkdir(parents=True, exist_ok=True)
        figures.save_figure(inspection.build_figure(), figure_path)
    print(inspection)
    print(f"Figure written to {figure_path}" if can_write_figure else conflict_message)
