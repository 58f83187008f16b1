import pytest

from tests.worlds.orders.samples import CELL_WORLD
from worlds.orders.read import read_orders
from worlds.settings.orders import OrderFormat


@pytest.fixture
def parse_orders(tmp_path):
    """Write `content` to an orders file and read it. `settings` are those of [order_format]."""

    def parse_orders(content, world=CELL_WORLD, tick_seconds=1.0, locations_csv=None, **settings):
        path = tmp_path / "orders.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        if locations_csv:
            settings["locations"] = tmp_path / "locations.csv"
            settings["locations"].write_text(locations_csv)
        return read_orders(path, world, OrderFormat(**settings), tick_seconds)

    return parse_orders
