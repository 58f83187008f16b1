import numpy as np

from zorbi.engine.history import MAX_SAMPLES, DownsampledSeries


def test_downsampled_series_is_bounded_and_spans_the_run():
    samples = DownsampledSeries()
    for tick in range(50_000):
        samples.add_sample(tick, tick)
    ticks = samples.to_array()[:, 0]
    assert (ticks[0], ticks[-1]) == (0, 49_999)
    assert len(ticks) <= MAX_SAMPLES and np.diff(ticks).max() < 50_000 / 100
