"""User-facing errors, and functions that format their messages."""

from collections.abc import Iterable
from difflib import get_close_matches

MAX_QUOTED_LENGTH = 40


class UserError(Exception):
    """A problem the user can fix. The CLI prints it with no traceback and exits with status 2."""


class AmbiguousValueError(UserError):
    """A value with two interpretations. One setting resolves it for every row of a file."""


def suggest_name(name: str, valid_names: Iterable[str]) -> str:
    """Return a "Did you mean" sentence for the closest valid name, or else list all of them."""
    choices = sorted(valid_names)
    if matches := get_close_matches(name.lower(), choices, n=1):
        return f"Did you mean {matches[0]!r}?"
    return f"Choose from: {', '.join(choices)}."


def quote_value(text: str) -> str:
    """Return `text` quoted, escaped and truncated, for use in a message."""
    if len(text) > MAX_QUOTED_LENGTH:
        text = text[:MAX_QUOTED_LENGTH] + "…"
    return repr(text)
