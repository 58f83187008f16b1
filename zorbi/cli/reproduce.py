"""`zorbi reproduce`: run the experiments of the thesis."""

from functools import partial
from typing import Annotated, Any

import typer

from zorbi.cli.options import (
    OutputDirectoryOption,
    OverwriteOption,
    add_setting_options,
    collect_setting_overrides,
)
from zorbi.cli.progress import show_progress_bar
from zorbi.cli.signals import handle_sigterm_as_interrupt

_NAMES_HELP = "Sections such as 6.1, or experiments such as 6.1-20x20. Default: all."


@partial(add_setting_options, setting_names=("actors", "address"))
def reproduce_thesis(
    output_directory: OutputDirectoryOption,
    experiment_names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME]...", help=_NAMES_HELP)
    ] = None,
    seed_count: Annotated[
        int, typer.Option("--seeds", metavar="N", help="Runs per arm of an experiment.")
    ] = 10,
    overwrite: OverwriteOption = False,
    **settings: Any,
) -> None:
    """Run the thesis's experiments, and report whether its conclusions hold.

    Each run is a Ray task with one CPU. --actors limits the number of concurrent runs.
    """
    from zorbi.studies.thesis.reproduce import reproduce

    handle_sigterm_as_interrupt()
    with show_progress_bar("Runs") as report_progress:
        result = reproduce(
            *(experiment_names or ()),
            seeds=seed_count,
            out=output_directory,
            overwrite=overwrite,
            progress=report_progress,
            **collect_setting_overrides(settings),
        )
    print(f"{result}\nThe report, with every figure, is {output_directory / 'report.html'}")
