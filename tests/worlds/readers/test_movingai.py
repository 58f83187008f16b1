import pytest

from worlds.errors import UserError

MAP = "type octile\nheight 2\nwidth 4\nmap\n.GS@\nOTWE\n"


@pytest.mark.parametrize("text", [MAP, MAP.replace("height 2\nwidth 4", "width 4\nheight 2")])
@pytest.mark.parametrize("name", ["a.map", "a.txt"])
def test_each_symbol_is_free_or_blocked(load_text, name, text):
    assert load_text(name, text).grid.free.tolist() == [[1, 1, 1, 0], [0, 0, 0, 1]]


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("OTWE", "OTW", "line 6: this row has 3 cells, but the map is 4 wide"),
        ("OTWE", "OTé.", "line 6: character 3 is 'é'"),
        ("OTWE\n", "", "line 2: the height is 2, but the map has 1 rows"),
        ("2\nwidth 4", "4\nwidth 2", "line 2: .* swapped"),
        ("height 2", "height two", "line 2: the height is 'two'"),
        ("height 2", "height 2000000000", "line 2: .* not possible"),
        ("width", "wide", "line 3: expected `width`"),
        ("map\n", "", "line 4: expected `map`"),
        ("type octile\n", "", "line 1: expected `type octile`"),
        (MAP, "type octile", "line 1: the file ends"),
        (MAP, "\n", "empty"),
    ],
)
def test_invalid_map_error_names_line_and_cause(load_text, old, new, message):
    with pytest.raises(UserError, match=rf"a\.map.*{message}"):
        load_text("a.map", MAP.replace(old, new))
