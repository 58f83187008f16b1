import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from oracles import check_no_collision
from scipy.sparse.csgraph import shortest_path

import zorbi

EXAMPLES_PATH = Path(__file__).parents[3] / "examples" / "planners.py"
CROWDED_SETTINGS = {"robots": 40, "ticks": 120, "trans_prob": 0.8, "actors": 0}
ACTION_DELTAS = np.array([(0, -1), (0, 1), (1, 0), (-1, 0), (0, 0)])


def read_csv_rows(path):
    with path.open(encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))


def test_returning_the_learned_scores_reproduces_the_built_in_planner():
    expected = zorbi.run("rooms:17x17", **CROWDED_SETTINGS)

    actual = zorbi.run("rooms:17x17", planner=lambda fleet: fleet.learned, **CROWDED_SETTINGS)

    assert actual.digest == expected.digest


def test_a_planner_observes_the_true_map_and_exact_distances(write_map):
    rows = ["....", ".@@.", "...."]
    is_free = np.array([[symbol == "." for symbol in row] for row in rows])
    blocked_edge = (1, 0), (0, 0)
    graph = np.zeros((12, 12))
    for y, x in np.argwhere(is_free):
        for next_x, next_y in np.add((x, y), ACTION_DELTAS[:4]):
            is_inside = 0 <= next_x < 4 and 0 <= next_y < 3
            if is_inside and is_free[next_y, next_x] and ((x, y), (next_x, next_y)) != blocked_edge:
                graph[y * 4 + x, next_y * 4 + next_x] = 1
    distances = shortest_path(graph)
    observed_positions = []

    def check_situation(fleet):
        cells, goals = fleet.positions @ (1, 4), fleet.goals @ (1, 4)
        next_cells = fleet.ahead @ (1, 4)
        np.testing.assert_array_equal(fleet.open[:, :4], graph[cells[:, None], next_cells[:, :4]])
        expected_positions = fleet.positions[:, None] + ACTION_DELTAS * fleet.open[..., None]
        np.testing.assert_array_equal(fleet.ahead, expected_positions)
        expected_distances = np.where(fleet.open, distances[next_cells, goals[:, None]], np.inf)
        np.testing.assert_array_equal(fleet.shortest, expected_distances)
        observed_positions.append(fleet.positions)
        return fleet.shortest

    settings = {"membranes": [blocked_edge[::-1]], "robots": 3, "ticks": 60, "paths": True}
    result = zorbi.run(write_map(*rows), planner=check_situation, **settings)

    np.testing.assert_array_equal(observed_positions, result.paths[:-1])
    assert result.goals_reached > 10


def test_random_scores_cause_no_collision_and_no_move_with_an_infinite_score():
    scores_by_tick = []

    def score_randomly(fleet):
        scores = fleet.rng.choice([-1e300, 0, 7, 1e300, np.inf], (fleet.robots, 5))
        scores_by_tick.append(scores)
        return scores

    paths = zorbi.run("open:6x6", robots=28, ticks=200, paths=True, planner=score_randomly).paths

    check_no_collision(paths)
    is_move_taken = (np.diff(paths, axis=0)[:, :, None] == ACTION_DELTAS[:4]).all(axis=-1)
    assert is_move_taken.sum() > 500
    assert np.isfinite(np.array(scores_by_tick)[..., :4][is_move_taken]).all()


def test_a_planner_delivers_orders_and_its_idle_robots_do_not_move(write_orders):
    orders_path = write_orders((0, (0, 0), (5, 5)), (40, (5, 0), (0, 5)))
    settings = {"robots": 3, "orders": orders_path, "load_time": 2, "paths": True}

    result = zorbi.run("open:6x6", planner=f"{EXAMPLES_PATH}:shortest", **settings)

    assert result.goals_reached == 4
    assert (result.paths[30:40] == result.paths[30]).all()


def test_a_stored_run_loads_its_planner_only_if_it_is_specified_again(tmp_path):
    plugin_path, scenario_path = tmp_path / "plugin.py", tmp_path / "scenario.toml"
    output_directory = tmp_path / "run"
    marker_path = tmp_path / "imported"  # created whenever the plugin's module is executed
    plugin_path.write_text(f"{EXAMPLES_PATH.read_text()}\nopen({str(marker_path)!r}, 'w').close()")
    scenario_path.write_text('world = "rooms:17x17"\nplanner = "plugin.py:AvoidCrowds"')
    expected_digest = zorbi.run(scenario_path, **CROWDED_SETTINGS).digest
    with zorbi.Simulation(
        scenario_path, out=output_directory, checkpoint_every=50, **CROWDED_SETTINGS
    ) as interrupted:
        interrupted.step(70)
    marker_path.unlink()

    with pytest.raises(zorbi.UserError, match="name it again with --planner"):
        zorbi.Simulation.resume(output_directory)
    for other_planner in "pibt", f"{plugin_path}:shortest":
        with pytest.raises(zorbi.UserError, match="another `planner`"):
            zorbi.Simulation.resume(output_directory, planner=other_planner)
    assert not marker_path.exists()

    moved_path = shutil.copy(output_directory / "inputs" / "plugin.py", tmp_path / "moved.py")
    with zorbi.Simulation.resume(output_directory, planner=f"{moved_path}:AvoidCrowds") as resumed:
        assert (resumed.tick, resumed.run().digest) == (50, expected_digest)
    marker_path.unlink()

    assert (zorbi.policy_of(output_directory, [(1, 1)]) >= 0).any()
    assert not marker_path.exists()


def test_a_sweep_compares_planners_by_name(tmp_path):
    def prefer_waiting(fleet):
        return np.tile([1, 1, 1, 1, 0], (fleet.robots, 1))

    planners = ["pibt", f"{EXAMPLES_PATH}:Lanes", prefer_waiting]
    zorbi.sweep("rooms:17x17", {"planner": planners}, seeds=1, out=tmp_path, robots=20, ticks=80)

    rows = read_csv_rows(tmp_path / "runs.csv")
    rates = {row["planner"]: float(row["goals_per_tick"]) for row in rows}
    assert [name.rpartition(":")[2] for name in rates] == ["pibt", "Lanes", "prefer_waiting"]
    assert [rate > 0.2 for rate in rates.values()] == [True, True, False]


class UnserializablePlanner:
    def __call__(self, fleet):
        return fleet.learned

    def state(self):
        return {1: object()}


@pytest.mark.parametrize(
    ("planner", "message"),
    [
        (lambda fleet: None, "returned None at tick 0"),
        (lambda fleet: np.zeros(3), r"returned an array of shape \(3,\).*shape \(3, 5\)"),
        (lambda fleet: [[1], [1, 2]], "It must return scores"),
        (lambda fleet: fleet.open, "values of type bool"),
        (lambda fleet: fleet.learned * np.nan, "returned nan for action 0 of robot 0"),
        (lambda fleet: fleet.position, "raised AttributeError"),
        (lambda: None, "raised TypeError"),
        (UnserializablePlanner, r"state\(\) that cannot be stored"),
        ("mine", "Name a plugin as FILE.py:Name"),
    ],
)
def test_an_invalid_planner_raises_a_user_error(planner, message):
    with pytest.raises(zorbi.UserError, match=message):
        zorbi.run("open:5x5", robots=3, ticks=20, checkpoint_every=10, planner=planner)
