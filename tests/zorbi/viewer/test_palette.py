"""The colouring of regions."""

import zorbi
from zorbi.viewer.palette import assign_region_colours


def test_adjacent_regions_have_different_colours():
    with zorbi.Simulation("random:40x40", robots=1) as simulation:
        colours = assign_region_colours(simulation)
        sources, targets = simulation.landmark_graph.T
    assert (colours[sources] != colours[targets]).all()
