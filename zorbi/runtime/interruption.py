"""Stopping a run early, on a signal, a time limit or a full disk, so that it can be resumed."""

import errno
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

STOP_SIGNALS = signal.SIGINT, signal.SIGTERM


class Stopped(Exception):
    """A run ended early. If it has an output directory, it can be resumed from there.

    `is_planned` is true if it reached its `time_limit`, which is not a failure.
    """

    def __init__(self, message: str, is_planned: bool = False) -> None:
        super().__init__(message)
        self.is_planned = is_planned


@contextmanager
def catch_stop_signals(is_enabled: bool) -> Iterator[Callable[[], bool]]:
    """Yield a function that returns whether SIGINT (Ctrl-C) or SIGTERM has been received.

    A second SIGINT raises KeyboardInterrupt. Only the main thread can catch signals.
    """
    received_signals: list[int] = []

    def record_signal(signal_number: int, _frame: object) -> None:
        if signal_number == signal.SIGINT and signal_number in received_signals:
            raise KeyboardInterrupt
        received_signals.append(signal_number)

    previous_handlers = {}
    if is_enabled and threading.current_thread() is threading.main_thread():
        for signal_number in STOP_SIGNALS:
            previous_handlers[signal_number] = signal.signal(signal_number, record_signal)
    try:
        yield lambda: bool(received_signals)
    finally:
        for signal_number, handler in previous_handlers.items():
            signal.signal(signal_number, handler)


@contextmanager
def add_resume_instructions(output_directory: Path | None) -> Iterator[None]:
    """Re-raise Stopped, or a full disk, as a Stopped whose message has the command to resume."""
    instructions = f" Resume with: zorbi resume {output_directory}" if output_directory else ""
    try:
        yield
    except Stopped as stop:
        raise Stopped(f"{stop}{instructions}", stop.is_planned) from None
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        raise Stopped(
            f"{output_directory or error.filename}: {error.strerror}. "
            f"Existing checkpoints are intact, so free some disk space.{instructions}"
        ) from None
