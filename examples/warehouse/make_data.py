"""Generate the example warehouse's map, locations and orders. The output is deterministic.

Positions are in metres east and north of the building's south-west corner. Trucks unload at the
docks in the west, racks fill the middle, and picked goods go to the packing stations in the east.
"""

import random
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageDraw

OUTPUT_DIRECTORY = Path(__file__).parent
WIDTH, HEIGHT, MARGIN = 60, 40, 1  # metres
PIXELS_PER_METRE = 10
FREE, OCCUPIED, UNKNOWN = 254, 0, 205  # the grey levels of a ROS map

RACK_SOUTH_EDGES = range(5, 35, 4)  # racks and aisles are both 2 m wide
RACK_X_RANGES = (8, 26), (29, 47)  # the west and east ends of the two racks in each row
PACKING_STATIONS = {
    f"PACK-{number}": (57.5, y + 0.5) for number, y in enumerate(range(6, 35, 4), 1)
}
DOCKS = {f"DOCK-{number}": (1.5, y + 0.5) for number, y in enumerate(range(10, 29, 6), 1)}

ORDER_COUNT = 5_000
PALLETS_PER_TRUCK = 40
TRUCK_ARRIVAL_HOURS = 6.0, 7.5, 9.0, 11.25, 14.0, 15.5, 19.0
# The relative rate of customer orders in each hour of the day.
HOUR_WEIGHTS = (
    2, 1, 1, 1, 1, 3, 9, 16, 24, 32, 40, 44,
    46, 36, 32, 36, 44, 38, 24, 15, 10, 7, 4, 2,
)  # fmt: skip
DAY_PERIOD = range(24 * 3600)  # seconds since midnight
SHIFT_PERIOD = range(11 * 3600, 13 * 3600)

type Order = tuple[int, str, str]  # release in seconds since midnight, pickup and drop-off


def render_map() -> Image.Image:
    size = (WIDTH + 2 * MARGIN) * PIXELS_PER_METRE, (HEIGHT + 2 * MARGIN) * PIXELS_PER_METRE
    image = Image.new("L", size, UNKNOWN)

    def fill_rectangle(
        west: float, south: float, east: float, north: float, intensity: int = OCCUPIED
    ) -> None:
        edges = west, south, east, north
        x0, y0, x1, y1 = (round((edge + MARGIN) * PIXELS_PER_METRE) for edge in edges)
        ImageDraw.Draw(image).rectangle((x0, y0, x1 - 1, y1 - 1), intensity)

    fill_rectangle(-0.3, -0.3, WIDTH + 0.3, HEIGHT + 0.3)  # the outer walls
    fill_rectangle(0, 0, WIDTH, HEIGHT, FREE)
    for south in RACK_SOUTH_EDGES:
        for west, east in RACK_X_RANGES:
            fill_rectangle(west + 0.1, south + 0.1, east - 0.1, south + 1.9)
    for x, y in PACKING_STATIONS.values():
        fill_rectangle(x + 0.7, y - 0.4, WIDTH, y + 0.4)
    for y in 8.5, 16.5, 24.5, 32.5:  # pillars
        fill_rectangle(51.2, y - 0.3, 51.8, y + 0.3)
    fill_rectangle(0, 35, 6, HEIGHT)  # the office
    return image.transpose(Image.Transpose.FLIP_TOP_BOTTOM)


def build_bin_locations() -> dict[str, tuple[float, float]]:
    """Return a named location, such as C07-N, every 2 m along both faces of each rack."""
    bay_centres = [x + 0.5 for west, east in RACK_X_RANGES for x in range(west + 1, east, 2)]
    return {
        f"{row}{bay:02}-{face}": (x, south + y_offset)
        for row, south in zip("ABCDEFGH", RACK_SOUTH_EDGES, strict=True)
        for bay, x in enumerate(bay_centres, 1)
        for face, y_offset in (("S", -0.5), ("N", 2.5))
    }


def generate_orders(rng: random.Random) -> list[Order]:
    """Return a burst of put-away orders for each truck, and picking orders throughout the day."""
    bins = build_bin_locations()
    bin_names = list(bins)
    bin_weights = [x for x, _ in bins.values()]  # popular goods are near the packing stations
    orders = [
        (round(hour * 3600) + 10 * pallet, rng.choice(list(DOCKS)), rng.choice(bin_names))
        for hour in TRUCK_ARRIVAL_HOURS
        for pallet in range(PALLETS_PER_TRUCK)
    ]
    for hour in rng.choices(range(24), HOUR_WEIGHTS, k=ORDER_COUNT - len(orders)):
        [pickup] = rng.choices(bin_names, bin_weights)
        release_seconds = hour * 3600 + rng.randrange(3600)
        orders.append((release_seconds, pickup, rng.choice(list(PACKING_STATIONS))))
    return sorted(orders)


def format_time_of_day(seconds: int) -> str:
    return f"{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}"


def write_csv(file_name: str, header: str, rows: Iterable[str]) -> None:
    text = "\n".join([header, *rows, ""])
    (OUTPUT_DIRECTORY / file_name).write_text(text, "utf-8", newline="\n")


def write_orders(file_name: str, orders: list[Order], period: range) -> None:
    """Write the orders that are released during `period`."""
    rows = (
        f"{number},{format_time_of_day(release_seconds)},{pickup},{dropoff}"
        for number, (release_seconds, pickup, dropoff) in enumerate(orders, 1)
        if release_seconds in period
    )
    write_csv(file_name, "Ref,Created,From,To", rows)


def main() -> None:
    render_map().save(OUTPUT_DIRECTORY / "warehouse.png", optimize=True)
    locations = DOCKS | PACKING_STATIONS | build_bin_locations()
    rows = (f"{name},{x},{y}" for name, (x, y) in locations.items())
    write_csv("locations.csv", "name,x,y", rows)
    orders = generate_orders(random.Random(1))
    write_orders("day.csv", orders, DAY_PERIOD)
    write_orders("shift.csv", orders, SHIFT_PERIOD)


if __name__ == "__main__":
    main()
