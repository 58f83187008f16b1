import pytest

from zorbi.studies.parameter_grid import build_parameter_grid


@pytest.mark.parametrize(
    ("name", "text", "expected_values"),
    [
        ("robots", "10:30:10, 5,10,", [10, 20, 30, 5]),
        ("robots", "1:3", [1, 2, 3]),
        ("trans_prob", "0.7:1:0.1", [0.7, 0.8, 0.9, 1]),
        ("events.1.at", "10:00,12:30:10", ["10:00", "12:30:10"]),
        ("world", "open:9x9,maze:9x9:1", ["open:9x9", "maze:9x9:1"]),
    ],
)
def test_values_are_parsed_from_lists_and_ranges(name, text, expected_values):
    expected = [{name: value} for value in expected_values]
    assert build_parameter_grid({name: text}, seed_count=1) == expected
