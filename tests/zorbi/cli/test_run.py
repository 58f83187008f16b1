"""`zorbi run`, `zorbi resume` and `zorbi policy`: exit statuses, messages and output files."""

import json
import signal
import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pytest

from zorbi.cli import main

ORDERS_CSV = "order,release,pickup_x,pickup_y,dropoff_x,dropoff_y\na,0,0,0,3,0\n"


class CommandResult(NamedTuple):
    exit_status: int
    stdout: str
    stderr: str


@pytest.fixture
def run_cli(monkeypatch, capsys, tmp_path):
    """Return a function that runs a `zorbi` command line in this process, in `tmp_path`."""
    monkeypatch.chdir(tmp_path)
    original_handler = signal.getsignal(signal.SIGTERM)

    def run_command(command_line):
        monkeypatch.setattr(sys, "argv", ["zorbi", *command_line.split()])
        with pytest.raises(SystemExit) as exit_info:
            main()
        return CommandResult(exit_info.value.code, *capsys.readouterr())

    yield run_command
    signal.signal(signal.SIGTERM, original_handler)


def test_run_writes_its_outputs_and_policy_export_does_not_need_the_original_map(
    run_cli, write_map, tmp_path
):
    map_path = Path(write_map("....", ".@@.", "...."))
    result = run_cli(f"run {map_path.name} --out run --robots 1 --ticks 40")
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    output_names = {path.name for path in (tmp_path / "run").rglob("*")}
    assert result.exit_status == 0
    assert "ran in-process" in result.stdout
    assert [summary[key] for key in ("ticks", "robots", "regions", "actors")] == [40, 1, 1, 0]
    assert {"regions.png", "curve.png", map_path.name} <= output_names

    map_path.unlink()
    assert run_cli("policy run --goal 1,0 --out policy.npy").exit_status == 0
    (policy,) = np.load(tmp_path / "policy.npy")
    assert policy.dtype == np.int8
    assert policy[:2].tolist() == [[2, -1, 3, 3], [0, -1, -1, 0]]
    np.save(tmp_path / "user.npy", np.arange(3))
    assert run_cli("policy run --goal 1,0 --out user.npy").exit_status == 2
    assert run_cli("policy run --goal 1,0 --out policy.npy").exit_status == 0
    result = run_cli("policy run --goal 1,1 --out other.npy")
    assert result.exit_status == 2
    assert result.stderr == "zorbi: run: on this run's map, goal 1,1 is blocked.\n"


def test_flags_override_scenario_file(run_cli, tmp_path):
    (tmp_path / "scenario.toml").write_text(
        'world = "open:6x6"\nrobots = 40\nticks = 9\ncollisions = false\n'
    )
    assert run_cli("run scenario.toml --out run --ticks 7").exit_status == 0
    summary = json.loads((tmp_path / "run" / "summary.json").read_text())
    assert (summary["robots"], summary["ticks"]) == (40, 7)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [
        ("missing.map", "missing.map: there is no such file"),
        ("ragged.map", "ragged.map, line 6"),
        ("unknown.toml", "Did you mean 'robots'"),
        ("open:3x3 --landmarks 10", "10 landmarks do not fit on its 9"),
        ("open:3x3 --robots 10", "hold at most 9"),
        ("open:3x3 --robots 0", "`robots`"),
        ("open:1x1", "at least 2 free cells"),
        ("open:3x3 --actors many", "`actors`"),
        ("open:3x3 --mode relay", "Set `orders` or `demand`"),
        ("open:3x3 --turn-time 2s", "no time scale"),
        ("open:99999x99999", "99,999"),
        ("open:3000x3000", "GiB of memory"),
        ("open:200x200 --actors regions", "mostly for 833 actors"),
        ("open:200x200 --landmarks 1", "a flat table of its 40,000 cells"),
    ],
)
def test_invalid_input_prints_one_line_before_ray_starts(
    run_cli, tmp_path, monkeypatch, arguments, expected_message
):
    monkeypatch.setattr("zorbi.runtime.resources.get_memory_limit_bytes", lambda: 4 * 2**30)
    monkeypatch.setattr(
        "zorbi.simulation.live.create_transport", lambda *_: pytest.fail("Ray was started")
    )
    (tmp_path / "ragged.map").write_text("type octile\nheight 2\nwidth 3\nmap\n...\n..\n")
    (tmp_path / "unknown.toml").write_text('world = "open:6x6"\nrobotz = 4\n')
    result = run_cli(f"run {arguments} --out run")
    assert result.exit_status == 2
    assert expected_message in result.stderr
    assert result.stderr.count("\n") == 1
    assert not (tmp_path / "run").exists()


def test_nonempty_directory_is_rejected_and_overwrite_preserves_user_files(run_cli, tmp_path):
    (tmp_path / "run" / "inputs").mkdir(parents=True)
    (tmp_path / "run" / "inputs" / "user.txt").write_text("user data")
    assert "other files, such as inputs" in run_cli("run open:4x4 --out run").stderr
    assert run_cli("run open:4x4 --out run --overwrite --paths --ticks 5").exit_status == 0
    result = run_cli("run open:4x4 --out run")
    assert result.exit_status == 2
    assert result.stderr == (
        "zorbi: run: it contains a previous run. Choose another directory, or pass --overwrite.\n"
    )
    assert run_cli("run open:4x4 --out run --overwrite --ticks 5").exit_status == 0
    assert not (tmp_path / "run" / "paths.npy").exists()
    assert (tmp_path / "run" / "inputs" / "user.txt").read_text() == "user data"


def test_overwrite_removes_only_input_copies_that_zorbi_made(run_cli, tmp_path):
    input_directory = tmp_path / "inputs"
    input_directory.mkdir()
    user_files = {"mon.csv": ORDERS_CSV, "tue.csv": ORDERS_CSV, "goals.csv": "unrelated"}
    for name, text in user_files.items():
        (input_directory / name).write_text(text)
    (tmp_path / "goals.csv").write_text(ORDERS_CSV)
    for orders in "inputs/mon.csv", "goals.csv", "inputs/tue.csv":
        result = run_cli(f"run open:4x4 --actors 0 --orders {orders} --out . --overwrite")
        assert result.exit_status == 0
    assert {path.name: path.read_text() for path in input_directory.iterdir()} == user_files
    assert (tmp_path / "goals.csv").read_text() == ORDERS_CSV


@pytest.mark.parametrize("name", ["deliveries.csv", "report.html", "run.json"])
@pytest.mark.parametrize("is_input", [True, False])
def test_output_that_would_replace_a_user_file_is_rejected(run_cli, tmp_path, name, is_input):
    (tmp_path / name).write_text(ORDERS_CSV)
    if is_input:
        (tmp_path / "orders.csv").symlink_to(name)
    else:
        (tmp_path / "orders.csv").write_text(ORDERS_CSV)
    result = run_cli("run open:4x4 --actors 0 --orders orders.csv --out . --overwrite")
    assert result.exit_status == 2
    assert f"{name}: an output would replace this" in result.stderr
    assert (tmp_path / name).read_text() == ORDERS_CSV


def test_manifest_lists_exactly_the_files_that_are_written(run_cli, tmp_path):
    (tmp_path / "orders.csv").write_text(ORDERS_CSV)
    for options in "--orders orders.csv --mode relay --paths", "--no-collisions --ticks 5":
        assert run_cli(f"run open:4x4 --actors 0 --out run --overwrite {options}").exit_status == 0
        listed_names = json.loads((tmp_path / "run" / "run.json").read_text())["outputs"]
        assert {path.name for path in tmp_path.glob("run/*.*")} == {"run.json", *listed_names}


def test_resume_does_not_overwrite_a_sweep(run_cli, tmp_path):
    assert run_cli("sweep open:4x4 --actors 0 --seeds 1 --ticks 5 --out sweep").exit_status == 0
    assert "--overwrite" in run_cli("run open:4x4 --actors 0 --out sweep --resume").stderr
    assert (tmp_path / "sweep" / "runs.csv").exists()


@pytest.mark.parametrize("name", ["orders.csv", "map.txt"])
def test_changed_input_is_rejected_by_run_resume_but_not_by_resume(run_cli, tmp_path, name):
    (tmp_path / "orders.csv").write_text(ORDERS_CSV)
    (tmp_path / "map.txt").write_text("....\n....\n")
    command = "run map.txt --actors 0 --orders orders.csv --out run --resume"
    assert run_cli(command).exit_status == 0
    assert run_cli(command).exit_status == 0  # the inputs are unchanged
    input_path = tmp_path / name
    input_path.write_text(input_path.read_text().replace("3", "2").replace("..\n", ".#\n"))
    assert f"{name}: it has changed" in run_cli(command).stderr
    input_path.unlink()
    assert run_cli(command).exit_status == 2
    assert run_cli("resume run --actors 0").exit_status == 0
