"""Starts `zorbi gaea` and controls its page in the system's Chromium, for tests and benchmarks."""

import re
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager

from playwright.sync_api import expect, sync_playwright

_CHROMIUM_EXECUTABLES = "chromium", "chromium-browser", "google-chrome"
CHROMIUM_PATH = next(filter(None, map(shutil.which, _CHROMIUM_EXECUTABLES)), None)
TIMEOUT_MILLISECONDS = 120_000  # long enough to compile a kernel
_CHROMIUM_FLAGS = [
    *("--disable-background-networking", "--disable-component-update", "--disable-sync"),
    *("--disable-gpu", "--disable-quic", "--no-first-run"),
]
_IMPORT_VIEW = "const { view } = await import('./app.js');"


@contextmanager
def serve_viewer(*arguments):
    """Run `zorbi gaea` and yield its URL. Assert that SIGTERM stops it with status 0, silently."""
    command = [sys.executable, "-m", "zorbi", "gaea", *map(str, arguments), "--no-browser"]
    popen_options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen(command, **popen_options) as server:
        try:
            url_match = re.search(r"http://\S+", server.stdout.readline())
            assert url_match, server.stderr.read()
            yield url_match[0]
        finally:
            server.send_signal(signal.SIGTERM)
            _, stderr = server.communicate()
    assert (server.returncode, stderr) == (0, "")


@contextmanager
def launch_chromium():
    expect.set_options(timeout=TIMEOUT_MILLISECONDS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=CHROMIUM_PATH, args=_CHROMIUM_FLAGS)


class ViewerPage:
    """A page object for Gaea. On exit, its `with` block asserts that no error was logged."""

    def __init__(self, browser, url, width=1280, height=800):
        self.errors = []
        self.page = page = browser.new_page(viewport={"width": width, "height": height})
        page.set_default_timeout(TIMEOUT_MILLISECONDS)
        page.on("pageerror", lambda error: self.errors.append(str(error)))
        page.on("console", self._record_console_error)
        page.goto(url)
        self.tick_label = page.locator("#statistics dd").first
        self.tick_label.wait_for()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.page.close()
        assert not self.errors

    def click_button(self, first_word):
        self.page.get_by_role("button", name=re.compile(f"^{first_word}\\b")).click()

    def wait_for_tick(self, tick):
        expect(self.tick_label).to_have_text(f"{tick:,}")

    def run_to_tick(self, tick):
        """Run at full speed to a breakpoint at `tick`, and wait until playback has paused."""
        self.page.select_option("#speed", "")
        self.page.fill("#breakpoints", str(tick))
        self.page.press("#breakpoints", "Enter")
        self.page.click("#run")
        self.wait_for_tick(tick)
        expect(self.page.locator("#run")).to_have_text("Run")

    def evaluate_expression(self, expression):
        """Evaluate a JavaScript expression in which `view` is the page's MapView."""
        return self.page.evaluate(f"async () => {{ {_IMPORT_VIEW} return {expression}; }}")

    def convert_to_pixel(self, x, y):
        """Convert fractional cell coordinates to page coordinates."""
        expression = "[view.camera.x, view.camera.y, view.camera.scale]"
        left, top, scale = self.evaluate_expression(expression)
        canvas_box = self.page.locator("#map").bounding_box()
        return canvas_box["x"] + left + x * scale, canvas_box["y"] + top + y * scale

    def click_cell(self, x, y):
        self.page.mouse.click(*self.convert_to_pixel(x + 0.5, y + 0.5))

    def drag_mouse(self, start, end):
        """Drag between two points in fractional cell coordinates."""
        mouse = self.page.mouse
        mouse.move(*self.convert_to_pixel(*start))
        mouse.down()
        mouse.move(*self.convert_to_pixel(*end), steps=3)
        mouse.up()

    def _record_console_error(self, message):
        if message.type == "error":
            self.errors.append(message.text)
