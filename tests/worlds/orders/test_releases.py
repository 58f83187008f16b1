from datetime import UTC, datetime

import pytest

from tests.worlds.orders.samples import format_orders_csv
from worlds.errors import UserError


@pytest.mark.parametrize(
    ("releases", "order_format", "expected_ticks"),
    [
        ([3, 4.5], {}, [3, 5]),
        (["0,5", "1,200"], {}, [1, 2]),
        (["1,200", "1 300", "1,000,000"], {"decimal": "."}, [1200, 1300, 1_000_000]),
        ([3, 4], {"release_unit": "seconds"}, [2, 2]),
        (["90s", "2min"], {}, [45, 60]),
        ([1_800_000_000, 1_800_000_061], {"release_unit": "epoch"}, [0, 31]),
        (["8:00", "08:00:30", "1:00 PM"], {}, [0, 15, 9000]),
        (["06:00", "21:00", "08:00", "16:00", "12:00"], {}, [0, 3600, 10_800, 18_000, 27_000]),
        (["23:50", "00:10"], {"start": "23:00"}, [1500, 2100]),
        (["23:50", "24:10"], {}, [0, 600]),
        (["2027-01-04 23:50", "2027-01-05T00:10:00"], {}, [0, 600]),
        (["2027-01-04 08:00"], {"start": "07:00"}, [1800]),
        (["4 Jan 2027 08:00", "Monday, January 4, 2027 9:00 am", "05-Jan-27"], {},
         [0, 1800, 28_800]),
        (["03/04/2027", "13/04/2027"], {}, [0, 432_000]),
        (["03/04/2027", "03/05/2027"], {"date_order": "month-first"}, [0, 43_200]),
        (["2027-03-28 01:30", "2027-03-28 03:30"], {"timezone": "Europe/Berlin"}, [0, 1800]),
        (["2027-10-31 02:30+02:00", "2027-10-31 02:30+01:00"], {}, [0, 1800]),
        (["23:00", "04:00"], {"start": "2027-03-27 23:00", "timezone": "Europe/Berlin"}, [0, 7200]),
    ],
)  # fmt: skip
def test_releases_are_converted_to_two_second_ticks(
    parse_orders, releases, order_format, expected_ticks
):
    order_book = parse_orders(format_orders_csv(*releases), tick_seconds=2.0, **order_format)
    assert order_book.release_ticks.tolist() == expected_ticks


@pytest.mark.parametrize(
    ("releases", "order_format", "message"),
    [
        (["03/04/2027 08:00"], {}, "`date_order`"),
        (["03/04 08:00"], {}, "not a complete date"),
        (["Jan 4 08:00"], {}, "not a time"),
        (["2027-02-30"], {}, "not a time"),
        (["13/04/2027"], {"date_order": "month-first"}, "when read month-first"),
        (["23:50", "00:10"], {}, "`start`"),
        (["00:10", "23:50"], {}, "`start`"),
        ([f"{hour % 24}:00" for hour in range(6, 30)], {}, "`start`"),
        (["2027-01-04 06:00"], {"start": "07:00"}, "before tick 0"),
        (["2027-10-31 02:30"], {"timezone": "Europe/Berlin"}, "happens twice"),
        (["2027-03-28 02:30"], {"timezone": "Europe/Berlin"}, "never happens"),
        (["2027-01-04 08:00Z", "2027-01-04 09:00"], {}, "`timezone`"),
        ([1_800_000_000], {}, 'release_unit = "epoch"'),
        ([1_800_000_000_000], {"release_unit": "epoch"}, "milliseconds"),
        ([46391.33, 46391.5], {}, "spreadsheet"),
        ([950, "1.200"], {}, "`decimal`"),
        ([1, 2, "08:00"], {}, "line 4.*not in the format of the other rows"),
    ],
)
def test_ambiguous_or_invalid_release_error_names_cause_or_remedy(
    parse_orders, releases, order_format, message
):
    with pytest.raises(UserError, match=message):
        parse_orders(format_orders_csv(*releases), **order_format)


def test_times_of_day_require_a_tick_duration(parse_orders):
    with pytest.raises(UserError, match="`cell_size` and `speed`"):
        parse_orders(format_orders_csv("08:00"), tick_seconds=None)


def test_time_origin_and_release_span_are_reported(parse_orders):
    order_book = parse_orders(format_orders_csv(1_800_003_600, 1_800_000_000), release_unit="epoch")
    assert order_book.time_origin == datetime(2027, 1, 15, 8, tzinfo=UTC)
    assert "2027-01-15 08:00:00+00:00 to 2027-01-15 09:00:00+00:00" in order_book.notes[1]
