"""`zorbi run` and `zorbi resume`: run one simulation to completion."""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

import zorbi
from zorbi.cli.options import (
    OutputDirectoryOption,
    OverwriteOption,
    WorldArgument,
    add_setting_options,
    collect_setting_overrides,
)
from zorbi.cli.progress import show_progress_bar
from zorbi.cli.signals import handle_sigterm_as_interrupt
from zorbi.scenario.plugins import PLUGIN_SETTINGS
from zorbi.scenario.settings.execution import EXECUTION_SETTINGS


@add_setting_options
def run_simulation(
    world: WorldArgument,
    output_directory: OutputDirectoryOption,
    overwrite: OverwriteOption = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Resume this run if DIR already contains it.")
    ] = False,
    **settings: Any,
) -> None:
    """Simulate a fleet in a world. Options override a scenario file."""
    overrides = collect_setting_overrides(settings)

    def open_simulation() -> zorbi.Simulation:
        return zorbi.Simulation(
            world, out=output_directory, overwrite=overwrite, resume=resume, **overrides
        )

    _run_to_completion(open_simulation, output_directory)


@partial(add_setting_options, setting_names=EXECUTION_SETTINGS | PLUGIN_SETTINGS)
def resume_simulation(
    run_directory: Annotated[
        Path, typer.Argument(metavar="DIR", help="The output directory of the run.")
    ],
    **settings: Any,
) -> None:
    """Resume a run from its latest checkpoint, on any number of actors."""
    overrides = collect_setting_overrides(settings)
    _run_to_completion(lambda: zorbi.Simulation.resume(run_directory, **overrides), run_directory)


def _run_to_completion(
    open_simulation: Callable[[], zorbi.Simulation], output_directory: Path
) -> None:
    """Open the simulation while the progress bar is shown, run it, and print its result."""
    handle_sigterm_as_interrupt()
    with show_progress_bar("Running") as report_progress, open_simulation() as simulation:
        result = simulation.run(report_progress)
    report_hint = f". See {output_directory / 'report.html'}" if result.work else ""
    print(f"{result}\nWritten to {output_directory}{report_hint}")
