"""The environment step: slip, and goal sampling."""

import csv

import numpy as np

import zorbi


def test_displacement_frequencies_match_the_thesis_slip_model():
    options = {"robots": 2000, "ticks": 20, "collisions": False, "actors": 0}
    paths = zorbi.run("open:200x200", trans_prob=0.2, paths=True, **options).paths
    displacements = np.sort(np.abs(np.diff(paths, axis=0)).reshape(-1, 2), axis=1)
    kinds = [0, 1], [0, 0], [0, 2], [1, 1]  # no slip; a backward, forward and sideways slip
    frequencies = [(displacements == kind).all(axis=1).mean() for kind in kinds]
    np.testing.assert_allclose(frequencies, [0.2, 0.2, 0.2, 0.4], atol=0.015)


def test_goal_sequences_are_independent_of_planner_and_collisions(tmp_path):
    robot_count = 30

    def collect_first_goals(name, **options):
        """Return each robot's start cell and first five goals."""
        options |= {"robots": robot_count, "ticks": 300, "paths": True}
        result = zorbi.run("random:20x20", out=tmp_path / name, **options)
        cells_by_robot = [[start] for start in result.paths[0].tolist()]
        for row in csv.DictReader((tmp_path / name / "goals.csv").read_text().splitlines()):
            tick, robot, *cell = map(int, row.values())
            assert result.paths[tick, robot].tolist() == cell
            cells_by_robot[robot].append(cell)
        assert sum(map(len, cells_by_robot)) - robot_count == result.goals_reached
        return [cells[:6] for cells in cells_by_robot]

    expected = collect_first_goals("default")
    assert collect_first_goals("no-collisions", collisions=False) == expected
    assert collect_first_goals("pibt", planner="pibt") == expected
