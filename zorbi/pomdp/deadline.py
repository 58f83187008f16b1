"""A solver's time budget."""

import time


class Deadline:
    """A wall-clock deadline, `duration_seconds` after its creation."""

    def __init__(self, duration_seconds: float) -> None:
        self.duration_seconds = duration_seconds
        self._start_seconds = time.monotonic()

    @property
    def elapsed_seconds(self) -> float:
        return time.monotonic() - self._start_seconds

    @property
    def remaining_seconds(self) -> float:
        return self.duration_seconds - self.elapsed_seconds

    def allocate_fraction(self, fraction: float) -> Deadline:
        """Return a deadline that expires after `fraction` of the remaining time."""
        return Deadline(self.remaining_seconds * fraction)
