import numpy as np

from zorbi.studies.thesis.metrics import resample_curve


def test_resampling_a_curve_preserves_the_goal_count():
    curve = np.array([[4, 1.0], [8, 0.5], [10, 2.0]])
    np.testing.assert_allclose(resample_curve(curve, bucket_ticks=6), [[6, 5 / 6], [10, 5 / 4]])
