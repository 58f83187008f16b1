"""Random orders from a scenario's [demand] table: Poisson arrivals between weighted zones."""

import math

import numpy as np

from worlds.coordinates import CoordinateResolver
from worlds.errors import UserError
from worlds.order_book import DEFAULT_DWELL, OrderBook
from worlds.settings.orders import MAX_ORDERS, Demand, Zone
from worlds.units import MAX_TICKS, Clock
from worlds.world import World


def generate_orders(
    demand: Demand, world: World, free_cells: np.ndarray, clock: Clock, seed: int
) -> OrderBook:
    """Return Poisson orders between `free_cells`, the cells that robots can use, in sorted order.

    Arrivals, pickups and drop-offs use separate random streams (common random numbers). With the
    same seed, a longer run starts with the same orders, and a higher rate releases them sooner.
    """
    arrival_rng, pickup_rng, dropoff_rng = np.random.default_rng(seed % 2**64).spawn(3)
    resolver = CoordinateResolver(world, demand.coordinates)
    release_ticks = _sample_release_ticks(demand, clock, arrival_rng)
    order_count = len(release_ticks)
    if not len(free_cells):
        raise UserError("[demand] requires cells that robots can use, and this world has none.")

    def sample_stops(zones: tuple[Zone, ...], label: str, rng: np.random.Generator) -> np.ndarray:
        if not zones:
            return _sample_cells([free_cells], [1], order_count, rng)
        cells_by_zone = [
            _resolve_zone(zone, f"[demand] {label} zone {number}", resolver, free_cells)
            for number, zone in enumerate(zones, 1)
        ]
        return _sample_cells(cells_by_zone, [zone.weight for zone in zones], order_count, rng)

    pickups = sample_stops(demand.pickups, "pickup", pickup_rng)
    dropoffs = sample_stops(demand.dropoffs, "drop-off", dropoff_rng)
    period = clock.format_duration(clock.convert_to_fractional_ticks(demand.per))
    note = f"Orders generated: {order_count:,}, at random, {demand.rate:g} per {period} on average."
    return OrderBook(
        names=[str(number) for number in range(1, order_count + 1)],
        release_ticks=release_ticks,
        stop_offsets=np.arange(0, 2 * order_count + 1, 2, dtype=np.int32),
        stops=np.stack([pickups, dropoffs], axis=1).ravel().astype(np.int32),
        dwell_ticks=np.full(2 * order_count, DEFAULT_DWELL, np.int32),
        time_origin=clock.time_origin,
        notes=(note,),
    )


def _sample_release_ticks(demand: Demand, clock: Clock, rng: np.random.Generator) -> np.ndarray:
    """Return the tick in which each order arrives, with exponential inter-arrival times."""
    mean_interval_ticks = clock.convert_to_fractional_ticks(demand.per) / demand.rate
    if not 0 < mean_interval_ticks <= MAX_TICKS:
        raise UserError(
            f"[demand]: the mean interval between orders, `per` / `rate`, is "
            f"{mean_interval_ticks:g} ticks; it must be above 0 and at most {MAX_TICKS:,}."
        )
    sample_count, end_tick = demand.orders or 0, math.inf
    if demand.duration is not None:
        end_tick = clock.convert_to_ticks(demand.duration)
        expected_count = end_tick / mean_interval_ticks
        if expected_count > MAX_ORDERS:
            raise UserError(
                f"[demand] would generate about {expected_count:,.0f} orders; the limit is "
                f"{MAX_ORDERS:,}. Decrease `rate` or `duration`, and check `per`."
            )
        # The probability that these samples end before `end_tick` is below 1e-20.
        sample_count = int(expected_count + 10 * math.sqrt(expected_count)) + 50
    arrival_times = np.cumsum(-np.log1p(-rng.random(sample_count))) * mean_interval_ticks
    arrival_times = arrival_times[arrival_times < end_tick]
    if len(arrival_times) and arrival_times[-1] > MAX_TICKS:
        raise UserError(
            f"[demand] would release orders after the last tick, {MAX_TICKS:,}. "
            "Increase `rate` or decrease `orders`."
        )
    return arrival_times.astype(np.int64)


def _resolve_zone(
    zone: Zone, label: str, resolver: CoordinateResolver, free_cells: np.ndarray
) -> np.ndarray:
    """Return the cells of `zone` that are in the sorted array `free_cells`."""
    cells = resolver.resolve_rectangle(zone.area, label)
    indices = np.searchsorted(free_cells, cells).clip(max=len(free_cells) - 1)
    cells = cells[free_cells[indices] == cells]
    if not len(cells):
        raise UserError(f"{label} is unreachable from the cells that robots use.")
    return cells


def _sample_cells(
    cells_by_zone: list[np.ndarray],
    weights: list[float],
    sample_count: int,
    rng: np.random.Generator,
) -> np.ndarray:
    """For each sample, choose a zone by weight, and then one of its cells uniformly."""
    zone_samples, cell_samples = rng.random((sample_count, 2)).T
    cumulative_weights = np.cumsum(weights)
    zone_cdf = cumulative_weights / cumulative_weights[-1]
    zone_indices = np.searchsorted(zone_cdf, zone_samples, side="right")
    zone_sizes = np.array([len(cells) for cells in cells_by_zone])
    zone_offsets = zone_sizes.cumsum() - zone_sizes
    indices_in_zone = (cell_samples * zone_sizes[zone_indices]).astype(np.int64)
    return np.concatenate(cells_by_zone)[zone_offsets[zone_indices] + indices_in_zone]
