"""Scenario files that zorbi writes are readable, and load as the same scenario."""

import tomllib

import pytest

from zorbi.scenario.loading import resolve_scenario
from zorbi.scenario.template import build_scenario_template
from zorbi.scenario.writing import format_scenario_toml

# It includes the sequences that the writer replaces to put an array on one line.
SPECIAL_TEXT = 'delete \x7f, quotes "\' """, backslash \\, tab \t, Γ 🤖, newlines \r\n[\n1,\n2,\n]'


@pytest.fixture
def reload_scenario(tmp_path):
    def write_and_load(scenario):
        path = tmp_path / "written.toml"
        path.write_text(format_scenario_toml(scenario), "utf-8")
        return resolve_scenario(path, {})[0]

    return write_and_load


@pytest.mark.parametrize(
    "settings",
    [
        pytest.param({}, id="defaults"),
        pytest.param({"order_format": {"columns": {"order": SPECIAL_TEXT}}}, id="special text"),
        pytest.param({"orders": '/data/"a"\x7f.csv'}, id="special path"),
        pytest.param({"learning_rate": 1e-7, "seed": 2**63 - 1, "lanes": False}, id="scalars"),
        pytest.param(
            {
                "walls": [[[0, 0], [1, 0]], [[2, 2], [2, 3]]],
                "demand": {"rate": 2, "orders": 9, "pickups": [{"area": [0, 0, 3, 3]}] * 2},
                "events": [
                    {"kind": "closed", "area": [1, 1, 2, 2], "at": "12:00"},
                    {"kind": "breakdown", "robot": 0},
                ],
            },
            id="arrays and tables",
        ),
    ],
)
def test_a_written_scenario_loads_unchanged(reload_scenario, settings):
    scenario, _ = resolve_scenario("open:9x9", settings)

    assert reload_scenario(scenario) == scenario


def test_a_method_is_expanded_so_that_an_explicit_default_is_kept(reload_scenario):
    scenario, _ = resolve_scenario("open:9x9", {"method": "dg", "scouting": True})

    assert reload_scenario(scenario) == scenario.model_copy(update={"method": None})


def test_each_setting_has_one_line_and_each_event_a_table():
    settings = {"walls": [[[0, 0], [1, 0]]], "events": [{"kind": "breakdown", "robot": 1, "at": 5}]}
    scenario, _ = resolve_scenario("open:9x9", settings)

    assert format_scenario_toml(scenario).splitlines() == [
        'world = "open:9x9"',
        "walls = [[[0, 0], [1, 0]]]",
        "",
        "[[events]]",
        'kind = "breakdown"',
        "at = 5",
        "robot = 1",
    ]


def test_the_template_escapes_the_world_name():
    assert tomllib.loads(build_scenario_template(SPECIAL_TEXT)) == {"world": SPECIAL_TEXT}
