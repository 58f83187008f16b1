"""Sends protocol commands to a `ViewerSession`, without a server."""

import json

# The arguments of `get_view_updates` for a client that has received nothing yet.
NEW_CLIENT_ARGUMENTS = {
    "world_version": 0,
    "part_versions": {},
    "deferred_parts": [],
    "selection": {},
}


def encode_request(command, **arguments):
    return json.dumps([command, arguments])


def send_command(session, command, **arguments):
    return session.handle_request(encode_request(command, **arguments))


def get_full_view(session):
    return send_command(session, "get_view_updates", **NEW_CLIENT_ARGUMENTS)


def restart_simulation(session, changed_fields):
    return send_command(session, "restart_simulation", changed_fields=changed_fields)


def run_until_paused(session, breakpoint_ticks=(), breakpoint_period_ticks=None):
    """Run at full speed until playback pauses, and return the full view."""
    send_command(
        session,
        "configure_playback",
        ticks_per_second=None,
        breakpoint_ticks=breakpoint_ticks,
        breakpoint_period_ticks=breakpoint_period_ticks,
    )
    send_command(session, "start_playback")
    while get_full_view(session)["status"]["is_running"]:
        session.run_due_ticks()
    return get_full_view(session)
