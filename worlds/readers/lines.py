"""Text files as numbered lines of integers, so that every error can name its file and line."""

import re
import reprlib
from array import array
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from worlds.errors import UserError
from worlds.readers.text import iterate_text_lines

MAX_LINES = 2_000_000
MAX_INTEGER = 2**31 - 1
MAX_INTEGER_COUNT = 20_000_000  # in one call of `parse_integer_lists`
MAX_MAP_LINE_LENGTH = 2**20  # characters
MAX_TASK_LINE_LENGTH = 2**16  # characters

# Accepts 1.0 and 1.00, but not 1.000, whose point may be a thousands separator.
_INTEGER = re.compile(r"\+?([0-9]{1,10})(?:\.0{1,2})?")
# The fast path: a line of unsigned integers that are too short to exceed MAX_INTEGER.
_SHORT_INTEGERS = re.compile(r"[ \t,]*+(?:[0-9]{1,9}+(?:[ \t,]++|$))*+")


class Line(NamedTuple):
    """A non-blank line of a file, without trailing whitespace."""

    path: Path
    number: int  # from 1
    text: str

    def build_error(self, message: str) -> UserError:
        return UserError(f"{self.path}, line {self.number}: {message}")

    def build_syntax_error(self, expected: str) -> UserError:
        return self.build_error(f"expected {expected}, but found {reprlib.repr(self.text)}.")

    def split_fields(self) -> list[str]:
        return self.text.replace(",", " ").split()

    def parse_integer(self, field: str, label: str) -> int:
        """Parse one field of this line. `label` names the field in the error message."""
        if (match := _INTEGER.fullmatch(field)) and (value := int(match[1])) <= MAX_INTEGER:
            return value
        raise self.build_error(
            f"{label} is {reprlib.repr(field)}, not an integer from 0 to {MAX_INTEGER:,}."
        )

    def parse_integers(self, *labels: str) -> list[int]:
        """Parse the line as exactly one integer per label."""
        fields = self.split_fields()
        if len(fields) != len(labels):
            raise self.build_syntax_error(", ".join(labels))
        if _SHORT_INTEGERS.fullmatch(self.text):
            return list(map(int, fields))
        return list(map(self.parse_integer, fields, labels, strict=True))


def read_lines(
    path: Path, comment_prefix: str | None = None, max_line_length: int = MAX_MAP_LINE_LENGTH
) -> list[Line]:
    """Return the lines that are neither blank nor comments. Raise UserError if there is none."""
    lines = [
        Line(path, number, text)
        for number, raw_text in enumerate(iterate_text_lines(path, MAX_LINES, max_line_length), 1)
        if (text := raw_text.rstrip())
        and not (comment_prefix and text.lstrip().startswith(comment_prefix))
    ]
    if not lines:
        raise UserError(f"{path}: the file is empty.")
    return lines


def read_count_prefixed_lines(path: Path, plural_noun: str) -> Sequence[Line]:
    """Return the rows of a file whose first line is its row count."""
    count_line, *rows = read_lines(path, comment_prefix="#", max_line_length=MAX_TASK_LINE_LENGTH)
    (declared_count,) = count_line.parse_integers(f"the number of {plural_noun}")
    if declared_count != len(rows):
        raise count_line.build_error(
            f"the number of {plural_noun} is {declared_count:,}, but the file has {len(rows):,}."
        )
    return rows


def parse_integer_table(lines: Iterable[Line], *labels: str) -> np.ndarray:
    """Return a (lines, labels) int32 array. Every line must have one integer per label."""
    values = array("i")
    for line in lines:
        values.fromlist(line.parse_integers(*labels))
    return np.array(values, np.int32).reshape(-1, len(labels))


def parse_integer_lists(lines: Iterable[Line], label: str) -> tuple[np.ndarray, np.ndarray]:
    """Return the integers of all lines, concatenated, and the count on each line, both int32."""
    values, counts = array("i"), array("i")
    for line in lines:
        fields = line.split_fields()
        if _SHORT_INTEGERS.fullmatch(line.text):
            values.extend(map(int, fields))
        else:
            values.extend(line.parse_integer(field, label) for field in fields)
        counts.append(len(fields))
        if len(values) > MAX_INTEGER_COUNT:
            raise line.build_error(f"the file exceeds the limit of {MAX_INTEGER_COUNT:,} integers.")
    return np.array(values, np.int32), np.array(counts, np.int32)


def find_first_true(mask: np.ndarray) -> int | None:
    """Return the index of the first true element, or None."""
    return int(mask.argmax()) if mask.any() else None
