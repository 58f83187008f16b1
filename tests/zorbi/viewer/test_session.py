"""The viewer's commands, without a server or a browser."""

import pytest

from tests.zorbi.viewer.commands import (
    NEW_CLIENT_ARGUMENTS,
    encode_request,
    get_full_view,
    restart_simulation,
    run_until_paused,
    send_command,
)


def test_playback_pauses_at_each_breakpoint(session):
    replies = [run_until_paused(session, [7, 130], breakpoint_period_ticks=100) for _ in range(4)]
    assert [reply["parts"]["fleet"]["data"]["tick"] for reply in replies] == [7, 100, 130, 200]


def test_part_is_resent_only_when_it_changes(session):
    restart_simulation(session, {"method": "hdgm-random", "landmarks": "4", "remap_period": "50"})
    first_reply = get_full_view(session)
    arguments = NEW_CLIENT_ARGUMENTS | {
        "world_version": first_reply["world"]["version"],
        "part_versions": {name: part["version"] for name, part in first_reply["parts"].items()},
    }
    unchanged_reply = send_command(session, "get_view_updates", **arguments)
    assert "world" not in unchanged_reply
    assert unchanged_reply["parts"] == {}

    run_until_paused(session, [501])
    later_reply = send_command(session, "get_view_updates", **arguments)
    assert "world" not in later_reply
    assert later_reply["parts"].keys() == {"fleet", "charts", "partition"}  # this method remaps
    assert len(later_reply["parts"]["charts"]["data"]["gamma_errors"]) > 1


@pytest.mark.parametrize(
    "request_text",
    [
        "",
        "{}",
        encode_request("run_due_ticks"),  # a method, but not a command
        encode_request("seek_to_tick", tick=1),  # valid only in a replay
        encode_request("configure_playback", ticks_per_second=0),
        encode_request("add_event"),
    ],
)
def test_invalid_request_returns_an_error(session, request_text):
    assert session.handle_request(request_text).keys() == {"error"}
