"""End-to-end tests of Gaea's page, in a real browser."""

import json

import numpy as np
import pytest
from browser import CHROMIUM_PATH, ViewerPage, launch_chromium, serve_viewer
from playwright.sync_api import expect

import zorbi
from zorbi.viewer.palette import FEATURE_COLOURS

pytestmark = pytest.mark.skipif(not CHROMIUM_PATH, reason="there is no Chromium or Chrome on PATH")

SETTINGS = {"robots": 8, "landmarks": 9, "rings": 1, "halo": 0}
FLAGS = [f"--{name}={value}" for name, value in SETTINGS.items()]
WAIT_FOR_REDRAW = (
    "new Promise((resolve) => requestAnimationFrame(() => requestAnimationFrame(resolve)))"
)


@pytest.fixture(scope="module")
def browser():
    with launch_chromium() as browser:
        yield browser


def get_robot_positions(viewer):
    return np.reshape(viewer.evaluate_expression("[...view.state.fleet.positions]"), (-1, 2))


def read_canvas_colour(viewer, x, y):
    """Return the colour, as #rrggbb, at fractional cell coordinates after the next redraw."""
    viewer.evaluate_expression(WAIT_FOR_REDRAW)
    pixel = f"view.camera.x + {x} * view.camera.scale, view.camera.y + {y} * view.camera.scale"
    rgba = viewer.evaluate_expression(f"[...view.context.getImageData({pixel}, 1, 1).data]")
    return f"#{bytes(rgba[:3]).hex()}"


def test_run_is_played_inspected_edited_saved_and_replayed(browser, tmp_path):
    with (
        serve_viewer("open:20x14", *FLAGS, "--out", tmp_path) as url,
        ViewerPage(browser, url) as viewer,
        zorbi.Simulation("open:20x14", **SETTINGS) as reference,
    ):
        page = viewer.page
        selection = page.locator("#selection")

        # Run, pause, step and stop at a breakpoint.
        viewer.click_button("Run")
        expect(viewer.tick_label).not_to_have_text("0")
        viewer.click_button("Pause")
        expect(page.locator("#run")).to_have_text("Run")
        pause_tick = viewer.evaluate_expression("view.state.fleet.tick")
        viewer.click_button("Step")
        viewer.wait_for_tick(pause_tick + 1)
        edit_tick = pause_tick + 40
        viewer.run_to_tick(edit_tick)
        reference.step(edit_tick)
        np.testing.assert_array_equal(get_robot_positions(viewer), reference.positions)

        # Select a goal, then a robot.
        goal = next((x, 3) for x in range(20) if [x, 3] not in reference.positions.tolist())
        viewer.click_cell(*goal)
        expect(selection).to_contain_text(f"Goal {goal[0]},3")
        moves = viewer.evaluate_expression("[...view.state.policy.moves]")
        assert moves == reference.policy(goal).ravel().tolist()
        robots = [reference.robot(index) for index in range(SETTINGS["robots"])]
        robot = next(robot for robot in robots if robot.next_landmark)
        viewer.click_cell(*robot.position)
        expect(selection).to_contain_text(f"Robot {robots.index(robot)}")
        expect(selection).to_contain_text("Goal{},{}".format(*robot.goal))
        expect(selection).to_contain_text("Next landmark{},{}".format(*robot.next_landmark))
        viewer.click_button("Clear")

        # Draw two edits, and show the heat maps.
        viewer.click_button("Wall")
        viewer.drag_mouse((10.1, 0), (9.8, 12))
        expect(page.locator("#legend")).to_contain_text("wall")
        assert read_canvas_colour(viewer, 10, 5.5) == FEATURE_COLOURS["wall"]
        viewer.click_button("Slippery")
        viewer.drag_mouse((2.5, 2.5), (5.5, 4.5))
        for layer_name in "Flow", "Delay", "Slip":
            viewer.click_button(layer_name)
            expect(page.locator("#legend")).to_contain_text(layer_name, ignore_case=True)
            expect(page.locator("#legend canvas")).to_be_visible()

        # Save the session, and rerun its scenario.
        end_tick = edit_tick + 60
        viewer.run_to_tick(end_tick)
        viewer.click_button("Save")
        viewer.click_button("Session")
        expect(page.locator("#toast")).to_contain_text("Saved to")
        session_directory = tmp_path / "session-1"
        saved_summary = json.loads((session_directory / "summary.json").read_text())
        rerun = zorbi.run(session_directory / "session.toml")
        assert rerun.digest == saved_summary["digest"]
        wall, slippery_zone = rerun.scenario.events
        assert (wall.at, wall.area, wall.side) == (edit_tick, (9, 0, 9, 11), "east")
        assert slippery_zone.area == (2, 2, 5, 4)

        # Seek in the replay, then return to the live run.
        viewer.click_button("Replay")
        viewer.wait_for_tick(0)
        for tick in end_tick, edit_tick - 1, edit_tick + 7:
            page.locator("#slider").fill(str(tick))
            viewer.wait_for_tick(tick)
            np.testing.assert_array_equal(get_robot_positions(viewer), rerun.paths[tick])
            assert ("wall" in page.inner_text("#legend")) == (tick > edit_tick)
        viewer.click_button("Back")
        viewer.wait_for_tick(end_tick)


def test_form_shows_errors_beside_their_fields_and_restarts_with_valid_values(browser, tmp_path):
    with serve_viewer("--out", tmp_path) as url, ViewerPage(browser, url) as viewer:
        page = viewer.page
        page.fill("[name=world]", "maze:10x10:1")
        for name, invalid_text, expected_error, valid_text in (
            ("trans_prob", "1.5", "less than or equal to 1", "0.8"),
            ("robots", "500", "do not fit", "3"),
        ):
            page.fill(f"[name={name}]", invalid_text)
            viewer.click_button("Start")
            error_label = page.locator(f".field:has([name={name}]) .error")
            expect(error_label).to_contain_text(expected_error)
            page.fill(f"[name={name}]", valid_text)
        viewer.click_button("Start")
        expect(page.locator("#world-name")).to_have_text("maze:10x10:1")
        viewer.run_to_tick(30)
        expected = zorbi.run("maze:10x10:1", robots=3, trans_prob=0.8, ticks=30)
        np.testing.assert_array_equal(get_robot_positions(viewer), expected.positions)
        assert read_canvas_colour(viewer, *expected.positions[0] + 0.5) == "#f4f7fb"

        viewer.click_button("Save")
        with page.expect_download() as download:
            viewer.click_button("Map")
        download.value.save_as(tmp_path / "world.map")
        assert (zorbi.run(tmp_path / "world.map").world.grid.free == expected.world.grid.free).all()
        viewer.click_button("Help")
        expect(page.get_by_text("Things to try")).to_be_visible()


def test_run_without_paths_shows_its_final_state_and_escapes_html_in_names(browser, tmp_path):
    map_path = tmp_path / "<i>map.txt"
    map_path.write_text("......\n" * 4)
    orders_path = tmp_path / "orders.csv"
    orders_path.write_text(
        "order,release,pickup_x,pickup_y,dropoff_x,dropoff_y\n<img src=x>,0,0,0,5,3\n"
    )
    run_directory = tmp_path / "run"
    result = zorbi.run(
        map_path, robots=1, orders=orders_path, load_time=50, ticks=20, out=run_directory
    )
    with serve_viewer(run_directory) as url, ViewerPage(browser, url) as viewer:
        viewer.wait_for_tick(20)
        expect(viewer.page.locator("#world-name")).to_have_text("<i>map.txt · final state")
        expect(viewer.page.locator("#run")).to_be_hidden()
        viewer.click_cell(*result.positions[0])
        expect(viewer.page.locator("#selection")).to_contain_text("<img src=x>: 0,0 → 5,3")
