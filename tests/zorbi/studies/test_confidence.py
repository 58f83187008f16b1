import math

import pytest
from scipy import stats

from zorbi.studies.confidence import compute_confidence_interval


def test_the_interval_matches_scipys_t_interval():
    samples = [31, 35, 29, 40, 33]
    expected = stats.ttest_1samp(samples, 0).confidence_interval(0.95)
    assert compute_confidence_interval(samples) == pytest.approx((33.6, *expected))


def test_a_single_sample_has_no_bounds():
    assert compute_confidence_interval([3]) == (3, None, None)


def test_an_infinite_sample_makes_the_upper_bound_infinite():
    assert compute_confidence_interval([3, math.inf]).high == math.inf
