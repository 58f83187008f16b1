"""`zorbi init` and the scenario template."""

import re
import tomllib

import pytest
from typer.testing import CliRunner

import zorbi
from zorbi.cli import app
from zorbi.scenario.loading import resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.scenario.template import build_scenario_template


@pytest.fixture(autouse=True)
def temporary_working_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run_init_command(*arguments):
    return CliRunner().invoke(app, ["init", *arguments], catch_exceptions=False)


def test_template_runs_unmodified():
    run_init_command()
    assert zorbi.run("scenario.toml", ticks=100).goals_reached > 0


def test_map_path_is_relative_to_a_scenario_in_another_directory(tmp_path):
    (tmp_path / 'my "map".txt').write_text("...\n...\n")
    run_init_command("scenarios/day.toml", "--world", 'my "map".txt')
    assert zorbi.run("scenarios/day.toml", ticks=0).summary["cells"] == 6


def test_existing_file_is_never_replaced(tmp_path):
    (tmp_path / "scenario.toml").write_text("user data")
    with pytest.raises(zorbi.UserError, match="exists"):
        run_init_command()
    assert (tmp_path / "scenario.toml").read_text() == "user data"


def test_missing_world_writes_nothing(tmp_path):
    with pytest.raises(zorbi.UserError, match="no such file"):
        run_init_command("--world", "missing.map")
    assert not list(tmp_path.iterdir())


def test_template_lists_every_setting_with_a_valid_value():
    uncommented = re.sub(r"(?m)^# (\w+ = |\[)", r"\1", build_scenario_template("open:9x9"))
    settings = tomllib.loads(uncommented)
    assert set(settings) == set(Scenario.model_fields)
    # Each of these is mutually exclusive with another setting in the template.
    del settings["orders"], settings["speed"], settings["demand"]["orders"]
    scenario, _ = resolve_scenario("open:9x9", settings)
    assert len(scenario.events) == 6
