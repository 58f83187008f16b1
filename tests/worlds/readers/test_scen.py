import pytest

from worlds.errors import UserError

MAP = "type octile\nheight 2\nwidth 4\nmap\n....\n.@..\n"


@pytest.fixture
def load_scen(load_files):
    return lambda text: load_files("a.scen", {"a.scen": text, "main hall.map": MAP})


def format_scen(*coordinate_rows):
    """Return a .scen file with a row for each "start_x start_y goal_x goal_y"."""
    rows = [f"0\tmaps/main hall.map\t4\t2\t{coordinates}\t1.4\n" for coordinates in coordinate_rows]
    return "version 1\n" + "".join(rows)


def test_each_row_is_an_order_released_at_tick_zero(load_scen):
    world = load_scen(format_scen("0\t1\t3\t0", "2 1 2 1"))
    assert world.orders.stops.tolist() == [4, 3, 6, 6]
    assert world.orders.stop_offsets.tolist() == [0, 2, 4]
    assert world.orders.release_ticks.tolist() == [0, 0]
    assert world.starts is None
    assert [path.name for path in world.source_paths] == ["a.scen", "main hall.map"]


def test_blocked_goal_is_kept_and_reported_and_its_cell_stays_blocked(load_scen):
    world = load_scen(format_scen("0 0 3 0", "0 0 1 1"))
    assert world.orders.stops.tolist() == [0, 3, 0, 5]
    assert not world.grid.free[1, 1]
    assert "1 of the 2 orders" in world.orders.notes[-1]
    assert "line 3" in world.orders.notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (format_scen("0 0 1 0", "0 0 0 3"), "line 3: the goal 0,3 is outside the 4×2 map.*swapped"),
        (format_scen("9 9 0 0"), "line 2: the start 9,9 is outside the 4×2 map.$"),
        (format_scen("0 0 -1 0"), "line 2: goal x is '-1'"),
        (format_scen("0 0 1 0").replace("\t4", "\t5"), "line 2: the size is 5×2"),
        (format_scen("0 0 1 0").replace("hall", "hal"), "line 2 .* no such file"),
        (format_scen("0 0 1 0") + "0 b.map 4 2 0 0 1 0 1", "line 3: .* previous rows"),
        (format_scen() + "0 b.map 4 2", "line 2: expected bucket"),
        (format_scen(), "no rows"),
    ],
)
def test_invalid_scen_error_names_line_and_cause(load_scen, text, message):
    with pytest.raises(UserError, match=message):
        load_scen(text)
