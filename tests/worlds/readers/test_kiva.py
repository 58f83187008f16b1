import pytest

from worlds.errors import UserError
from worlds.readers.kiva import read_kiva_tasks

FILES = {
    "kiva.map": "2,4\n3\n2\n500\n.e@e\nre.r\n",
    "a.task": "2\n7\t0\t2\t1\t4\n3\t1\t0\t0\t0\n",
    "maps/hall.map": "type octile\nheight 2\nwidth 3\nmap\n.E@\nS..\n",
}


def test_map_gives_grid_and_starts(load_files):
    world = load_files("kiva.map", FILES)
    assert world.grid.free.tolist() == [[1, 1, 0, 1], [1, 1, 1, 1]]
    assert world.starts.tolist() == [4, 7]
    assert world.orders is None


def test_tasks_index_endpoints_in_row_major_order_and_are_sorted(load_files, tmp_path):
    with_sibling_map = load_files("a.task", FILES).orders
    with_explicit_map = read_kiva_tasks(tmp_path / "a.task", tmp_path / "kiva.map")
    for orders in with_sibling_map, with_explicit_map:
        assert orders.names == ["1", "0"]
        assert orders.release_ticks.tolist() == [3, 7]
        assert orders.stops.tolist() == [3, 1, 1, 5]
        assert orders.dwell_ticks.tolist() == [0, 0, 1, 4]


def test_zero_tasks_give_no_orders(load_files):
    orders = load_files("a.task", FILES | {"a.task": "0\n"}).orders
    assert (len(orders), orders.stop_offsets.tolist()) == (0, [0])


def test_tasks_require_exactly_one_kiva_map(load_files, tmp_path):
    with pytest.raises(UserError, match=r"has 2: kiva\.map, other\.MAP"):
        load_files("a.task", FILES | {"other.MAP": FILES["kiva.map"]})
    with pytest.raises(UserError, match=r"hall\.map is not a kiva map"):
        read_kiva_tasks(tmp_path / "a.task", tmp_path / "maps/hall.map")


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("kiva.map", "2,4", "type octile", "which has none"),
        ("kiva.map", "2,4", "4,2", "line 1: .* swapped"),
        ("kiva.map", "\n3", "\n4", "line 2: .* has 3 `e` cells"),
        ("a.task", "0\t2", "0\t3", "line 2: there is no endpoint 3"),
        ("a.task", "\t4", "", "line 2: expected release, pickup"),
    ],
)
def test_invalid_instance_error_names_the_cause(load_files, name, old, new, message):
    with pytest.raises(UserError, match=message):
        load_files("a.task", FILES | {name: FILES[name].replace(old, new)})
