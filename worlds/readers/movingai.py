"""MovingAI `.map` files: the header lines `type`, `height`, `width` and `map`, then the rows."""

from collections.abc import Sequence

from worlds.grid import Grid
from worlds.readers.lines import Line
from worlds.readers.symbols import Legend, build_grid, parse_symbols, validate_declared_shape

# `E` is an extension by the League of Robot Runners.
LEGEND = Legend(free_symbols=".GSE", blocked_symbols="@OTW")


def is_movingai(lines: Sequence[Line]) -> bool:
    return _split_words(lines[0])[0] == "type"


def parse_movingai(lines: Sequence[Line]) -> Grid:
    if not is_movingai(lines):
        raise lines[0].build_syntax_error(
            "`type octile` (use the suffix .txt for a grid with no header)"
        )
    if len(lines) < 4:
        raise lines[-1].build_error(
            "the file ends within the header: `type`, `height`, `width`, `map`."
        )
    _, height_line, width_line, map_line, *rows = lines
    if _split_words(height_line)[0] == "width":
        width_line, height_line = height_line, width_line
    height = _parse_dimension(height_line, "height")
    width = _parse_dimension(width_line, "width")
    if _split_words(map_line) != ["map"]:
        raise map_line.build_syntax_error("`map`")
    validate_declared_shape(height_line, rows, width, height)
    return build_grid(parse_symbols(rows, LEGEND, width), LEGEND)


def _parse_dimension(line: Line, keyword: str) -> int:
    words = _split_words(line)
    if len(words) != 2 or words[0] != keyword:
        raise line.build_syntax_error(f"`{keyword}` and a number")
    return line.parse_integer(words[1], f"the {keyword}")


def _split_words(line: Line) -> list[str]:
    """Return the line's words in lower case."""
    return line.text.lower().split()
