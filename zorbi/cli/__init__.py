"""The `zorbi` command line: one module per subcommand.

Each command imports NumPy, numba, Ray and matplotlib inside its function, so that `zorbi --help`
starts quickly. Command names and flags are public API and are always string literals: renaming a
function or a parameter does not change them. A command's docstring is its `--help` text.
"""

import logging
import re
import sys
from typing import Annotated, NoReturn

import typer

from worlds.errors import UserError
from zorbi import __version__
from zorbi.cli import (
    gaea,
    init,
    inspect,
    layout,
    policy,
    pomdp,
    render,
    reproduce,
    run,
    study,
    sweep,
)
from zorbi.runtime.garbage_collection import reduce_gc_frequency
from zorbi.runtime.interruption import Stopped

_CONTROL_CHARACTER_PATTERN = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # except tab and newline

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False)
app.command("run")(run.run_simulation)
app.command("resume")(run.resume_simulation)
app.command("gaea")(gaea.launch_viewer)
app.command("render")(render.render_animation)
app.command("sweep")(sweep.run_sweep)
app.command("inspect")(inspect.inspect_scenario)
app.command("init")(init.create_scenario_file)
app.command("policy")(policy.export_policy)
app.command("reproduce")(reproduce.reproduce_thesis)
app.command("layout")(layout.evaluate_layout)
app.add_typer(study.app, name="study")
app.add_typer(pomdp.app, name="pomdp")


def _print_version(is_requested: bool) -> None:
    if is_requested:
        print(f"zorbi {__version__}")
        raise typer.Exit


@app.callback()
def _declare_global_options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    """Simulate robot fleets that learn to navigate large, stochastic grid worlds."""


def main() -> None:
    """Run a command. Exit status 2 means invalid input; 1 means a failure or an interruption."""
    reduce_gc_frequency()
    logging.basicConfig(format="zorbi: %(message)s")
    try:
        app(prog_name="zorbi")
    except UserError as error:
        # The message may quote an input file, whose control characters must not reach the terminal.
        _exit_with_message(_escape_control_characters(str(error)), exit_status=2)
    except Stopped as stop:
        _exit_with_message(str(stop), exit_status=0 if stop.is_planned else 1)
    except MemoryError:
        _exit_with_message("out of memory. Use a smaller world or fewer robots.", exit_status=1)
    except OSError as error:
        _exit_with_message(str(error), exit_status=1)


def _escape_control_characters(text: str) -> str:
    return _CONTROL_CHARACTER_PATTERN.sub(lambda match: repr(match[0])[1:-1], text)


def _exit_with_message(message: str, exit_status: int) -> NoReturn:
    print(f"zorbi: {message}", file=sys.stderr)
    sys.exit(exit_status)
