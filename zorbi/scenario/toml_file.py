"""Reading and parsing a scenario's TOML file, with size limits and hints for syntax errors."""

import re
import tomllib
from pathlib import Path
from typing import Any

from worlds.errors import UserError
from worlds.readers.paths import suggest_file
from worlds.readers.text import read_text

MAX_SCENARIO_BYTES = 2**22

# tomllib's time and memory are quadratic in the number of parts of a dotted key.
_OVERLONG_DOTTED_KEY = re.compile(
    r"""(?:\.[ \t]*+(?:[\w-]++|"(?:[^"\\\n]|\\.)*+"|'[^'\n]*+')[ \t]*+){32}"""
)
_SYNTAX_HINTS = {  # by a pattern in the invalid line
    "[“”‘’]": "Use straight quotes.",
    "[\xa0\u200b\ufeff]": "Retype it without the invisible character.",
    r"\\": "Write paths with forward slashes.",
    r"=\s*(True|False|TRUE|FALSE)\b": "Write true and false in lower case.",
    r"=\s*(\d+,\d|\.\d)": "Write numbers as 0.5 or 1500.",
}


def read_scenario_text(path: Path) -> str:
    if not path.is_file():
        raise UserError(f"{path}: there is no such file.{suggest_file(path)}")
    if (size_bytes := path.stat().st_size) > MAX_SCENARIO_BYTES:
        raise UserError(
            f"{path}: the file has {size_bytes:,} bytes, "
            f"but the limit for a scenario is {MAX_SCENARIO_BYTES:,}."
        )
    return read_text(path)


def parse_scenario_text(path: Path, toml_text: str) -> dict[str, Any]:
    """Parse `toml_text`. `path` is used only in error messages."""
    if dotted_key := _OVERLONG_DOTTED_KEY.search(toml_text):
        line_number = toml_text.count("\n", 0, dotted_key.start()) + 1
        raise UserError(f"{path}, line {line_number}: a dotted name is over the limit of 32 parts.")
    try:
        return tomllib.loads(toml_text)
    except ValueError as error:
        match = re.fullmatch(r"(.*) \(at line (\d+), column \d+\)", str(error), re.DOTALL)
        if not match:
            raise UserError(f"{path}: this is not valid TOML. {error}.") from None
        parser_message, line_number = match[1], int(match[2])
        line = toml_text.split("\n")[line_number - 1].strip()
        hint = _suggest_syntax_fix(parser_message, line)
        raise UserError(
            f"{path}, line {line_number}: {line[:80]!r} is not valid TOML. {hint}"
        ) from None


def _suggest_syntax_fix(parser_message: str, line: str) -> str:
    if parser_message.startswith("Cannot"):  # overwrite a value, or declare a table twice
        return "It is set twice. For several events, start each with [[events]]."
    for pattern, hint in _SYNTAX_HINTS.items():
        if re.search(pattern, line):
            return hint
    return f'{parser_message}. Write `name = value`, with text and times in quotes, as in "20s".'


def resolve_relative_path(directory: Path, path_text: str) -> str:
    """Resolve a path in a scenario file against its `directory`. Backslashes are separators."""
    return str(directory / path_text.strip().replace("\\", "/"))
