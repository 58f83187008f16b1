"""Gaea's frame rate and seek latency on a city map, in headless Chromium with no GPU."""

import math
from tempfile import TemporaryDirectory
from time import perf_counter

from benchmarks.suite import MapResolver, Table
from tests.browser import ViewerPage, launch_chromium, serve_viewer

ROBOT_COUNT = 100_000
TICK_COUNT = 100
PAN_SECONDS = 2
SEEK_COUNT = 20
# The page calls `resetTransform` once per frame.
_INSTALL_FRAME_COUNTER = """view.context.resetTransform = new Proxy(view.context.resetTransform, {
    apply: (target, context) => (globalThis.frameCount++, target.call(context)) })"""
_WAIT_FOR_TICK_TEMPLATE = """new Promise(function pollTick(resolve) {{
    requestAnimationFrame(() =>
        view.state.fleet.tick === {tick} ? requestAnimationFrame(resolve) : pollTick(resolve));
}})"""


def measure_viewer(resolve_map: MapResolver) -> Table:
    """Pan a paused run of 100,000 robots on Berlin_0_1024 at 1920×1080, and seek in its replay."""
    yield "Action", "Result"
    world = resolve_map("Berlin_0_1024")
    with (
        TemporaryDirectory() as output_directory,
        serve_viewer(world, "--robots", ROBOT_COUNT, "--out", output_directory) as url,
        launch_chromium() as browser,
        ViewerPage(browser, url, 1920, 1080) as viewer,
    ):
        viewer.run_to_tick(TICK_COUNT)
        viewer.evaluate_expression(_INSTALL_FRAME_COUNTER)
        for pixels_per_cell in 1, 3, 6, 12:
            viewer.evaluate_expression(f"view.camera.zoomBy({pixels_per_cell} / view.camera.scale)")
            frame_rate = _measure_pan_frame_rate(viewer)
            yield f"Panning, at {pixels_per_cell} px per cell", f"{frame_rate:.0f} frames/s"
        for button in "Fit", "Save", "Session", "Replay":
            viewer.click_button(button)
        viewer.wait_for_tick(0)
        ticks = [index * 77 % (TICK_COUNT + 1) for index in range(1, SEEK_COUNT + 1)]
        max_seconds = max(_measure_seek_seconds(viewer, tick) for tick in ticks)
        yield f"The slowest of {SEEK_COUNT} seeks in {TICK_COUNT} ticks", f"{max_seconds:.2f} s"


def _measure_pan_frame_rate(viewer: ViewerPage) -> float:
    """Drag the map in a circle for PAN_SECONDS, and return frames per second."""
    mouse = viewer.page.mouse
    mouse.move(1100, 540)
    mouse.down()
    viewer.evaluate_expression("globalThis.frameCount = 0")
    start_seconds = perf_counter()
    while (seconds := perf_counter() - start_seconds) < PAN_SECONDS:
        mouse.move(900 + 200 * math.cos(4 * seconds), 540 + 200 * math.sin(4 * seconds))
    mouse.up()
    return viewer.evaluate_expression("globalThis.frameCount") / seconds


def _measure_seek_seconds(viewer: ViewerPage, tick: int) -> float:
    """Return the time from moving the slider until `tick` has been rendered."""
    start_seconds = perf_counter()
    viewer.page.locator("#slider").fill(str(tick))
    viewer.evaluate_expression(_WAIT_FOR_TICK_TEMPLATE.format(tick=tick))
    return perf_counter() - start_seconds
