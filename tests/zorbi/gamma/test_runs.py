"""Built-in and plugin strategies in complete runs, and the study that compares them."""

import csv
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from typer.testing import CliRunner

import zorbi
from zorbi import UserError
from zorbi.cli import app
from zorbi.config.run_config import build_run_config
from zorbi.gamma import Strategy, study_gamma
from zorbi.scenario.settings.gamma import BUILT_IN_STRATEGY_NAMES
from zorbi.studies.gamma.run import build_moving_wall_events

EXAMPLE_PATH = Path(__file__).parents[3] / "examples" / "gamma_strategy.py"
EXAMPLE_STRATEGY = f"{EXAMPLE_PATH}:RoundRobin"
UNRELIABLE_NETWORK = {
    "gamma_delay": 7,
    "gamma_jitter": 20,
    "gamma_loss": 0.3,
    "gamma_threshold": 0.02,
    "gamma_partition_at": 30,
    "gamma_heal_at": 80,
    "gamma_period": 20,
}


def build_scenario(strategy, **overrides):
    closure = {"kind": "closed", "area": [2, 2, 4, 4], "at": 73}
    defaults = {
        "world": "open:20x20",
        "robots": 25,
        "landmarks": 14,
        "rings": 1,
        "trans_prob": 0.8,
        "ticks": 150,
        "events": [*build_moving_wall_events(20, 150), closure],
        "actors": 0,
        "gamma": strategy,
        "gamma_measure": 10,
    }
    return zorbi.Scenario(**defaults | overrides)


def assert_same_result(actual, expected, metrics=("error", "loops", "age", "messages", "bytes")):
    assert actual.digest == expected.digest
    for name in metrics:
        np.testing.assert_allclose(actual.gamma[name], expected.gamma[name])


def define_faulty_strategy(compute_result):
    return type("Faulty", (Strategy,), {"step": lambda self, view: compute_result(view)})


def store_list_in_memory(view):
    view.memory["a"] = []
    return view.table


class DistanceVector(Strategy):
    """Plain distance-vector routing, with a copy of each neighbour's row."""

    local = True

    def step(self, view):
        graph = view.graph
        shape = len(graph.tips), len(view.targets)
        tip_rows = view.memory.setdefault("tip_rows", np.zeros(shape))
        for message in view.inbox:
            tip_rows[message.edges] = message.table[graph.tips[message.edges]]
        table = np.full(view.table.shape, np.inf)
        np.minimum.at(table, graph.tails - view.sources.start, view.costs[:, None] + tip_rows)
        table[np.arange(len(table)), view.sources] = 0
        return table


@pytest.mark.parametrize("strategy", [*BUILT_IN_STRATEGY_NAMES, EXAMPLE_STRATEGY, DistanceVector])
def test_results_are_independent_of_hosts_shards_and_resuming(strategy, tmp_path, monkeypatch):
    monkeypatch.setattr("zorbi.simulation.outputs.write_outputs", lambda *_: None)  # slow figures
    settings = {"demand": {"rate": 0.5, "orders": 70}, "checkpoint_every": 10}
    scenario = build_scenario(strategy, **UNRELIABLE_NETWORK, **settings)
    expected = zorbi.run(scenario)
    perfect_network_result = zorbi.run(build_scenario(strategy, gamma_period=20, **settings))
    assert expected.digest != perfect_network_result.digest

    five_hosts_config = replace(build_run_config(scenario).replace_actor_count(5), actor_count=0)
    with zorbi.Simulation.from_run_config(five_hosts_config) as simulation:
        assert_same_result(simulation.run(), expected)
    if strategy not in ("gossip", DistanceVector):
        assert_same_result(zorbi.run(scenario, gamma_shards=3), expected, metrics=["error"])
    with zorbi.Simulation(scenario, out=tmp_path) as simulation:
        simulation.step(65)
    with zorbi.Simulation.resume(tmp_path, gamma=strategy) as simulation:
        assert simulation.tick == 60
        assert_same_result(simulation.run(), expected)


def test_exact_strategies_give_the_same_digest_with_or_without_measurement():
    digests = {zorbi.run(build_scenario(name)).digest for name in ("floyd-warshall", "sparse")}
    assert digests == {zorbi.run(build_scenario("repair", gamma_measure=None)).digest}


def test_delay_increases_age_error_and_recovery_time():
    settings = {
        "collisions": False,
        "trans_prob": 1,
        "events": build_moving_wall_events(20, 450),
        "ticks": 450,
        "gamma_period": 10,
    }
    undelayed = zorbi.run(build_scenario("repair", gamma_delay=0, **settings))
    delayed = zorbi.run(build_scenario("repair", gamma_delay=30, **settings))
    delayed_summary = delayed.summary["gamma"]
    assert (undelayed.gamma["age"][-1], delayed.gamma["age"][-1]) == (10, 70)
    assert undelayed.summary["gamma"]["error"] == 0 < delayed_summary["error"]
    assert 30 < delayed_summary["recovery_ticks"] <= 80
    assert (delayed_summary["changes"], delayed_summary["unrecovered"]) == (3, 0)


@pytest.mark.parametrize(
    ("compute_result", "expected_message"),
    [
        (lambda view: 1 / 0, "Faulty raised ZeroDivisionError"),
        (lambda view: view.table[1:], r"Faulty.*\(5, 6\).*\(6, 6\)"),
        (lambda view: None, "Faulty returned None"),
        (lambda view: view.table * np.nan, "Faulty.*NaN"),
        (store_list_in_memory, "Faulty stores 'a'"),
    ],
)
def test_a_faulty_step_stops_the_run_with_the_strategy_and_cause(compute_result, expected_message):
    strategy = define_faulty_strategy(compute_result)
    with pytest.raises(UserError, match=expected_message):
        zorbi.run("open:9x9", landmarks=6, ticks=20, gamma_period=10, gamma=strategy)


@pytest.mark.parametrize(
    ("settings", "expected_message"),
    [
        ({"gamma": "gosip"}, ", ".join(BUILT_IN_STRATEGY_NAMES)),
        ({"gamma": dict}, "extends zorbi.gamma.Strategy"),
        ({"gamma": type("Small", (Strategy,), {"most_landmarks": 5})}, "at most 5"),
        ({"gamma": "gossip", "gamma_shards": 2}, "cannot use `gamma_shards`"),
        ({"gamma": "gossip", "levels": 2}, "`levels` must be 1"),
        ({"gamma_heal_at": 5}, "needs an earlier `gamma_partition_at`"),
    ],
)
def test_invalid_gamma_settings_are_rejected(settings, expected_message):
    with pytest.raises(UserError, match=expected_message):
        zorbi.run("open:9x9", landmarks=6, ticks=20, gamma_period=10, **settings)


def test_a_stored_run_does_not_load_its_plugin_unless_it_is_specified_again(tmp_path):
    plugin_path, output_directory = tmp_path / "plugin.py", tmp_path / "run"
    plugin_path.write_text(EXAMPLE_PATH.read_text())
    scenario = build_scenario(f"{plugin_path}:RoundRobin", gamma_shards=2, **UNRELIABLE_NETWORK)
    zorbi.run(scenario, out=output_directory)
    assert len((output_directory / "gamma.csv").read_text().splitlines()) == 1 + 14
    plugin_path.write_text("raise SystemExit")
    assert (zorbi.policy_of(output_directory, [(0, 0)]) >= 0).mean() > 0.9
    with pytest.raises(UserError, match="name it again"):
        zorbi.Simulation.resume(output_directory)


def test_the_study_writes_a_row_per_run_and_is_reproducible(tmp_path):
    options = f"--sizes 16 --ticks 150 --delays 20 --losses 0.2 --seeds 2 --out {tmp_path}"
    CliRunner().invoke(app, ["study", "gamma", *options.split()], catch_exceptions=False)
    with (tmp_path / "runs.csv").open() as file:
        rows = list(csv.DictReader(file))
    assert [row["strategy"] for row in rows[::2]] == list(BUILT_IN_STRATEGY_NAMES)
    assert {(row["delay"], row["loss"]) for row in rows} == {("20", "0.2")}
    assert (tmp_path / "report.html").read_text().count("<img") == 4

    repeated_rows = study_gamma(sizes=[16], ticks=150, delays=[20], losses=[0.2], seeds=2).runs
    for name in repeated_rows[0].keys() - {"cpu_seconds", "recovery_ticks"}:
        assert [row[name] for row in rows] == [str(row[name]) for row in repeated_rows]


def test_a_faulty_strategy_stops_the_study():
    strategy = define_faulty_strategy(lambda view: None)
    with pytest.raises(UserError, match="Faulty returned None"):
        study_gamma(strategies=[strategy], sizes=[16], seeds=1, actors=0)
