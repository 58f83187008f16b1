import re

import pytest

from coordinator.dispatch.results import DELIVERED
from tests.zorbi.results.builders import (
    DELIVERED_ORDER,
    STUCK_ORDER,
    UNRELEASED_ORDER,
    WALL_CLOCK,
    build_result,
    write_and_read,
)
from worlds.frame import Frame
from zorbi.reports.run import write_report


def test_the_report_is_self_contained_with_its_headline_and_assumptions(tmp_path):
    second_hour_order = DELIVERED, 8_000, 8_010, 8_020, 0, 1, -1
    result = build_result([DELIVERED_ORDER, second_hour_order], WALL_CLOCK, frame=Frame(1, 4))

    html = write_and_read(write_report, result, tmp_path)

    assert "With 4 robots, 95% of orders were delivered within 1min" in html
    assert "Batteries are unlimited." in html
    assert "Column &lt;b&gt; is unused." in html
    assert re.findall(r'(?:src|href)="(.{10})', html) == ["data:image"] * 6
    assert "<script" not in html


@pytest.mark.parametrize(
    ("orders", "tick_count", "headline"),
    [
        ([], 0, "There are no delivery times"),
        ([STUCK_ORDER], 9_000, "none of the counted orders was delivered"),
        (
            [DELIVERED_ORDER, STUCK_ORDER, UNRELEASED_ORDER],
            10_000,
            "50% of orders were never delivered",
        ),
    ],
)
def test_the_headline_explains_a_missing_percentile(orders, tick_count, headline, tmp_path):
    result = build_result(orders, tick_count=tick_count)

    assert headline in write_and_read(write_report, result, tmp_path)
