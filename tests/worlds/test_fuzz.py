"""Mutation fuzzing of the input parsers: any bytes give a valid result or a UserError.

ZORBI_FUZZ_ROUNDS sets the number of mutations per sample.
"""

import hashlib
import io
import os
import random
import re
from datetime import datetime
from pathlib import Path
from zoneinfo import ZoneInfo

import msgpack
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from worlds.dates import parse_timestamp
from worlds.errors import UserError
from worlds.load import load_world
from zorbi.config.world import load_scenario_world
from zorbi.scenario.loading import resolve_scenario
from zorbi.storage.archive import read_archive

ROUND_COUNT = int(os.environ.get("ZORBI_FUZZ_ROUNDS", "100"))
WORDS = (
    "0 1 -1 7 13 60 255 65536 2147483648 99999999999999999999 1e308 1e-320 nan inf .5 1,200 1.000 "
    "+3 ٣ ² ſ İ ß 😀 \ufeff \0 \x1b[2J \" ' , ; | : . / \\ - _ = # * & ! % [ ] { } [[ ]] '' .. "
    "true null T Z am pm s min h d ticks Feb 24:00 47:59 +23:59 0001-01-01 9999-12-31 1970-01-01 "
    "2027-03-28 2027-10-31 02:30 31/12/99 \\ud800 \\0 stop2 stop1_x "
    "pickup open maze rooms warehouse map"
)
TOKENS = [
    word.encode() for word in (*WORDS.split(" "), " ", "\t", "\n", "\r", "\u2028", "9" * 5000)
]


def encode_image(image_format, mode):
    pixels = np.full((8, 12), 254, np.uint8)
    pixels[3, 2:7] = 0
    buffer = io.BytesIO()
    Image.fromarray(pixels).convert(mode).save(buffer, image_format)
    return buffer.getvalue()


def format_ros_yaml(image_name):
    return (
        f"image: {image_name}\nresolution: 0.25\norigin: [-1.0, 0.5, 0.3]\nnegate: 0\n"
        "mode: trinary\noccupied_thresh: 0.65\nfree_thresh: 0.196\n"
    )


def format_orders_csv(*releases):
    rows = (
        f"A{row},{release},0.5,{row % 3}.5,2.2,1.5,3.5,0.5\n"
        for row, release in enumerate(releases)
    )
    return "order,release,pickup_x,pickup_y,stop1_x,stop1_y,dropoff_x,dropoff_y\n" + "".join(rows)


SCENARIO = """world = "a.map"
robots = 2
cell_size = 1.0
trans_prob = 0.8
walls = [[[0, 0], [1, 0]]]
load_time = "1min 3s"
planner = "pibt"
[order_format]
start = 2027-01-04T06:00:00
timezone = "Europe/Berlin"
[demand]
rate = 20
per = "1h"
duration = "2h"
pickups = [{ area = [0, 0, 3, 1], weight = 3 }]
[[events]]
kind = "closed"
area = [0, 0, 1, 1]
at = "07:00"
"""
FILES = {
    "a.map": "type octile\nheight 3\nwidth 4\nmap\n....\n..@.\n....\n",
    "a.txt": "0,0,0\n0,1,0\n0,0,0\n",
    "a.scen": "version 1\n0\ta.map\t4\t3\t0\t0\t3\t2\t5.0\n1\ta.map\t4\t3\t1\t2\t3\t0\t4.0\n",
    "a.json": '{"mapFile": "a.map", "agentFile": "a.agents", "taskFile": "a.tasks", '
    '"teamSize": 2, "numTasksReveal": 1.5}',
    "a.agents": "# starts\n2\n0\n11\n",
    "a.tasks": "3\n1,2\n3\n4,6,8\n",
    "kiva.map": "2,4\n3\n1\n100\ne..e\nr@.e\n",
    "kiva.task": "2\n5\t0\t1\t0\t0\n0\t2\t0\t1\t3\n",
    "a.yaml": format_ros_yaml("a.pgm"),
    "mask.yaml": format_ros_yaml("a.png"),
    "bmp.yaml": format_ros_yaml("a.bmp"),
    "a.pgm": encode_image("PPM", "L"),
    "a.png": encode_image("PNG", "P"),
    "a.bmp": encode_image("BMP", "RGB"),
    "ticks.csv": format_orders_csv(0, 12, "30.5"),
    "lengths.csv": format_orders_csv("5s", "1h 30min", "2.5 minutes"),
    "clock.csv": format_orders_csv("08:00", "9:15:30.5 AM", "25:10"),
    "dates.csv": format_orders_csv(
        "2027-01-04T08:00:00+01:00", "25.03.2027 08:00", "4 Apr 2027 8am"
    ),
    "named.csv": 'Monday\n\nOrder;Release;Pickup;Dropoff\n1;0;"Bin 1";Dock\n2;1,5;dock;bin 1\n',
    "bins.csv": "name,x,y\nBin 1,0.5,0.5\nDock,2.5,1.9\n",
    "a.toml": SCENARIO,
}
# The world and settings with which to read each file that is not itself a world.
SCENARIOS_BY_FILE = {
    "a.agents": ("a.json", {}),
    "a.tasks": ("a.json", {}),
    "kiva.map": ("kiva.task", {}),
    "a.pgm": ("a.yaml", {}),
    "a.png": ("mask.yaml", {}),
    "a.bmp": ("bmp.yaml", {}),
    "mask.yaml": ("a.yaml", {"keep_out": "mask.yaml"}),
}


def load_sample(name):
    """Load a scenario that reads the file `name`."""
    if name.endswith(".csv"):
        world = "a.map"
        settings = {
            "orders": "named.csv" if name == "bins.csv" else name,
            "cell_size": 1,
            "order_format": {"locations": "bins.csv", "timezone": "Europe/Berlin"},
        }
    else:
        world, settings = SCENARIOS_BY_FILE.get(name, (name, {}))
    return load_scenario_world(resolve_scenario(world, settings)[0])


def mutate_bytes(data, rng):
    """Replace 1 to 8 random spans of `data`."""
    for _ in range(rng.choice([1, 1, 1, 2, 3, 8])):
        words = list(re.finditer(rb"[\w.]+|\W", data))
        if words and rng.random() < 0.6:
            start, end = rng.choice(words).span()
        else:
            start = rng.randint(0, len(data))
            end = start + rng.choice([0, 0, 1, 1, 4, 30, len(data)])
        other_span = data[rng.randint(0, len(data)) :][: rng.randint(1, 40)]
        replacements = [b"", rng.randbytes(1), other_span, data[start:end] * 2]
        replacements += rng.choices(TOKENS, k=5)
        data = data[:start] + rng.choice(replacements) + data[end:]
    return data


def fuzz_parser(sample, parse_bytes):
    """Assert that `parse_bytes` accepts `sample`, and rejects some mutations, only by UserError."""
    parse_bytes(sample)
    rng = random.Random(sample)
    rejection_count = 0
    for _ in range(ROUND_COUNT):
        data = mutate_bytes(sample, rng)
        try:
            parse_bytes(data)
        except UserError as error:
            rejection_count += 1
            # A generator's error message starts with the input, which is not escaped.
            message = str(error).removeprefix(data.decode(errors="replace"))
            assert 10 < len(message.encode()) < 3_000 + len(data), data
            assert "\x1b" not in message, data
        except Exception as error:
            raise AssertionError(data) from error
    assert rejection_count


def assert_valid_world(world):
    cell_count = world.grid.free.size
    assert all(note.isprintable() for note in world.notes)
    assert world.starts is None or len(set(world.starts)) == len(world.starts) <= cell_count
    if (orders := world.orders) is not None:
        assert len(orders.names) == len(set(orders.names)) == len(orders.release_ticks)
        assert (np.diff(orders.release_ticks, prepend=0) >= 0).all()
        assert (np.diff(orders.stop_offsets) >= 2).all()
        assert orders.stop_offsets[-1] == len(orders.stops) == len(orders.dwell_ticks)
        assert ((orders.stops >= 0) & (orders.stops < cell_count)).all()


@pytest.fixture
def sample_files(tmp_path, monkeypatch):
    """Write FILES to a temporary working directory."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("worlds.grid.MAX_CELLS", 10**6)  # larger worlds would only add run time
    for name, content in FILES.items():
        Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", [name for name in FILES if name != "bmp.yaml"])
def test_mutated_file_is_loaded_or_rejected(sample_files, name):
    def parse_bytes(data):
        Path(name).write_bytes(data)
        assert_valid_world(load_sample(name))

    fuzz_parser(Path(name).read_bytes(), parse_bytes)


@pytest.mark.parametrize("name", ["random:9x7:0.3", "maze:9x7:1", "warehouse:30x12:1", "rooms:9x7"])
def test_mutated_generator_name_is_loaded_or_rejected(sample_files, name):
    fuzz_parser(name.encode(), lambda data: load_world(data.decode(errors="replace")))


@pytest.mark.parametrize("has_valid_checksum", [False, True])
def test_mutated_archive_is_read_or_rejected(tmp_path, has_valid_checksum):
    def append_checksum(payload):
        return payload + msgpack.packb(hashlib.sha256(payload).digest())

    def parse_bytes(data):
        path = tmp_path / "a.msgpack"
        path.write_bytes(append_checksum(data) if has_valid_checksum else data)
        items = list(read_archive(path))
        assert {type(item) for item in items} == {bytes}
        assert has_valid_checksum or items == [b"first", b"second"]

    payload = b"".join(map(msgpack.packb, (["zorbi", 1], b"first", b"second")))
    fuzz_parser(payload if has_valid_checksum else append_checksum(payload), parse_bytes)


@given(
    st.datetimes(
        datetime(2000, 1, 2), datetime(2068, 1, 1), timezones=st.just(ZoneInfo("Asia/Tehran"))
    ),
    st.sampled_from(["%Y-%m-%dT", "%d.%m.%Y ", "%d/%m/%y, ", "%d %b %Y ", "%A, %B %d, %Y "]),
    st.sampled_from(["%H:%M:%S.%f%z", "%I:%M:%S.%f %p %z"]),
)
def test_formatted_datetime_round_trips(original, date_format, time_format):
    timestamp = parse_timestamp(original.strftime(date_format + time_format), "day-first")
    expected = pytest.approx(original.timestamp(), abs=1e-5, rel=0)
    assert timestamp.resolve_epoch_seconds(None) == expected


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.map", "." * 2**20 + ".", "line 1: the line exceeds the limit of 1,048,576 characters"),
        (
            "a.tasks",
            "1\n" + "1," * 40_000,
            "line 2: the line exceeds the limit of 65,536 characters",
        ),
        ("a.txt", "..\n.\udcff", "line 2: this is not UTF-8"),
        ("ticks.csv", "a," * 1_001, "exceeds the limit of 1,000 columns"),
        ("ticks.csv", format_orders_csv(0) + '"\n",' * 300, "line 3.*more than 200 lines"),
        ("ticks.csv", format_orders_csv(*["never"] * 12_000), "at least 10,000 invalid rows"),
        ("lengths.csv", format_orders_csv("5ſ", "5ß"), "1 invalid row"),
    ],
    ids=lambda value: value[:12],
)
def test_input_exceeding_a_limit_is_rejected_with_that_limit(sample_files, name, content, message):
    Path(name).write_bytes(content.encode(errors="surrogateescape"))
    with pytest.raises(UserError, match=message):
        load_sample(name)
