"""League of Robot Runners instances."""

import json

import pytest

from worlds.errors import UserError

INSTANCE = {
    "mapFile": "maps/hall.map",
    "agentFile": "a.agents",
    "taskFile": "a.tasks",
    "teamSize": 2,
    "numTasksReveal": 1.5,
    "agentSize": 1.0,
}
FILES = {
    "maps/hall.map": "type octile\nheight 2\nwidth 3\nmap\n.E@\nS..\n",
    "a.json": json.dumps(INSTANCE),
    "a.agents": "# a comment\n3\n4\n0\n5\n",
    "a.tasks": "3\n1\n3,3,5\n0,4\n",
}


def test_starts_and_tasks_are_read(load_files):
    world = load_files("a.json", FILES)
    assert world.starts.tolist() == [4, 0]
    assert world.orders.stops.tolist() == [1, 1, 3, 3, 5, 0, 4]
    assert world.orders.stop_offsets.tolist() == [0, 2, 5, 7]
    assert world.orders.open_orders_per_robot == 1.5
    assert len(world.source_paths) == 4


def test_notes_report_differences_from_the_league(load_files):
    world = load_files("a.json", FILES)
    assert "not comparable" in world.notes[0]
    assert world.notes[1].endswith("not modelled: agentSize.")
    assert "released once" in world.orders.notes[0]


def test_windows_path_is_resolved(load_files):
    files = FILES | {"a.json": json.dumps(INSTANCE | {"mapFile": r"maps\hall.map"})}
    assert load_files("a.json", files).grid.width == 3


def test_zero_tasks_give_no_orders(load_files):
    orders = load_files("a.json", FILES | {"a.tasks": "0\n"}).orders
    assert (len(orders), orders.stop_offsets.tolist()) == (0, [0])


@pytest.mark.parametrize(
    ("name", "old", "new", "message"),
    [
        ("a.json", "teamSize", "team_size", "`teamSize` is missing. Is `team_size`"),
        ("a.json", "agentSize", "TEAMSIZE", "`teamSize` is given twice"),
        ("a.json", ": 2", ": 0", "`teamSize` is '0'"),
        ("a.json", ": 2", ": 4", "only 3 agents are listed"),
        ("a.json", "1.5", "NaN", "`numTasksReveal` is nan"),
        ("a.json", "}", "", "line 1: this is not valid JSON"),
        ("a.json", "hall", "hal", "`mapFile` .* Did you mean 'hall.map'"),
        pytest.param("a.json", "1.0", "[" * 60_000, "nested too deeply|not valid JSON", id="deep"),
        pytest.param("a.json", "1.0", " " * 70_000, "exceeds the limit", id="long"),
        ("a.agents", "4", "2", r"line 3: the start 2 \(column 2, row 0\) is blocked"),
        ("a.agents", "4", "0", "line 4: .* duplicates line 3"),
        ("a.agents", "3", "2000000000", "line 2: .* but the file has 3"),
        ("a.tasks", "0,4", "0,6", "line 4: cell 6 is outside the 3×2 map"),
    ],
)
def test_invalid_instance_error_names_the_cause(load_files, name, old, new, message):
    with pytest.raises(UserError, match=message):
        load_files("a.json", FILES | {name: FILES[name].replace(old, new)})
