"""Size checks that run before a large structure is allocated."""

from worlds.errors import UserError


class SizeLimitError(UserError):
    """A size exceeds its limit. A solver may catch this, and retry with a smaller size."""


def validate_size(size: int, limit: int, quantity: str, source: str) -> None:
    """Raise SizeLimitError if `size` exceeds `limit`. The message names `source` and `quantity`."""
    if size > limit:
        raise SizeLimitError(f"{source}: {size:,} {quantity} exceeds the limit of {limit:,}.")
