"""Arithmetic on periodic ticks."""


def find_next_multiple(tick: int, period_ticks: int) -> int:
    """Return the first multiple of `period_ticks` that is greater than `tick`."""
    return (tick // period_ticks + 1) * period_ticks
