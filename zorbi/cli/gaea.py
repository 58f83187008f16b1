"""`zorbi gaea`: start the browser viewer."""

from pathlib import Path
from typing import Annotated, Any

import typer

from zorbi.cli.options import add_setting_options, collect_setting_overrides
from zorbi.cli.signals import handle_sigterm_as_interrupt

_SOURCE_HELP = "A world or scenario to run, or the output directory of a run to replay."
_PORT_HELP = "The port on 127.0.0.1; 0 selects a free one."
_OUT_HELP = "Each saved session gets a new subdirectory of DIR."


@add_setting_options
def launch_viewer(
    source: Annotated[str | None, typer.Argument(metavar="[WORLD|DIR]", help=_SOURCE_HELP)] = None,
    port: Annotated[
        int, typer.Option("--port", min=0, max=65_535, metavar="P", help=_PORT_HELP)
    ] = 0,
    open_browser: Annotated[
        bool, typer.Option("--browser/--no-browser", help="Open the page in a browser.")
    ] = True,
    output_directory: Annotated[Path, typer.Option("--out", metavar="DIR", help=_OUT_HELP)] = Path(
        "runs/gaea"
    ),
    **settings: Any,
) -> None:
    """View, inspect and edit a simulation in the browser."""
    from zorbi.viewer.server import open_listening_socket, serve_session
    from zorbi.viewer.session import ViewerSession

    handle_sigterm_as_interrupt()
    with (
        open_listening_socket(port) as listener,
        ViewerSession(source, collect_setting_overrides(settings), output_directory) as session,
    ):
        serve_session(session, listener, open_browser)
