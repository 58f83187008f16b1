"""Loading scenario files, overriding their settings, and the messages for invalid ones."""

import re
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from worlds.errors import UserError
from zorbi.cli.options import collect_setting_overrides
from zorbi.scenario.loading import resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.scenario.schema import list_choices, list_model_types
from zorbi.scenario.toml_file import MAX_SCENARIO_BYTES

DAY_TOML = """\
world = "open:9x9"
trans_prob = 0.9
mode = "relay"
speed = 2

[demand]
rate = 3
orders = 10

[[events]]
kind = "closed"
area = [1, 1, 2, 2]

[[events]]
kind = "slow"
area = [3, 3, 4, 4]
speed_factor = 0.5
"""


@pytest.fixture
def load_toml(tmp_path):
    """Return a function that writes `toml_text` to a file and loads it with `overrides`."""

    def write_and_load(toml_text, **overrides):
        (tmp_path / "day.toml").write_bytes(toml_text.encode())
        return resolve_scenario(tmp_path / "day.toml", overrides)[0]

    return write_and_load


def test_paths_are_relative_to_the_scenario_file_but_overrides_are_not(load_toml, tmp_path):
    toml_text = "world = 'maps\\a.yaml'\norders = 'b.csv'\nkeep_out = 'c.yaml'\n"
    scenario = load_toml(toml_text + "[order_format]\nlocations = 'd.csv'")
    assert scenario.world == str(tmp_path / "maps" / "a.yaml")
    assert scenario.orders == str(tmp_path / "b.csv")
    assert scenario.keep_out == str(tmp_path / "c.yaml")
    assert scenario.order_format.locations == tmp_path / "d.csv"
    assert load_toml(toml_text, orders=Path("e.csv")).orders == "e.csv"


def test_an_override_replaces_the_setting_that_excludes_it(load_toml):
    scenario = load_toml(DAY_TOML, orders="a.csv", tick_seconds=3)
    assert (scenario.demand, scenario.speed) == (None, None)
    assert load_toml(DAY_TOML, **{"demand.duration": 50}).demand.orders is None
    assert load_toml(DAY_TOML, orders=None).demand.rate == 3
    with pytest.raises(UserError, match="not both"):
        load_toml(DAY_TOML, speed=1, tick_seconds=3)


def test_dotted_overrides_set_values_in_tables_and_lists(load_toml):
    flags = {"nested": ["demand.rate=7", "events.2.speed-factor=0.25"]}
    scenario = load_toml(DAY_TOML, **collect_setting_overrides(flags))
    assert (scenario.demand.rate, scenario.demand.orders) == (7, 10)
    assert scenario.events[1].speed_factor == 0.25
    with pytest.raises(UserError, match="count from 1"):
        load_toml(DAY_TOML, **{"events.3.at": 5})


def test_a_scenario_resolves_to_itself_and_takes_numpy_values(load_toml):
    scenario = load_toml(DAY_TOML)
    assert resolve_scenario(scenario, {}) == (scenario, None)
    assert resolve_scenario(scenario, {"load_time": np.int64(4)})[0].load_time == 4


@pytest.mark.parametrize(
    "toml_text",
    [
        "\ufeff" + DAY_TOML,
        DAY_TOML.replace("\n", "\r\n"),
        DAY_TOML.replace("trans_prob", "Trans-Prob").replace("speed_factor", "SPEED_FACTOR"),
        DAY_TOML.replace('"relay"', '"Relay"').replace('"slow"', '" SLOW"'),
        DAY_TOML.replace("[demand]", "[Demand]").replace("kind", "Kind"),
        DAY_TOML.replace("rate = 3", 'rate = "3"'),
    ],
)
def test_equivalent_spellings_load_the_same_scenario(load_toml, toml_text):
    assert load_toml(toml_text) == load_toml(DAY_TOML)


@pytest.mark.parametrize(
    ("old_text", "new_text", "line_number", "expected_message"),
    [
        ("trans_prob", "trans_prb", 2, "Did you mean 'trans_prob'"),
        ("0.9", "true", 2, "cannot be true"),
        ("0.9", "90", 2, "less than or equal to 1"),
        ("0.9", "0,9", 2, "Write numbers as"),
        ("0.9", "0.9\nTrans-Prob = 1", 2, "set twice"),
        ('"relay"', '"rely"', 3, "Did you mean 'relay'"),
        ('"relay"', "relay", 3, "in quotes"),
        ('"relay"', "“relay”", 3, "straight quotes"),
        ('"open:9x9"', '"maps\\test.map"', 1, "forward slashes"),
        ("speed = 2", "speed = 2\ntick_seconds = 1", 4, "not both"),
        ("speed = 2", "battery_life = 100", 4, "must be set together"),
        ("speed = 2", 'load_time = "soon"', 4, "`load_time` cannot be 'soon'"),
        ("speed = 2", "rate = 2", 4, "belongs under [demand]"),
        ("speed = 2", "[fleet]\nrobots = 2", 4, "Remove this header"),
        ("rate = 3", "rate = 3\nrobots = 5", 8, "before the first [table]"),
        ("rate = 3", "rat = 3", 7, "Did you mean 'rate'"),
        ("rate = 3", "", 6, "`demand.rate` is missing"),
        ("orders = 10", "orders = 10\nduration = 5", 8, "exactly one"),
        ('"slow"', '"slwo"', 15, "`kind` in event 2 cannot be 'slwo'. Did you mean 'slow'"),
        ('kind = "slow"', "", 14, "`kind` in event 2 is missing"),
        ("[3, 3, 4, 4]", "[3, 3, 4]", 16, "`area` in event 2 cannot be [3, 3, 4]: it has too few"),
        ("[3, 3, 4, 4]", "[3, 3, 4, false]", 16, "cannot be false"),
        ("factor = 0.5", "factor = 5", 17, "`speed_factor` in event 2 cannot be 5"),
        ("speed_factor = 0.5", "", 14, "`speed_factor` in event 2 is missing"),
    ],
)
def test_an_error_names_its_file_and_line(
    load_toml, old_text, new_text, line_number, expected_message
):
    pattern = rf"day\.toml, line {line_number}: .*{re.escape(expected_message)}"
    with pytest.raises(UserError, match=pattern):
        load_toml(DAY_TOML.replace(old_text, new_text))


def test_the_error_for_an_invalid_override_does_not_name_the_file(load_toml):
    with pytest.raises(UserError, match=r"^`demand\.rate` cannot be 'x'"):
        load_toml(DAY_TOML, **{"demand.rate": "x"})


@pytest.mark.parametrize(
    ("toml_text", "expected_message"),
    [
        ("", "`world` is missing"),
        ("#" * (MAX_SCENARIO_BYTES + 1), "limit"),
        ("walls = " + "[" * 5_000, "nested too deeply"),
        ("world = 'open:9x9'\n[events]\nkind = 'closed'", r"\[\[events\]\]"),
    ],
    ids=["empty", "huge", "deep", "single brackets"],
)
def test_an_invalid_file_is_rejected(load_toml, toml_text, expected_message):
    with pytest.raises(UserError, match=expected_message):
        load_toml(toml_text)


def list_all_models(model=Scenario):
    models = [model]
    for field in model.model_fields.values():
        for nested_model in list_model_types(field.annotation):
            models += list_all_models(nested_model)
    return models


SETTING_NAMES = st.sampled_from(
    sorted({name for model in list_all_models() for name in model.model_fields})
)
SETTING_VALUES = st.recursive(
    st.booleans() | st.integers() | st.floats() | st.dates() | st.sampled_from(["", "slow", "9s"]),
    lambda children: (
        st.lists(children, max_size=4) | st.dictionaries(SETTING_NAMES, children, max_size=3)
    ),
    max_leaves=6,
)


@given(st.dictionaries(SETTING_NAMES, SETTING_VALUES, max_size=2))
def test_arbitrary_settings_give_a_scenario_or_an_error_that_names_a_setting(settings):
    try:
        resolve_scenario("open:9x9", settings)
    except UserError as error:
        assert "`" in str(error) or "event" in str(error)


def test_the_manual_names_every_setting_and_event_kind():
    docs_directory = Path(__file__).parents[3] / "docs"
    manual = "".join(path.read_text("utf-8") for path in docs_directory.glob("*.md"))
    for model in list_all_models():
        for name, field in model.model_fields.items():
            assert f"`{name}`" in manual
            assert name != "kind" or f"`{list_choices(field.annotation)[0]}`" in manual


def test_an_overlong_dotted_name_is_rejected_before_parsing(tmp_path):
    (path := tmp_path / "deep.toml").write_text("robots = 1\na" + '.a."b"' * 200_000 + " = 1")
    with pytest.raises(UserError, match="line 2: a dotted name is over the limit"):
        resolve_scenario(path, {})
