"""Hosts' reports on the landmark graph, against the robots' trajectories."""

import numpy as np

import zorbi
from regions.edge_reports import build_edge_report
from zorbi.config.run_config import build_run_config
from zorbi.engine.tick_loop import TickLoop
from zorbi.runtime.in_process import InProcessTransport


def test_each_region_crossing_is_reported_exactly_once():
    robot_count, tick_count = 30, 40
    options = {"robots": robot_count, "paths": True, "collisions": False, "actors": 0}
    run_config = build_run_config(zorbi.Scenario(world="rooms:20x20", **options))
    partition = run_config.region_config.partition
    tick_loop = TickLoop(run_config, InProcessTransport())
    tick_loop.initialize_run(None)
    (log,) = tick_loop.run_window(tick_count)

    trajectory = np.sort(log.trajectory, order=["tick", "robot"])
    cells = np.vstack([run_config.start_cells, trajectory["cell"].reshape(tick_count, robot_count)])
    regions = partition.region_of[cells]
    expected = np.zeros(partition.rings.shape, int)
    np.add.at(expected, (regions[:-1], regions[1:]), regions[:-1] != regions[1:])
    sources, targets = partition.rings.nonzero()

    (report,) = tick_loop.actor_group.call_hosts(build_edge_report, True)
    assert report.crossings.any()
    np.testing.assert_array_equal(report.crossings, expected[sources, targets][sources != targets])
    (next_report,) = tick_loop.actor_group.call_hosts(build_edge_report, True)
    assert not next_report.crossings.any()
