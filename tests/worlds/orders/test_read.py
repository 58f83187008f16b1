import contextlib
import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pydantic import ValidationError

from tests.worlds.orders.samples import (
    CELL_WORLD,
    FREE_MASK,
    HEADER,
    METRIC_WORLD,
    format_orders_csv,
)
from worlds.errors import UserError
from worlds.orders import csv_reader
from worlds.settings.orders import OrderFormat

VALID_CSV = HEADER + "1,0,2,3,9,0\n2,12,0,0,5,2\n"


def extract_error_lines(error):
    return [int(line) for line in re.findall(r"^  line (\d+):", str(error.value), re.MULTILINE)]


@pytest.mark.parametrize(
    "content",
    [
        VALID_CSV,
        VALID_CSV.replace(",", ";"),
        VALID_CSV.replace(",", "\t"),
        VALID_CSV.replace(",", " ,\u00a0"),
        VALID_CSV.replace("\n", ",,\n"),
        VALID_CSV.replace("\n", "\n\n,,,\n"),
        VALID_CSV.replace("\n", ",note\n"),
        "\ufeff" + VALID_CSV.replace("\n", "\r\n"),
        'Orders, 4" parts\n\n' + VALID_CSV,
        "sep=;\n" + VALID_CSV.replace(",", ";"),
        VALID_CSV.upper().replace("_", " ").replace("DROP", "Drop-"),
        re.sub(r"\w+", r'"\g<0>"', VALID_CSV),
        re.sub(r"\d+", r"\g<0>.0", VALID_CSV),
        re.sub(r"\d+", r"\g<0>,0", VALID_CSV.replace(",", ";")),
    ],
)
def test_csv_dialects_give_the_same_orders(parse_orders, content):
    order_book = parse_orders(content)
    assert order_book.names == ["1", "2"]
    assert order_book.release_ticks.tolist() == [0, 12]
    assert order_book.stops.tolist() == [32, 9, 0, 25]
    assert order_book.stop_offsets.tolist() == [0, 2, 4]


def test_header_without_rows_gives_no_orders(parse_orders):
    order_book = parse_orders(HEADER)
    assert len(order_book) == len(order_book.stops) == 0
    assert order_book.stop_offsets.tolist() == [0]


def test_rows_are_stably_sorted_by_release_with_their_stops(parse_orders):
    order_book = parse_orders(
        HEADER.strip() + ",stop10_x,stop10_y,stop2_x,stop2_y\n"
        "c,5,0,0,0,0\nb,1,1,0,2,0,3,0,4,0\na,1,5,0,6,0,7,0,,\n"
    )
    assert order_book.names == ["b", "a", "c"]
    assert order_book.stops.tolist() == [1, 4, 3, 2, 5, 7, 6, 0, 0]
    assert order_book.stop_offsets.tolist() == [0, 4, 7, 9]
    assert any("sorted" in note for note in order_book.notes)


def test_custom_headings_apply_to_orders_and_locations(parse_orders):
    order_book = parse_orders(
        "Ref;Created;From;stop1;To;order\nx;3;dock a;12.0;Bay;ignored\n",
        locations_csv="Code,x,y\nDock A,1,0\n12,2,0\nBay,3,0\n",
        columns={"order": "ref", "release": "Created", "pickup": "From", "dropoff": "To",
                 "name": "Code"},
    )  # fmt: skip
    assert (order_book.names, order_book.stops.tolist()) == (["x"], [1, 2, 3])


def test_invalid_locations_and_unknown_names_are_reported_together(parse_orders):
    locations_csv = "name,x,y\ndock,0,0\nbay,1,1\n"
    with pytest.raises(UserError, match="Did you mean 'dock'") as error:
        parse_orders("order,release,pickup,dropoff\n1,0,dok,bay\n", locations_csv=locations_csv)
    assert extract_error_lines(error) == [3, 2]


def test_metres_are_converted_to_cells_and_snapping_is_reported(parse_orders):
    order_book = parse_orders(HEADER + "1,0,-0.900,0.1,-0.1,1.250\n", METRIC_WORLD)
    assert order_book.stops.tolist() == [30, 12]
    assert any("snapped" in note for note in order_book.notes)
    order_book = parse_orders(VALID_CSV, METRIC_WORLD, coordinates="cells")
    assert order_book.stops.tolist() == [32, 9, 0, 25]


def test_every_invalid_row_is_reported_with_its_line(parse_orders):
    rows = ['"two\nlines",0,0,0,2,0', "b,0,1,1,2,0", "", "c,0,0,0,10,0", "b,0,0,0,2,0",
            "d,soon,0,0,2,0", "e,-1,0,0,2,0", "f,0,0.5,0,2,0", "g,0,0,0,2", "h,0,0,0,2,5,1",
            ",0,0,0,2,0", "i,0,nan,0,2,0", "valid,0,0,0,2,0"]  # fmt: skip
    with pytest.raises(UserError, match="duplicates line 5") as error:
        parse_orders("Title\n" + HEADER + "\n".join(rows))
    assert extract_error_lines(error) == [5, *range(7, 16)]


def test_invalid_rows_past_the_detail_limit_are_reported_as_a_range(parse_orders):
    with pytest.raises(UserError, match="and lines 202-301"):
        parse_orders(format_orders_csv(*["soon"] * 300))


def test_swapped_axes_are_reported(parse_orders):
    with pytest.raises(UserError, match=r"(?s)line 2: .*9,0 is free.*x and y swapped"):
        parse_orders(HEADER + "1,0,3,2,0,9\n")


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no header"),
        ("1,0,2,3,9,0\n", "no column for order, release"),
        (VALID_CSV.replace("release", "when"), "no column for release.*'when'"),
        (HEADER.strip() + ",Release\n", "two columns are release"),
        (HEADER.strip() + ",stop1_x\n", "no column for stop1_y"),
        ("order,release,pickup,dropoff\n", "set `locations`"),
        (HEADER.strip() + ',note\n1,0,0,0,2,0,"open\n2,0,0,0,2,0,\n', "line 2.*quotes"),
        (VALID_CSV.encode("utf-16"), "UTF-8"),
    ],
)
def test_invalid_file_error_names_the_cause(parse_orders, content, message):
    with pytest.raises(UserError, match=message):
        parse_orders(content)


def test_too_many_rows_are_rejected(parse_orders, monkeypatch):
    monkeypatch.setattr(csv_reader, "MAX_ORDERS", 1)
    with pytest.raises(UserError, match="limit of 1 rows"):
        parse_orders(VALID_CSV)


@pytest.mark.parametrize(
    "order_format", [{"timezone": "Berlin"}, {"start": "5"}, {"columns": {"Created": "release"}}]
)
def test_invalid_settings_are_rejected_before_any_file_is_read(order_format):
    with pytest.raises(ValidationError):
        OrderFormat(**order_format)


TOKENS = [*'0123456789,;.:/-+" \n\0Tsé²', "2027-01-04", "03/04/27", "Jan", "12:00", "pm", "Z",
          "e999", "9" * 30]  # fmt: skip
FIELD_VALUES = st.lists(st.sampled_from(TOKENS), max_size=5).map("".join)
FILE_CONTENTS = st.one_of(
    st.binary(),
    st.binary().map(lambda tail: HEADER.encode() + tail),
    st.lists(FIELD_VALUES, max_size=3).map(lambda releases: format_orders_csv(*releases)),
    FIELD_VALUES.map(lambda value: f"{HEADER}1,0,{value},0,0,{value}\n"),
)
ORDER_FORMATS = [
    {},
    {"start": "06:00"},
    {"release_unit": "epoch", "start": "2027-01-04 06:00Z"},
    {"timezone": "Asia/Tokyo", "date_order": "day-first", "decimal": ","},
]


@settings(max_examples=300)
@given(FILE_CONTENTS, st.sampled_from([CELL_WORLD, METRIC_WORLD]), st.sampled_from(ORDER_FORMATS))
def test_arbitrary_bytes_give_valid_orders_or_user_error(
    parse_orders, content, world, order_format
):
    with contextlib.suppress(UserError):
        order_book = parse_orders(content, world, **order_format)
        assert FREE_MASK.ravel()[order_book.stops].all()
        assert (np.diff(order_book.stop_offsets) == 2).all()
