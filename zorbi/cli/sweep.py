"""`zorbi sweep`: parameter sweeps and fleet sizing."""

from typing import Annotated, Any

import typer

import zorbi
from zorbi.cli.options import (
    OutputDirectoryOption,
    OverwriteOption,
    SeedCountOption,
    VaryOption,
    WorldArgument,
    add_setting_options,
    collect_setting_overrides,
    parse_vary_options,
)
from zorbi.cli.progress import show_progress_bar
from zorbi.cli.signals import handle_sigterm_as_interrupt

_TARGET_HELP = "Report the smallest fleet that delivers within this time: ticks, or as 10min."
_PERCENTILE_HELP = "The percentile of delivery time that must meet --target."


@add_setting_options
def run_sweep(
    world: WorldArgument,
    output_directory: OutputDirectoryOption,
    vary: VaryOption = None,
    seed_count: SeedCountOption = 5,
    target: Annotated[
        str | None, typer.Option("--target", metavar="TIME", help=_TARGET_HELP)
    ] = None,
    percentile: Annotated[
        float, typer.Option("--percentile", metavar="X", help=_PERCENTILE_HELP)
    ] = 95,
    overwrite: OverwriteOption = False,
    **settings: Any,
) -> None:
    """Sweep settings over several seeds, and find the fleet size that meets a target.

    Each run is a Ray task with one CPU. --actors limits the number of concurrent runs.
    """
    handle_sigterm_as_interrupt()
    with show_progress_bar("Runs") as report_progress:
        result = zorbi.sweep(
            world,
            parse_vary_options(vary or []),
            seeds=seed_count,
            target=target,
            percentile=percentile,
            out=output_directory,
            overwrite=overwrite,
            progress=report_progress,
            **collect_setting_overrides(settings),
        )
    print(f"{result}\n\nThe report, with every assumption, is {output_directory / 'report.html'}")
