"""GIF rendering, through `zorbi render`."""

import numpy as np
import pytest
from PIL import Image, ImageColor, ImageSequence
from typer.testing import CliRunner

import zorbi
from zorbi.cli import app
from zorbi.viewer.palette import FEATURE_COLOURS


def run_render_command(*arguments):
    return CliRunner().invoke(app, ["render", *map(str, arguments)], catch_exceptions=False)


def test_frames_show_recorded_positions_and_invalid_options_are_rejected(tmp_path):
    paths = zorbi.run("rooms:20x10", robots=6, ticks=20, paths=True, out=tmp_path).paths
    run_render_command(tmp_path, "--size", 400, "--every", 5)
    with Image.open(tmp_path / "run.gif") as animation:
        frames = [np.array(frame.convert("RGB")) for frame in ImageSequence.Iterator(animation)]

    robot_colour = ImageColor.getrgb(FEATURE_COLOURS["robot"])
    for frame, positions in zip(frames, paths[::5], strict=True):
        cell_centres = frame[10:200:20, 10::20]  # 20 pixels per cell, above the caption
        is_robot = (cell_centres == robot_colour).all(axis=2)
        assert sorted(np.argwhere(is_robot.T).tolist()) == sorted(positions.tolist())

    with pytest.raises(zorbi.UserError, match="exists"):
        run_render_command(tmp_path)
    with pytest.raises(zorbi.UserError, match="0 to 20"):
        run_render_command(tmp_path, "--overwrite", "--to", 21)
