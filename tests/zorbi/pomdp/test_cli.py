import json
import re

import pytest
from typer.testing import CliRunner

from zorbi import UserError, pomdp
from zorbi.cli.pomdp import app


def run_command(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False).stdout


def test_a_solved_controller_is_evaluated_and_simulated(examples_directory, tmp_path):
    model_arguments = ["Taxi-v4", "--env", "is_rainy=True"]
    controller_path = tmp_path / "taxi.json"
    solved = json.loads(
        run_command(
            "solve",
            *model_arguments,
            "--tasks",
            examples_directory / "taxi.toml",
            "--out",
            controller_path,
            "--json",
        )
    )
    run_command("convert", *model_arguments, "--out", converted_path := tmp_path / "taxi.pomdp")
    evaluated = json.loads(run_command("evaluate", converted_path, controller_path, "--json"))
    simulated = json.loads(
        run_command("simulate", *model_arguments, controller_path, "--episodes", 2_000, "--json")
    )
    assert solved["value"] == pytest.approx(3.954575) == evaluated["value"]
    assert simulated["low"] < solved["value"] < simulated["high"]


def test_solve_prints_the_value_and_the_upper_bound(examples_directory):
    output_words = run_command("solve", examples_directory / "chain-of-chains.pomdp").split()
    assert (
        output_words[output_words.index("value") + 1]
        == output_words[output_words.index("bound") + 1]
        == "157.0664"
    )


def test_an_invalid_output_path_is_rejected_and_no_file_changes(examples_directory, tmp_path):
    (model := tmp_path / "model.pomdp").write_bytes(
        text := (examples_directory / "parcel.pomdp").read_bytes()
    )
    (other := tmp_path / "other.json").write_text("existing")
    for arguments, message in [
        ([other], "already exists"),
        ([model, "--overwrite"], "another of the command's files"),
        ([tmp_path / "missing" / "new.json"], "is missing"),
    ]:
        with pytest.raises(UserError, match=message):
            run_command("solve", model, "--out", *arguments)
    assert (model.read_bytes(), other.read_text()) == (text, "existing")


def test_every_method_is_named_in_the_help_and_the_manual(examples_directory):
    manual = (examples_directory.parents[1] / "docs" / "pomdp.md").read_text("utf-8")
    help_text = run_command("solve", "--help")
    method_list = help_text.partition("For hidden")[2].partition("Default:")[0]
    for method in pomdp.METHODS:
        assert method in re.findall(r"[\w+-]+", method_list)
        assert f"`{method}`" in manual
