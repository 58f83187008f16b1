"""The tokenizer of .pomdp files, and the lookup of states, actions and observations by name."""

import math
import re
from collections import deque
from collections.abc import Iterator
from io import StringIO
from pathlib import Path

from worlds.errors import UserError, suggest_name
from worlds.readers.text import read_text
from zorbi.pomdp.limits import validate_size

_TOKEN_PATTERN = re.compile(r"[:*]|[^\s:*]+")
_NUMBER_PATTERN = re.compile(r"[-+]?([0-9]+(\.[0-9]*)?|\.[0-9]+)([eE][-+]?[0-9]+)?")
_MAX_SUGGESTED_NAMES = 200  # a longer list is neither searched nor shown


class TokenStream:
    """The tokens of `text`, without comments. At the end of the file, tokens are empty."""

    def __init__(self, path: Path, text: str) -> None:
        self.path = path
        self.line = 1  # the line number of the last token taken
        self._remaining = self._tokenize_text(text)
        self._lookahead: deque[tuple[str, int]] = deque()

    def peek_token(self, offset: int = 0) -> str:
        while len(self._lookahead) <= offset:
            self._lookahead.append(next(self._remaining, ("", 0)))
        return self._lookahead[offset][0]

    def take_token(self) -> str:
        token, line = (
            self._lookahead.popleft() if self._lookahead else next(self._remaining, ("", 0))
        )
        self.line = line or self.line
        return token

    def accept_keyword(self, keyword: str) -> bool:
        """Consume the next token if it is `keyword`, ignoring case. Return whether it was."""
        return self.peek_token().lower() == keyword and bool(self.take_token())

    def take_number(self, description: str, low: float, high: float) -> float:
        token = self.take_token()
        value = float(token) if is_number(token) else math.nan
        if not low <= value <= high:
            expected = f"{description} from {low:g} to {high:g}"
            raise self.build_error(f"expected {expected}, but found {quote_token(token)}.")
        return value

    def build_error(self, message: str, line: int | None = None) -> UserError:
        return UserError(f"{self.path}, line {line or self.line}: {message}")

    @staticmethod
    def _tokenize_text(text: str) -> Iterator[tuple[str, int]]:
        for line_number, line in enumerate(StringIO(text), 1):
            for match in _TOKEN_PATTERN.finditer(line.partition("#")[0]):
                yield match[0], line_number


class NameIndex:
    """The states, actions or observations, which files refer to by name or by index."""

    def __init__(self, item_type: str, names: tuple[str, ...]) -> None:
        self.item_type = item_type
        self.names = names
        self._indices = {name: index for index, name in enumerate(names)}

    def __len__(self) -> int:
        return len(self.names)

    def find_index(self, token: str) -> int | None:
        if token in self._indices:
            return self._indices[token]
        return int(token) if is_count(token) and int(token) < len(self) else None

    def describe_unknown_name(self, token: str) -> str:
        """Return the error message for a `token` that is neither a name nor an index."""
        hint = f"They are numbered from 0 to {len(self) - 1:,}."
        if not is_number(token) and self.names[0] != "0" and len(self) <= _MAX_SUGGESTED_NAMES:
            hint = suggest_name(token[:100], (name[:40] for name in self.names))
        return f"{quote_token(token)} is not one of the {self.item_type}s. {hint}"


def read_bounded_text(path: Path, max_bytes: int) -> str:
    """Return the text at `path`, or raise SizeLimitError if it exceeds `max_bytes`."""
    if path.is_file():
        validate_size(path.stat().st_size, max_bytes, "bytes", str(path))
    return read_text(path)


def is_number(token: str) -> bool:
    return bool(_NUMBER_PATTERN.fullmatch(token))


def is_count(token: str) -> bool:
    return token.isascii() and token.isdigit() and len(token) <= 30


def quote_token(token: str) -> str:
    return repr(token[:40]) if token else "the end of the file"
