import subprocess
import sys
from datetime import datetime, time
from zoneinfo import ZoneInfo

import pytest
from pydantic import TypeAdapter, ValidationError

from worlds.errors import UserError
from worlds.units import Clock, Time

TIME_ADAPTER = TypeAdapter(Time)
CLOCK = Clock(tick_seconds=2.0, time_origin=datetime(2027, 1, 4, 8))


@pytest.mark.parametrize(
    ("value", "expected_ticks"),
    [(7, 7), (2.5, 3), ("7", 7), ("7 ticks", 7), ("91s", 46), ("15min", 450), ("1.5 H", 2700),
     ("1h 30min", 2700), ("2 days", 86_400)],
)  # fmt: skip
def test_durations_round_up_to_ticks(value, expected_ticks):
    assert CLOCK.convert_to_ticks(TIME_ADAPTER.validate_python(value)) == expected_ticks


def test_exact_multiple_of_the_tick_does_not_round_up():
    assert Clock(0.3).convert_to_ticks("2.1s") == 7


@pytest.mark.parametrize(
    ("value", "expected_ticks"),
    [(5, 5), ("2h", 3600), ("12:00", 7200), (time(12), 7200), ("1 pm", 9000), ("26:00", 32_400),
     ("2027-01-05 08:00", 43_200), (datetime(2027, 1, 4, 8, 1), 30)],
)  # fmt: skip
def test_timestamps_resolve_relative_to_the_origin(value, expected_ticks):
    assert CLOCK.resolve_tick(TIME_ADAPTER.validate_python(value)) == expected_ticks


def test_without_an_origin_tick_0_is_midnight():
    assert Clock(1.0).resolve_tick("12:00") == 43_200
    assert Clock(1.0).format_timestamp(90_061) == "25:01:01"


def test_start_of_daylight_saving_time_skips_an_hour():
    clock = Clock(1.0, datetime(2027, 3, 28, 1, tzinfo=ZoneInfo("Europe/Berlin")))
    assert clock.resolve_tick("04:00") == 7200
    assert clock.format_timestamp(7200) == "2027-03-28 04:00:00+02:00"


@pytest.mark.parametrize(
    ("clock", "value", "message"),
    [
        (Clock(), "90s", "`cell_size` and `speed`"),
        (Clock(), "12:00", "`tick_seconds`"),
        (CLOCK, "07:00", "before tick 0"),
        (Clock(1.0), "2027-01-04 12:00", "the run has none"),
        (CLOCK, "2027-01-04 12:00+01:00", "`timezone`"),
        (CLOCK, "99999d", "999,999,999"),
    ],
)
def test_unresolvable_time_is_rejected(clock, value, message):
    with pytest.raises(UserError, match=message):
        clock.resolve_tick(value)


def test_time_of_day_is_not_a_duration():
    with pytest.raises(UserError, match="not a duration"):
        CLOCK.convert_to_ticks("1:30")


@pytest.mark.parametrize("value", ["soon", "", -1, True, float("nan"), "12:61", "03/04/2027", [1]])
def test_invalid_time_fails_validation(value):
    with pytest.raises(ValidationError):
        TIME_ADAPTER.validate_python(value)


def test_ticks_are_formatted_as_timestamps_and_durations():
    assert Clock().format_timestamp(1200) == "tick 1,200"
    assert Clock().format_duration(1200) == "1,200 ticks"
    assert CLOCK.format_timestamp(30) == "2027-01-04 08:01:00"
    durations = [CLOCK.format_duration(ticks) for ticks in (0, 2.25, 2700)]
    assert durations == ["0s", "4.5s", "1h 30min"]


def test_settings_and_units_do_not_import_numpy():
    modules = "worlds.settings.events, worlds.settings.orders, worlds.units"
    code = f"import sys, {modules}; sys.exit('numpy' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
