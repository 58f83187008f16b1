"""Reading UTF-8 input files, with limits on file size, line count and line length."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path

from worlds.errors import UserError

MAX_FILE_BYTES = 2**29

_ESCAPED_BYTE = re.compile("[\udc80-\udcff]")  # how "surrogateescape" decodes invalid UTF-8


def read_text(path: Path, max_bytes: int = MAX_FILE_BYTES) -> str:
    """Return a UTF-8 file's text, without a byte-order mark and with universal newlines."""
    with guard_file_read(path, max_bytes):
        text = path.read_text("utf-8-sig", "surrogateescape")
    if match := _ESCAPED_BYTE.search(text):
        raise _build_encoding_error(path, text.count("\n", 0, match.start()) + 1)
    return text


def iterate_text_lines(path: Path, max_lines: int, max_line_length: int) -> Iterator[str]:
    """Stream a file's lines, decoded as by `read_text`. `max_line_length` is in characters."""
    with guard_file_read(path), path.open(encoding="utf-8-sig", errors="surrogateescape") as file:
        lines = iter(partial(file.readline, max_line_length + 1), "")
        for line_number, line in enumerate(lines, 1):
            if not line.isascii() and _ESCAPED_BYTE.search(line):
                raise _build_encoding_error(path, line_number)
            if len(line) > max_line_length and not line.endswith("\n"):
                raise UserError(
                    f"{path}, line {line_number}: "
                    f"the line exceeds the limit of {max_line_length:,} characters."
                )
            if line_number > max_lines:
                raise UserError(f"{path}: the file exceeds the limit of {max_lines:,} lines.")
            yield line


@contextmanager
def guard_file_read(path: Path, max_bytes: float = MAX_FILE_BYTES) -> Iterator[None]:
    """Require a regular file of at most `max_bytes`, and convert any OSError to a UserError."""
    try:
        if path.exists() and not path.is_file():
            raise UserError(f"{path}: this is not a file.")
        if (size_bytes := path.stat().st_size) > max_bytes:
            raise UserError(f"{path}: {size_bytes:,} bytes exceeds the limit of {max_bytes:,}.")
        yield
    except OSError as error:
        raise UserError(f"{path}: {error.strerror}.") from error


def _build_encoding_error(path: Path, line_number: int) -> UserError:
    return UserError(f"{path}, line {line_number}: this is not UTF-8 text. Save the file as UTF-8.")
