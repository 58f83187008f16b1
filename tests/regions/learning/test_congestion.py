"""Throughput with lanes and congestion costs, against PIBT on shortest paths."""

import zorbi


def test_lanes_and_congestion_costs_each_increase_throughput():
    def measure_throughput(**options):
        return zorbi.run("warehouse:80x30:1", robots=450, ticks=600, **options).goals_per_tick

    throughput = measure_throughput()
    assert throughput > 1.5 * measure_throughput(planner="pibt")
    assert throughput > 1.02 * measure_throughput(lanes=False)
    assert throughput > 1.02 * measure_throughput(traffic=False)
    assert throughput > 1.3 * measure_throughput(lanes=False, traffic=False)


def test_sparse_fleet_throughput_is_close_to_that_of_shortest_paths():
    learned, baseline = (
        zorbi.run("rooms:60x60", robots=28, ticks=3000, planner=planner)
        for planner in ("zorbi", "pibt")
    )
    assert learned.goals_per_tick > 0.96 * baseline.goals_per_tick
