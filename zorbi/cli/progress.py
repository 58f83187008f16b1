"""A progress bar on stderr, shown only if stderr is a terminal."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager


@contextmanager
def show_progress_bar(label: str) -> Iterator[Callable[[int, int | None], None]]:
    """Yield a callback that takes the completed count and the total, which is None if unknown."""
    if not sys.stderr.isatty():
        yield lambda completed, total: None
        return
    from rich.console import Console
    from rich.progress import MofNCompleteColumn, Progress

    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=Console(stderr=True), transient=True) as progress_bar:
        task_id = progress_bar.add_task("Starting", total=None)

        def report_progress(completed: int, total: int | None) -> None:
            progress_bar.update(task_id, description=label, completed=completed, total=total)

        yield report_progress
