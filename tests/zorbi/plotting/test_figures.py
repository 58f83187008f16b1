import numpy as np

from worlds.frame import Frame
from worlds.grid import Grid
from zorbi.plotting.figures import plot_heatmap


def test_a_metric_map_is_labelled_in_the_coordinates_of_its_frame():
    grid = Grid.from_mask(np.ones((10, 10)))
    frame = Frame(cell_size=2, row_count=10, x=-10, y=100)

    axes = plot_heatmap(grid, np.zeros((10, 10)), "", frame).axes[0]

    x_by_label = {label.get_text(): label.get_position()[0] for label in axes.get_xticklabels()}
    y_by_label = {label.get_text(): label.get_position()[1] for label in axes.get_yticklabels()}
    assert x_by_label["0 m"] == 4.5  # between columns 4 and 5
    assert y_by_label["100 m"] == 9.5  # below the last row


def test_downsampling_a_large_heatmap_preserves_its_maximum():
    values = np.zeros((40, 3_000))
    values[17, 1_234] = 5

    [image] = plot_heatmap(Grid.from_mask(np.ones(values.shape)), values, "").axes[0].images

    assert image.get_array().shape[1] <= 900
    assert image.get_array().max() == 5
