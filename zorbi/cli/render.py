"""`zorbi render`: write a recorded run as an animated GIF."""

import os
from pathlib import Path
from typing import Annotated

import typer

from worlds.errors import UserError
from zorbi.cli.options import OverwriteOption
from zorbi.cli.progress import show_progress_bar

DEFAULT_MAX_FRAMES = 250

_DIRECTORY_HELP = "The output directory of a run recorded with --paths."
_OUT_HELP = "The file to write. Default: DIR/run.gif."
_TO_HELP = "The last tick. Default: the end of the run."
_EVERY_HELP = f"Ticks per frame. Default: the fewest that give at most {DEFAULT_MAX_FRAMES} frames."
_SIZE_HELP = "The maximum width and height of the map."


def render_animation(
    run_directory: Annotated[Path, typer.Argument(metavar="DIR", help=_DIRECTORY_HELP)],
    output_path: Annotated[
        Path | None, typer.Option("--out", metavar="FILE.gif", help=_OUT_HELP)
    ] = None,
    first_tick: Annotated[
        int, typer.Option("--from", min=0, metavar="TICK", help="The first tick.")
    ] = 0,
    last_tick: Annotated[
        int | None, typer.Option("--to", min=0, metavar="TICK", help=_TO_HELP)
    ] = None,
    ticks_per_frame: Annotated[
        int | None, typer.Option("--every", min=1, metavar="N", help=_EVERY_HELP)
    ] = None,
    max_size_pixels: Annotated[
        int, typer.Option("--size", min=64, max=4_096, metavar="PIXELS", help=_SIZE_HELP)
    ] = 800,
    frames_per_second: Annotated[
        int, typer.Option("--fps", min=1, max=50, metavar="N", help="Frames per second.")
    ] = 20,
    overwrite: OverwriteOption = False,
) -> None:
    """Render a recorded run as an animated GIF."""
    from zorbi.simulation.replay import Replay
    from zorbi.viewer.animation import write_gif

    output_path = output_path or run_directory / "run.gif"
    if output_path.suffix.lower() != ".gif":
        raise UserError(f"{output_path}: the file name given to --out must end in .gif.")
    if os.path.lexists(output_path) and not overwrite:
        raise UserError(f"{output_path}: it exists. Choose another --out, or pass --overwrite.")

    replay = Replay(run_directory)
    if replay.paths is None:
        raise UserError(f"{run_directory}: paths were not recorded. Run it again with --paths.")
    if last_tick is None:
        last_tick = replay.ticks
    if not first_tick <= last_tick <= replay.ticks:
        raise UserError(
            f"{run_directory}: --from {first_tick:,} --to {last_tick:,} is not a range within "
            f"the run's ticks, 0 to {replay.ticks:,}."
        )
    if ticks_per_frame is None:
        ticks_per_frame = (last_tick - first_tick) // DEFAULT_MAX_FRAMES + 1

    ticks = range(first_tick, last_tick + 1, ticks_per_frame)
    with show_progress_bar("Rendering") as report_progress:
        write_gif(replay, ticks, output_path, max_size_pixels, frames_per_second, report_progress)
    print(f"Written to {output_path}: {len(ticks):,} frames")
