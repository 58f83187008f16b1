import os
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def data_directory():
    """The directory of public maps and instances, which is not part of the project."""
    if not os.environ.get("ZORBI_DATA"):
        pytest.skip("ZORBI_DATA is not set")
    return Path(os.environ["ZORBI_DATA"])


@pytest.fixture
def write_map(tmp_path):
    """Write rows of '.' and '@' as a MovingAI map, and return its path."""

    def write_file(*rows):
        path = tmp_path / "grid.map"
        header = f"type octile\nheight {len(rows)}\nwidth {len(rows[0])}\nmap\n"
        path.write_text(header + "\n".join(rows) + "\n")
        return str(path)

    return write_file


@pytest.fixture
def write_orders(tmp_path):
    """Write (release, pickup, drop-off) rows as an orders file, and return its path."""

    def write_file(*rows):
        lines = [
            ",".join(map(str, (index, release, *pickup, *dropoff))) + "\n"
            for index, (release, pickup, dropoff) in enumerate(rows)
        ]
        path = tmp_path / "orders.csv"
        path.write_text("order,release,pickup_x,pickup_y,dropoff_x,dropoff_y\n" + "".join(lines))
        return str(path)

    return write_file


@pytest.fixture
def without_final_outputs(monkeypatch):
    """Skip the figures and reports of a finished run, which take longer than a small run."""
    monkeypatch.setattr("zorbi.simulation.outputs.write_outputs", lambda *_: None)
