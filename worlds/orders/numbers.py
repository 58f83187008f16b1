"""Parsing numbers as spreadsheets export them: either decimal mark, and thousands separators."""

import math
import re
from collections.abc import Iterable

from worlds.errors import AmbiguousValueError, UserError, quote_value

MAX_NUMBER = 1e15  # in magnitude

# No thousands separators. Group 1 or 2 is the decimal mark.
_UNGROUPED = re.compile(r"[+-]?(?:\d+(?:([.,])\d*)?|([.,])\d+)(?:[eE][+-]?\d+)?")
# Group 1 is the thousands separator. A text such as 1,200 matches both patterns.
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '’])\d{3}(?:\1\d{3})*(?:(?!\1)[.,]\d+)?")


def is_number(text: str) -> bool:
    return bool(text.isdecimal() or _UNGROUPED.fullmatch(text) or _GROUPED.fullmatch(text))


def infer_decimal_mark(texts: Iterable[str]) -> str | None:
    """Return the decimal mark if the unambiguous numbers, such as 2,5, use exactly one."""
    marks = {
        match[1] or match[2]
        for text in texts
        if not text.isdecimal() and (match := _UNGROUPED.fullmatch(text))
        if not _GROUPED.fullmatch(text)
    } - {None}
    return marks.pop() if len(marks) == 1 else None


def parse_number(text: str, decimal_mark: str | None, max_magnitude: float = math.inf) -> float:
    """Parse `text`. An error message omits its subject, so that the caller can prefix the column.

    An ambiguous text such as 1,200 is 1.2 if 1200 exceeds `max_magnitude`. Otherwise it requires
    `decimal_mark`.
    """
    if text.isdecimal() and len(text) < 16:  # the fast path; always below MAX_NUMBER
        return float(text)
    text = text.replace("\N{MINUS SIGN}", "-")
    ungrouped, grouped = _UNGROUPED.fullmatch(text), _GROUPED.fullmatch(text)
    if grouped:
        separator = grouped[1]
        if not (ungrouped and _is_decimal_mark(separator, text, decimal_mark, max_magnitude)):
            text = text.replace(separator, "")
    elif not ungrouped:
        raise UserError(f"{quote_value(text)} is not a number." if text else "is blank.")
    number = float(text.replace(",", "."))
    if abs(number) > MAX_NUMBER:
        raise UserError(f"{quote_value(text)} is too large; the limit is {MAX_NUMBER:g}.")
    return number


def _is_decimal_mark(
    separator: str, text: str, decimal_mark: str | None, max_magnitude: float
) -> bool:
    """Return whether `separator` in the ambiguous `text` is a decimal mark."""
    integer = int(text.replace(separator, ""))
    if abs(integer) > max_magnitude:
        return True
    if decimal_mark is None:
        raise AmbiguousValueError(
            f"{text} could be {integer} or {integer / 1000:g}. "
            'Set `decimal` in [order_format] to "." or ",".'
        )
    return separator == decimal_mark
