import numpy as np
import pytest

from worlds.errors import UserError
from worlds.load import load_world


@pytest.mark.parametrize(
    "text",
    [
        "..#\n#.@",
        "..x\nX.#",
        "001\n101",
        "0 0 1\n1 0 1",
        "0, 0, 1\n1, 0, 1",
        ".\t.\t#\n#\t.\t#",
        "  #\n# #",
    ],
)
def test_symbols_and_separators_give_the_same_grid(load_text, text):
    assert load_text("a.txt", text).grid.free.tolist() == [[1, 1, 0], [0, 1, 0]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("...\n..", "line 2: this row has 2 cells"),
        (".. #\n.. #", "line 1: character 3 is ' '"),
        ("0,,1\n0,,1", "line 1: character 2 is ','"),
        ("...\n\n...", "line 3: a blank line"),
    ],
)
def test_ambiguous_grid_is_rejected(load_text, text, message):
    with pytest.raises(UserError, match=message):
        load_text("a.txt", text)


@pytest.mark.parametrize(
    "options",
    [{}, {"fmt": "%.1f", "delimiter": ";"}, {"fmt": '"%d"', "delimiter": ",", "footer": ",,"}],
)
def test_numpy_savetxt_output_round_trips(tmp_path, options):
    blocked = np.array([[0, 1, 0], [0, 0, 1]])
    np.savetxt(tmp_path / "a.txt", blocked, comments="", **options)
    np.testing.assert_array_equal(load_world(str(tmp_path / "a.txt")).grid.free, blocked == 0)
