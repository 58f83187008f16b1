import csv
import json

import pytest
from typer.testing import CliRunner

import zorbi
from zorbi.cli import app
from zorbi.studies import runner
from zorbi.studies.confidence import compute_confidence_interval
from zorbi.studies.sweep.fleet_sizing import recommend_fleet_size

DEMAND_SETTINGS = {"demand": {"rate": 0.1, "orders": 40}, "actors": 0}


@pytest.mark.parametrize(
    ("vary", "settings", "expected_message"),
    [
        ({"robot": "1,2"}, {}, "Did you mean 'robots'"),
        ({"robots": "9:1"}, {}, "empty"),
        ({"robots": "1:999999999"}, {}, "limit"),
        ({"robots": "500,600"}, {}, "do not fit"),
        ({"seed": "1,2"}, {}, "cannot be varied"),
        ({}, {"seeds": 0}, "seeds"),
        ({}, {"percentile": 0.95}, "such as 95"),
        ({}, {"target": "soon"}, "`target` cannot be"),
        ({}, {"target": 50}, "requires `orders`"),
        ({}, {"target": "10min", **DEMAND_SETTINGS}, "no time scale"),
    ],
)
def test_invalid_input_is_rejected_before_any_output(tmp_path, vary, settings, expected_message):
    with pytest.raises(zorbi.UserError, match=expected_message):
        zorbi.sweep("open:8x8", vary, out=tmp_path / "out", **settings)
    assert not (tmp_path / "out").exists()


def test_each_row_matches_the_single_run_with_its_settings_and_seed():
    result = zorbi.sweep("open:8x8", {"robots": [2, 4]}, seeds=2, seed=7, ticks=50)
    rows = result.runs
    assert [(row["robots"], row["seed"]) for row in rows] == [(2, 7), (2, 8), (4, 7), (4, 8)]
    assert len({row["digest"] for row in rows}) == 4
    assert rows[3]["digest"] == zorbi.run("open:8x8", robots=4, seed=8, ticks=50).digest
    assert result.worker_count == 0


def test_ray_gives_the_same_rows_from_a_path_relative_to_the_driver(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(runner, "MAX_CACHED_CONFIG_BYTES", 0)
    (tmp_path / "map.txt").write_text("......\n..##..\n......\n")
    in_process, on_ray = (
        zorbi.sweep("map.txt", {"robots": "1,3"}, seeds=2, **DEMAND_SETTINGS | {"actors": actors})
        for actors in (0, 2)
    )
    assert on_ray.worker_count > 0
    assert on_ray.runs == in_process.runs


def test_the_command_recommends_a_fleet_and_reports_rejected_sizes(tmp_path):
    command = (
        "sweep open:8x8 --vary robots=0,1,4,500 --seeds 3 --target 1min --tick-seconds 2 "
        "--set demand.rate=0.1 --set demand.orders=60 --out"
    )
    arguments = [*command.split(), str(tmp_path)]
    output = CliRunner().invoke(app, arguments, catch_exceptions=False).output
    summary = json.loads((tmp_path / "summary.json").read_text("utf-8"))
    report = (tmp_path / "report.html").read_text("utf-8")
    with (tmp_path / "runs.csv").open() as file:
        delivery_times = [float(row["delivery_percentile"]) for row in csv.DictReader(file)]

    assert summary["verdicts"][0]["robots"] == 4
    assert [point["meets"] for point in summary["points"]] == [None, False, True, None]
    expected_upper_bound = compute_confidence_interval(delivery_times[3:]).high
    assert summary["points"][2]["delivery_percentile"]["high"] == expected_upper_bound
    for text in output, report:
        assert "is 4 robots" in text
        assert "robots = 500 was rejected" in text
    assert summary["assumptions"]
    with pytest.raises(zorbi.UserError, match="--overwrite"):
        CliRunner().invoke(app, arguments, catch_exceptions=False)


def test_a_station_saturates_at_the_rate_that_queueing_theory_predicts():
    """A visit takes 20 ticks and one more to change robots, so capacity is 1/21 orders per tick."""
    demand = {"rate": 1, "orders": 300, "dropoffs": [{"area": [4, 4, 4, 4]}]}
    underloaded, overloaded = zorbi.sweep(
        "open:9x9",
        {"demand.rate": [0.6 / 21, 1.25 / 21], "robots": [8]},
        seeds=3,
        target=400,
        demand=demand,
        load_time=20,
        actors=0,
    ).configurations
    assert underloaded.meets_target
    assert underloaded.get_mean("station_load") == pytest.approx(0.6, rel=0.15)
    assert overloaded.get_mean("station_load") == pytest.approx(1.25, rel=0.15)
    assert overloaded.get_mean("throughput") == pytest.approx(1 / 21, rel=0.1)
    (recommendation,) = recommend_fleet_size([overloaded], 95)
    assert (recommendation.robots, recommendation.cause) == (None, "station")
    assert "cell 4,4 is saturated" in recommendation.text


@pytest.mark.parametrize(
    ("overrides", "expected_cause"),
    [
        ({"seeds": 1, "target": 1000}, "one_seed"),
        ({"robots": 1}, "too_small"),
        ({"robots": 12, "target": 3}, "trips"),
        ({"warm_up": 10_000}, "no_orders"),
        ({"robots": 6, "ticks": 25, "demand.rate": 1}, "too_small"),
    ],
)
def test_the_cause_is_reported_when_no_fleet_is_recommended(tmp_path, overrides, expected_cause):
    settings = {"seeds": 3, "target": 20} | DEMAND_SETTINGS | overrides
    (recommendation,) = zorbi.sweep("open:8x8", out=tmp_path, **settings).verdicts
    assert (recommendation.robots, recommendation.cause) == (None, expected_cause)
    assert "Infinity" not in (tmp_path / "summary.json").read_text("utf-8")


def test_a_fleet_that_works_with_depleted_batteries_is_not_recommended():
    battery = {"battery_life": 20, "charge_time": 5, "chargers": [[0, 0]]}
    settings = {"demand": {"rate": 0.05, "orders": 5}, "actors": 0, **battery}
    result = zorbi.sweep("open:30x30", {"robots": [2, 4]}, seeds=2, target=9_000, **settings)
    (recommendation,) = result.verdicts
    assert [fleet.meets_target for fleet in result.configurations] == [False, False]
    assert (recommendation.robots, recommendation.cause) == (None, "flat_battery")
    assert "depleted battery" in recommendation.text


def test_no_fleet_is_recommended_from_a_truncated_orders_file(write_orders):
    orders_path = write_orders((0, (1, 1), (5, 5)), (500, (1, 1), (5, 5)))
    settings = {"orders": orders_path, "robots": 2, "actors": 0, "target": 90}
    truncated, complete = zorbi.sweep("open:8x8", {"ticks": [99, 600]}, **settings).verdicts
    assert (truncated.robots, truncated.cause) == (None, "unreleased")
    assert "Increase `ticks`" in truncated.text
    assert complete.robots == 2


def test_a_fleet_is_recommended_from_truncated_generated_demand():
    settings = {"robots": 4, "ticks": 200, **DEMAND_SETTINGS}
    result = zorbi.sweep("open:8x8", target=90, percentile=50, **settings)
    assert result.configurations[0].runs[0].summary["orders"]["statuses"]["unreleased"]
    assert result.verdicts[0].robots == 4
