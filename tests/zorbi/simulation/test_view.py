"""Arrays in and out: worlds, layers, replays and plots."""

import numpy as np
import pytest
from oracles import MOVE_DELTAS, ExactModel

import zorbi
from zorbi.simulation.map_state import EDGE_KIND_MEMBRANE, EDGE_KIND_POROUS, EDGE_KIND_SOLID
from zorbi.simulation.replay import Replay

WALLS = np.zeros((7, 12), int)
WALLS[:5, 4] = WALLS[2:, 8] = 1


def test_an_array_is_the_same_world_as_its_map(write_map, tmp_path):
    as_map = zorbi.run(write_map(*("".join(".@"[cell] for cell in row) for row in WALLS)), ticks=50)
    np.save(tmp_path / "walls.npy", np.asfortranarray(WALLS, float))
    for world in WALLS, WALLS.astype(bool), tmp_path / "walls.npy":
        assert zorbi.run(world, ticks=50).digest == as_map.digest


@pytest.mark.parametrize(
    ("array", "expected_message"),
    [
        (np.zeros((2, 2, 3)), r"shape \(2, 2, 3\)"),
        (np.array([[0, 0, 0], [0, 1, 255]]), "cell 2,1 holds 255"),
        (np.array([[0, np.nan]]), "cell 1,0 holds nan"),
        (np.zeros((0, 4)), "not possible"),
        (np.array([[None, 0]]), "not a complete .npy file of numbers"),  # which would be unpickled
    ],
)
def test_invalid_world_array_is_rejected(array, expected_message, tmp_path):
    np.save(tmp_path / "walls.npy", array)
    with pytest.raises(zorbi.UserError, match=expected_message):
        zorbi.run(tmp_path / "walls.npy")


def test_learned_values_match_exact_distances_without_slip():
    """A distant route is estimated through the goal's landmark, so it may be slightly longer."""
    expected = ExactModel(WALLS == 0).compute_optimal_steps((11, 6))
    for landmarks, detour in (1, 0), (9, 4):
        with zorbi.Simulation(WALLS, robots=1, landmarks=landmarks, halo=0) as simulation:
            value = simulation.value((11, 6))
        excess = value[WALLS == 0] - expected
        assert excess.min() == 0 and excess.max() <= detour
        assert np.isnan(value[WALLS == 1]).all()


def test_slip_is_observed_only_in_the_slippery_zone():
    zone = {"kind": "slippery", "area": [3, 3, 6, 6], "trans_prob": 0.6}
    with zorbi.Simulation("open:10x10", robots=60, collisions=False, events=[zone]) as simulation:
        simulation.step(500)
        slip = simulation.slip
    assert slip[3:7, 3:7].mean() == pytest.approx(0.4, abs=0.03)
    assert not slip[:3].any()


def test_flow_matches_the_moves_in_the_paths():
    with zorbi.Simulation(WALLS, robots=5, collisions=False, paths=True) as simulation:
        simulation.step(200)
        flow, paths = simulation.flow, simulation.finish().paths
    for action, step in enumerate(MOVE_DELTAS):
        expected = np.zeros(WALLS.shape)
        x, y = paths[:-1][(np.diff(paths, axis=0) == step).all(axis=2)].T
        np.add.at(expected, (y, x), 1 / 200)
        np.testing.assert_allclose(np.nan_to_num(flow[..., action]), expected, atol=1e-6)


def test_distant_robot_targets_a_landmark_on_its_route():
    with zorbi.Simulation("open:60x3", robots=9, landmarks=12, rings=1, halo=0) as simulation:
        landmarks = simulation.landmarks.tolist()
        robots = [simulation.robot(number) for number in range(9)]
    distant_robots = [robot for robot in robots if abs(robot.goal[0] - robot.position[0]) > 20]
    assert distant_robots
    for robot in distant_robots:
        assert list(robot.next_landmark) in landmarks
        low, high = sorted([robot.position[0], robot.goal[0]])
        assert low <= robot.next_landmark[0] <= high


def test_map_state_lists_each_thin_wall_once_and_no_closure_boundary():
    events = [
        {"kind": "closed", "area": [4, 4, 4, 4]},
        {"kind": "wall", "area": [2, 3, 2, 3], "side": "north", "pass_prob": 0.5},
    ]
    thin_walls = {"walls": [[(1, 0), (0, 0)]], "membranes": [[(0, 2), (0, 3)]]}
    with zorbi.Simulation("open:6x6", events=events, **thin_walls) as simulation:
        map_state = simulation.floor
    assert map_state.edges.tolist() == [
        [0, 0, 2, EDGE_KIND_SOLID],
        [0, 3, 0, EDGE_KIND_MEMBRANE],
        [2, 3, 0, EDGE_KIND_POROUS],
    ]
    assert np.argwhere(map_state.closed).tolist() == [[4, 4]]


@pytest.mark.parametrize("mode", ["roam", "relay"])
def test_replay_matches_live_run_and_queries_change_nothing(mode, tmp_path):
    options = {"robots": 8, "mode": mode, "demand": {"rate": 0.2, "orders": 12}, "paths": True}
    live_states = {}
    with zorbi.Simulation(WALLS, out=tmp_path, **options) as simulation:
        while not simulation.out_of_work:
            live_states[simulation.tick] = (simulation.positions, simulation.parcels)
            simulation.robot(0), simulation.value((0, 0)), simulation.slip, simulation.flow
            simulation.step(7)
        assert simulation.finish().digest == zorbi.run(WALLS, **options).digest
    replay = Replay(tmp_path)
    assert any((parcels["robot"] >= 0).any() for _, parcels in live_states.values())
    for tick, (positions, parcels) in live_states.items():
        replay.seek(tick)
        np.testing.assert_array_equal(replay.positions, positions)
        np.testing.assert_array_equal(replay.parcels, parcels)


def test_a_replay_knows_each_goal_and_needs_paths_to_seek(tmp_path):
    with zorbi.Simulation(WALLS, robots=6, ticks=60, out=tmp_path / "a", paths=True) as simulation:
        simulation.step(33)
        goals, goal_count = simulation.goals, simulation.goals_reached
        simulation.run()
    replay = Replay(tmp_path / "a")
    replay.seek(33)
    assert (replay.goals.tolist(), replay.goals_reached) == (goals.tolist(), goal_count)

    result = zorbi.run(WALLS, ticks=9, out=tmp_path / "b")
    np.testing.assert_array_equal(Replay(tmp_path / "b").positions, result.positions)
    with pytest.raises(zorbi.UserError, match="--paths"):
        Replay(tmp_path / "b").seek(3)


def test_plots_render_and_notebook_html_escapes_names(tmp_path):
    (world := tmp_path / "<b>.txt").write_text("....\n.#..\n....\n")
    with zorbi.Simulation(world, robots=2) as simulation:
        simulation.step(30)
        arrows = simulation.plot("policy", goal=(0, 0)).axes[0].collections[-1]
        assert np.count_nonzero(~arrows.Umask) == 10  # every free cell but the goal
        assert simulation.plot("flow")._repr_png_().startswith(b"\x89PNG")
        result = simulation.finish()
    assert "&lt;b&gt;.txt" in result._repr_html_()
    with pytest.raises(zorbi.UserError, match="Did you mean 'delay'"):
        result.plot("delays")
