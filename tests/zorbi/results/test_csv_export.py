import csv

import pytest

from tests.zorbi.results.builders import (
    DELIVERED_ORDER,
    STUCK_ORDER,
    UNRELEASED_ORDER,
    WALL_CLOCK,
    build_result,
    write_and_read,
)
from worlds.frame import Frame
from zorbi.results.csv_export import write_deliveries, write_handovers


def test_deliveries_have_a_row_per_order_with_empty_fields_for_null_values(tmp_path):
    result = build_result([DELIVERED_ORDER, STUCK_ORDER, UNRELEASED_ORDER])

    assert write_and_read(write_deliveries, result, tmp_path).splitlines() == [
        "order,status,release,picked_up,delivered,robot,carriers",
        "o0,delivered,10,25,131,3,1",
        "o1,stuck,9000,,,0,0",
        "o2,unreleased,20000,,,,0",
    ]


def test_a_time_scale_adds_seconds_and_timestamps(tmp_path):
    result = build_result([DELIVERED_ORDER, STUCK_ORDER], WALL_CLOCK)

    text = write_and_read(write_deliveries, result, tmp_path)

    delivered_row, stuck_row = csv.DictReader(text.splitlines())
    assert (delivered_row["release_seconds"], delivered_row["duration_seconds"]) == ("5", "60.5")
    assert delivered_row["release_time"] == "2027-01-04 08:00:05"
    assert stuck_row["duration_seconds"] == stuck_row["delivered_time"] == ""


@pytest.mark.parametrize("write_file", [write_deliveries, write_handovers])
def test_a_file_without_orders_has_only_a_header(write_file, tmp_path):
    result = build_result([], WALL_CLOCK, frame=Frame(1, 4))

    assert write_and_read(write_file, result, tmp_path).count("\n") == 1


def test_order_names_are_escaped_against_formula_injection(tmp_path):
    plain_names = ["17", "-5", "+3.5", "A-1", 'a,"b"', "two\nlines", "Größe;2"]
    formulas = ["=1+1", "-1+2", "+A1", "@SUM(A1)", " =1", "\t1"]
    names = plain_names + formulas
    result = build_result([DELIVERED_ORDER] * len(names), names=names)

    text = write_and_read(write_deliveries, result, tmp_path)

    actual_names = [row["order"] for row in csv.DictReader(text.splitlines(keepends=True))]
    assert actual_names == plain_names + [f"'{formula}" for formula in formulas]


def test_handovers_have_the_order_robots_location_and_time(tmp_path):
    handover = 40, 0, 1, 3, 8
    result = build_result([DELIVERED_ORDER], WALL_CLOCK, frame=Frame(2, 4), handovers=[handover])

    assert write_and_read(write_handovers, result, tmp_path).splitlines() == [
        "tick,order,giver,taker,x,y,x_metres,y_metres,seconds,time",
        "40,o0,1,3,2,1,5,5,20,2027-01-04 08:00:20",
    ]
