"""`zorbi study`: comparative experiments. The one subcommand is `zorbi study gamma`."""

from typing import Annotated, Any

import typer

from zorbi.cli.options import (
    OutputDirectoryOption,
    OverwriteOption,
    SeedCountOption,
    VaryOption,
    add_setting_options,
    collect_setting_overrides,
    parse_vary_options,
)
from zorbi.cli.progress import show_progress_bar
from zorbi.cli.signals import handle_sigterm_as_interrupt

app = typer.Typer(no_args_is_help=True, help="Run experiments that compare algorithms.")

_WORLD_HELP = "A map or scenario. Default: an open grid with a moving wall."


def _declare_list_option(flag: str, help_text: str, default_text: str) -> Any:
    return typer.Option(flag, metavar="A,B,…", help=help_text, show_default=default_text)


@app.command("gamma")
@add_setting_options
def run_gamma_study(
    output_directory: OutputDirectoryOption,
    world: Annotated[str | None, typer.Argument(metavar="[WORLD]", help=_WORLD_HELP)] = None,
    strategies: Annotated[
        str | None, _declare_list_option("--strategies", "Names, or FILE.py:Class.", "all five")
    ] = None,
    sizes: Annotated[
        str | None, _declare_list_option("--sizes", "Side lengths of the grid, in cells.", "32,64")
    ] = None,
    delays: Annotated[
        str | None, _declare_list_option("--delays", "Message latencies, in ticks.", "0,10,50")
    ] = None,
    losses: Annotated[
        str | None, _declare_list_option("--losses", "Message loss probabilities.", "0,0.3")
    ] = None,
    vary: VaryOption = None,
    seed_count: SeedCountOption = 3,
    overwrite: OverwriteOption = False,
    **settings: Any,
) -> None:
    """Compare strategies for maintaining Γ, over sizes, delays, losses and seeds.

    Each run is a Ray task with one CPU. --actors limits the number of concurrent runs.
    """
    from zorbi.studies.gamma.run import study_gamma

    handle_sigterm_as_interrupt()
    with show_progress_bar("Runs") as report_progress:
        result = study_gamma(
            world,
            strategies=strategies,
            sizes=sizes,
            delays=delays,
            losses=losses,
            vary=parse_vary_options(vary or []),
            seeds=seed_count,
            out=output_directory,
            overwrite=overwrite,
            progress=report_progress,
            **collect_setting_overrides(settings),
        )
    report_path = output_directory / "report.html"
    print(f"{result}\n\nThe report, with plots and confidence intervals, is {report_path}")
