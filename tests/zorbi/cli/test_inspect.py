import pytest
from typer.testing import CliRunner

from zorbi import UserError
from zorbi.cli import app

MAP_TEXT = """\
...#####
.......#
...###.#
#######.
"""
SCENARIO_TEXT = """\
world = "map.txt"
tick_seconds = 2
robots = 2
orders = "orders.csv"

[[events]]
kind = "closed"
area = [4, 1, 5, 1]
at = "1min"
until = 60
"""
ORDERS_TEXT = "order,release,pickup_x,pickup_y,dropoff_x,dropoff_y\na,5,0,0,6,2\nb,90,0,2,6,2\n"


@pytest.fixture(autouse=True)
def input_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "map.txt").write_text(MAP_TEXT)
    (tmp_path / "day.toml").write_text(SCENARIO_TEXT)
    (tmp_path / "orders.csv").write_text(ORDERS_TEXT)


def run_inspect(*arguments):
    return CliRunner().invoke(app, ["inspect", *arguments], catch_exceptions=False).output


def test_a_map_is_described_and_plotted(tmp_path):
    output = run_inspect("map.txt")
    assert "8×4 cells" in output
    assert "Free cells 14 usable; 1 unreachable" in output
    assert "3 cells (3,1; 4,1; 5,1) where robots cannot pass" in output
    assert "Dead ends  1 cell (6,2)" in output
    assert (tmp_path / "zorbi-world.png").read_bytes().startswith(b"\x89PNG")


def test_orders_and_events_are_described_with_clock_times():
    output = run_inspect("day.toml")
    assert "2, released from 00:00:10 to 00:03:00, with 4 stops on 3 cells" in output
    assert "closed, on 2 cells (4,1; 5,1), from 00:01:00 to 00:02:00" in output


def test_an_existing_figure_is_replaced_only_with_overwrite(tmp_path):
    figure_path = tmp_path / "zorbi-world.png"
    figure_path.write_text("existing content")
    assert "left as it is" in run_inspect("map.txt")
    with pytest.raises(UserError, match="--overwrite"):
        run_inspect("map.txt", "--out", figure_path.name)
    assert figure_path.read_text() == "existing content"
    run_inspect("map.txt", "--overwrite")
    assert figure_path.read_bytes().startswith(b"\x89PNG")
