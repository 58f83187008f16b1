"""Files written in storage format 1 still open. See tests/stored/README.md.

These assertions hold in every release. The digests that checkpoints resume to may change with the
simulation, and are in tests/digests.toml.
"""

import csv
import json
import shutil

import numpy as np
import pytest
from stored_runs import (
    FORMAT_1_DIRECTORY,
    copy_fixture,
    list_fixtures,
    remove_final_state,
    resume_run,
    step_to_end,
)
from typer.testing import CliRunner

import zorbi
from zorbi import pomdp
from zorbi.cli import app

RUNS = list_fixtures("setup.msgpack")
ACTION_SYMBOLS = np.array([*"NSEW."])  # indexed by action, so -1 is "."


def read_json(path):
    return json.loads(path.read_bytes())


def read_csv(path):
    return list(csv.DictReader(path.read_text("utf-8").splitlines()))


def assert_expected_state(view, expected):
    robots = [view.robot(index) for index in range(len(view.positions))]
    assert view.tick == expected["tick"]
    assert view.digest() == expected["digest"]
    assert view.goals_reached == expected["goals_reached"]
    assert view.positions.tolist() == expected["positions"]
    assert view.goals.tolist() == expected["goals"]
    assert [robot.task for robot in robots] == expected["tasks"]
    assert [robot.order for robot in robots] == expected["orders"]


def test_no_fixture_is_missing():
    assert len(RUNS) == 24
    assert set(RUNS) - set(list_fixtures("checkpoints/*.msgpack")) == {"gaea-session"}


@pytest.mark.parametrize("name", RUNS)
def test_run_opens_with_stored_state(name, tmp_path):
    run_directory = copy_fixture(name, tmp_path)
    expected = read_json(run_directory / "expected.json")

    replay = zorbi.Replay(run_directory)
    assert_expected_state(replay, expected)
    if replay.scenario.paths:
        stored_paths = np.load(FORMAT_1_DIRECTORY / name / "paths.npy")
        replay.seek(middle_tick := replay.ticks // 2)
        np.testing.assert_array_equal(replay.paths, stored_paths[: replay.ticks + 1])
        np.testing.assert_array_equal(replay.positions, stored_paths[middle_tick])

    with resume_run(run_directory) as simulation:
        assert_expected_state(simulation, expected)


@pytest.mark.parametrize("name", list_fixtures("checkpoints/*.msgpack"))
def test_checkpoint_resumes_to_completion(name, tmp_path):
    run_directory = copy_fixture(name, tmp_path)
    remove_final_state(run_directory)

    with resume_run(run_directory) as simulation:
        checkpoint_tick = simulation.tick
        step_to_end(simulation)
        assert 0 < checkpoint_tick < simulation.tick
        assert simulation.out_of_work or simulation.tick == simulation.scenario.ticks

    if simulation.scenario.paths:
        paths = np.load(run_directory / "paths.npy")
        stored_paths = np.load(FORMAT_1_DIRECTORY / name / "paths.npy")
        assert len(paths) == simulation.tick + 1
        row_count = checkpoint_tick + 1
        np.testing.assert_array_equal(paths[:row_count], stored_paths[:row_count])


def test_older_checkpoint_is_used_if_newest_is_corrupt(tmp_path):
    run_directory = copy_fixture("stopped", tmp_path)
    max((run_directory / "checkpoints").iterdir()).write_bytes(b"corrupt")
    with resume_run(run_directory) as simulation:
        assert simulation.tick == 20


@pytest.mark.parametrize(
    ("name", "file_names"),
    [("ros-map", ["deliveries.csv"]), ("relay", ["deliveries.csv", "handovers.csv"])],
)
def test_finished_run_rewrites_stored_rows(name, file_names, tmp_path):
    run_directory = copy_fixture(name, tmp_path)
    for file_name in file_names:
        (run_directory / file_name).unlink()

    with resume_run(run_directory) as simulation:
        result = simulation.run()

    assert result.digest == read_json(FORMAT_1_DIRECTORY / name / "summary.json")["digest"]
    for file_name in *file_names, "curve.csv", "goals.csv":
        stored_rows = read_csv(FORMAT_1_DIRECTORY / name / file_name)
        rows = read_csv(run_directory / file_name)
        assert [{column: row[column] for column in stored_rows[0]} for row in rows] == stored_rows


@pytest.mark.parametrize("name", RUNS)
def test_policy_matches_recorded_policy(name, tmp_path):
    run_directory = copy_fixture(name, tmp_path)
    expected = read_json(run_directory / "expected.json")["policies"]
    records_path = run_directory / "records.msgpack"
    if not records_path.exists():  # a checkpoint has the same format as a final state
        shutil.copy(max((run_directory / "checkpoints").iterdir()), records_path)

    goals = [tuple(map(int, goal.split(","))) for goal in expected]
    symbols = ACTION_SYMBOLS[zorbi.policy_of(run_directory, goals)]

    assert [["".join(row) for row in policy] for policy in symbols] == [*expected.values()]


def test_policy_command_writes_recorded_policy(tmp_path):
    run_directory, policy_path = copy_fixture("collisions", tmp_path), tmp_path / "policy.npy"
    expected = read_json(run_directory / "expected.json")["policies"]["0,0"]
    arguments = ["policy", str(run_directory), "--goal", "0,0", "--out", str(policy_path)]

    assert CliRunner().invoke(app, arguments).exit_code == 0
    assert ["".join(row) for row in ACTION_SYMBOLS[np.load(policy_path)[0]]] == expected


def test_new_run_starts_from_stored_run(tmp_path):
    run_directory = copy_fixture("collisions", tmp_path)
    world = str(run_directory / "inputs" / "small.map")
    with zorbi.Simulation(world, start_from=str(run_directory), actors=0) as simulation:
        np.testing.assert_array_equal(simulation.slip, zorbi.Replay(run_directory).slip)


def test_session_file_runs(tmp_path):
    session_directory = copy_fixture("gaea-session", tmp_path)
    result = zorbi.run(session_directory / "session.toml")
    assert result.summary["ticks"] == read_json(session_directory / "expected.json")["tick"]
    assert result.scenario.events == zorbi.Replay(session_directory).scenario.events


def test_sweep_directory_is_recognised_and_can_be_overwritten(tmp_path):
    sweep_directory = copy_fixture("sweep", tmp_path)
    stored_rows = read_csv(sweep_directory / "runs.csv")
    scenario_path = shutil.copy(sweep_directory / "inputs" / "sweep.toml", tmp_path)
    zorbi.Scenario(**read_json(sweep_directory / "run.json")["scenario"])

    options = {"seeds": 2, "target": 60, "actors": 0, "out": sweep_directory, "overwrite": True}
    zorbi.sweep(scenario_path, {"robots": [1, 3]}, **options)

    rows = read_csv(sweep_directory / "runs.csv")
    assert len(rows) == len(stored_rows)
    assert rows[0].keys() >= stored_rows[0].keys()


@pytest.mark.parametrize("name", ["flat", "hierarchical", "stochastic"])
def test_controller_has_recorded_value(name):
    directory = FORMAT_1_DIRECTORY / "pomdp-controller"
    model = pomdp.load(str(directory / "parcel.pomdp"))
    value = pomdp.evaluate(model, pomdp.read_controller(directory / f"{name}.json", model))
    assert value == pytest.approx(read_json(directory / "expected.json")[name], rel=1e-9)
