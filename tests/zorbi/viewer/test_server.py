"""The viewer's HTTP and WebSocket server."""

import http.client
import json
import socket
import time

import pytest
from browser import TIMEOUT_MILLISECONDS, serve_viewer
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

import zorbi
from tests.zorbi.viewer.commands import NEW_CLIENT_ARGUMENTS, encode_request
from zorbi.viewer.server import open_listening_socket

TIMEOUT_SECONDS = TIMEOUT_MILLISECONDS / 1_000
FULL_VIEW_REQUEST = encode_request("get_view_updates", **NEW_CLIENT_ARGUMENTS)


@pytest.fixture(scope="module")
def host():
    """The host and port of a running server."""
    with serve_viewer("open:200x200", "--robots=2", "--landmarks=400", "--no-paths") as url:
        yield url.split("/")[2]


def fetch_reply(client, request):
    """Send `request`, and return the JSON part of its reply."""
    client.send(request)
    reply = client.recv(timeout=TIMEOUT_SECONDS)
    text_bytes = int.from_bytes(reply[:4], "little")
    return json.loads(reply[4 : 4 + text_bytes])


def wait_for_tick(client, expected_tick):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while True:
        tick = fetch_reply(client, FULL_VIEW_REQUEST)["parts"]["fleet"]["data"]["tick"]
        if tick >= expected_tick or time.monotonic() > deadline:
            return tick
        time.sleep(0.02)


def test_foreign_host_and_origin_headers_are_rejected(host):
    for host_header, expected_status in (host, 200), ("other.example", 400):
        connection = http.client.HTTPConnection(host)
        connection.request("GET", "/", headers={"Host": host_header})
        assert connection.getresponse().status == expected_status
        connection.close()
    for origin in "http://other.example", "http://127.0.0.1:1", None:
        with pytest.raises(InvalidStatus, match="403"):
            connect(f"ws://{host}/run", origin=origin, proxy=None)


def test_client_that_never_reads_does_not_block_the_run(host):
    options = {"origin": f"http://{host}", "proxy": None, "close_timeout": 0}
    configure_request = encode_request(
        "configure_playback",
        ticks_per_second=None,
        breakpoint_ticks=[300],
        breakpoint_period_ticks=None,
    )
    with (
        connect(f"ws://{host}/run", max_queue=1, **options) as stalled_client,
        connect(f"ws://{host}/run", **options) as active_client,
    ):
        assert fetch_reply(active_client, configure_request) == {}
        for _ in range(200):  # far more replies than the socket buffers can hold
            stalled_client.send(FULL_VIEW_REQUEST)
        assert fetch_reply(active_client, encode_request("start_playback")) == {}
        assert wait_for_tick(active_client, 300) == 300


def test_port_in_use_is_rejected():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        port = listener.getsockname()[1]
        with pytest.raises(zorbi.UserError, match=f"port {port}"):
            open_listening_socket(port)
