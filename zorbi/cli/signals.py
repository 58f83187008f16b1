"""Signal handling for long-running commands."""

import signal


def handle_sigterm_as_interrupt() -> None:
    """Make SIGTERM raise KeyboardInterrupt, as Ctrl-C does, so that cleanup code runs."""
    signal.signal(signal.SIGTERM, signal.default_int_handler)
