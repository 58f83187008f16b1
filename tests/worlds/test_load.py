import random
from contextlib import suppress
from pathlib import Path

import pytest
from scipy.ndimage import label

from worlds.errors import UserError
from worlds.load import is_generator, load_world

FILES = {
    "a.map": "type octile\nheight 2\nwidth 3\nmap\n..@\n...\n",
    "a.txt": "..#\n...\n",
    "a.scen": "version 1\n0\ta.map\t3\t2\t0\t0\t2\t1\t3\n",
    "a.json": '{"mapFile": "a.map",\n"agentFile": "a.agents",\n'
    '"taskFile": "a.tasks", "teamSize": 1}',
    "a.agents": "1\n4\n",
    "a.tasks": "1\n0,5\n",
    "kiva.map": "2,3\n2\n1\n9\ne.@\n.re\n",
    "a.task": "1\n0\t0\t1\t0\t0\n",
    "a.yaml": "image: a.pgm\nresolution: 0.5\norigin: [0, 0, 0]\nnegate: 0\n"
    "occupied_thresh: 0.65\nfree_thresh: 0.196\n",
    "a.pgm": "P2\n3 2\n255\n254 254 0\n254 254 254\n",
}
# The file to load in order to read each file that is not itself a world.
REFERRERS = {"a.agents": "a.json", "a.tasks": "a.json", "a.pgm": "a.yaml"}


@pytest.fixture
def sample_files(tmp_path, monkeypatch):
    """Write FILES to a temporary working directory."""
    monkeypatch.chdir(tmp_path)
    for name, text in FILES.items():
        Path(name).write_text(text)


def test_generator_names_are_distinguished_from_paths():
    assert all(map(is_generator, ["open:3x3", "Maze:9x9:1", "mase:9"]))
    assert not any(map(is_generator, ["a.map", r"C:\a", "maps/open:3x3", "level:2.map", "maze"]))


def test_cell_size_gives_any_world_a_frame():
    assert load_world("open:4x3", robot_size=0.5).frame is None
    assert load_world("open:4x3", cell_size=0.8).frame == (0.8, 3, 0, 0, 0)


@pytest.mark.parametrize("name", sorted(FILES.keys() - REFERRERS))
@pytest.mark.parametrize("line_ending", ["\n", "\r\n", " \t\n"])
def test_bom_line_endings_and_suffix_case_are_ignored(sample_files, name, line_ending):
    for file_name in FILES.keys() - {"a.pgm"}:
        text = f"{FILES[file_name]}\n\n".replace("\n", line_ending)
        Path(file_name).write_bytes(text.encode("utf-8-sig"))
    source = Path(name).rename(name.upper())
    world = load_world(str(source))
    assert world.grid.free.tolist() == [[1, 1, 0], [1, 1, 1]]
    if name in ("a.scen", "a.json", "a.task"):
        assert world.orders.stops.tolist() == [0, 5]
    else:
        assert world.orders is None
    assert world.source_paths[0] == source


@pytest.mark.parametrize("name", FILES)
def test_corrupt_file_raises_only_user_errors(sample_files, name):
    rng, text = random.Random(0), FILES[name]
    tokens = ["", "9" * 30, "-1", "1e999", "\\u0000", *'\0\n\t ,:"[]{}#&*!.0é²']
    for _ in range(150):
        start = rng.randrange(len(text))
        token = rng.choice(tokens)
        end = start + rng.choice([0, 1, 3, 999])
        Path(name).write_text(text[:start] + token + text[end:], encoding="utf-8")
        with suppress(UserError):
            load_world(REFERRERS.get(name, name))


@pytest.mark.parametrize(
    ("source", "options", "message"),
    [
        ("kiwa.map", {}, "no such file. Did you mean 'kiva.map'"),
        ("maze", {}, "maze:64x48"),
        ("a.tasks", {}, "not a supported world format"),
        ("a.pgm", {}, "Give the ROS .yaml"),
        ("a.map", {"keep_out": Path("a.yaml")}, "needs a ROS map"),
        ("a.yaml", {"keep_out": Path("a.pgm")}, "as the .yaml file"),
        ("a.yaml", {"cell_size": 0.5, "robot_size": 0.8}, "too narrow"),
        ("a.yaml", {"cell_size": float("nan")}, "cell size is nan"),
    ],
)
def test_invalid_source_or_option_error_names_the_cause(sample_files, source, options, message):
    with pytest.raises(UserError, match=message):
        load_world(source, **options)


@pytest.mark.parametrize(
    "pattern", ["movingai/*.map", "movingai/*.scen", "lorr/*/*.json", "mapd/*", "ros/*.yaml"]
)
def test_every_benchmark_file_loads(data_directory, pattern):
    paths = list(data_directory.glob(pattern))
    assert paths
    for path in paths:
        assert load_world(str(path)).grid.free.any()


def test_benchmark_files_have_their_known_properties(data_directory):
    def load_benchmark(name, **options):
        return load_world(str(data_directory / name), **options)

    _, component_count = label(load_benchmark("movingai/Paris_1_256.map").grid.free)
    assert component_count == 34
    assert "46 of the" in load_benchmark("movingai/swampofsorrows.map.scen").orders.notes[-1]
    assert "unknown space" in load_benchmark("ros/depot.yaml").notes[0]
    with pytest.raises(UserError, match="would work"):
        load_benchmark("ros/tb3_sandbox.yaml", cell_size=1)
