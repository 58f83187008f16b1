"""Checks of a cluster's address before joining it."""

import socket
import subprocess
import sys

import pytest

from worlds.errors import UserError
from zorbi.runtime.cluster.session import open_ray_session


def test_an_unreachable_address_gives_a_one_line_error(tmp_path):
    with socket.socket() as closed_socket:
        closed_socket.bind(("127.0.0.1", 0))
        address = f"127.0.0.1:{closed_socket.getsockname()[1]}"
        options = "open:10x10", "--actors", "2", "--address", address, "--out", tmp_path
        process = subprocess.run(
            [sys.executable, "-m", "zorbi", "run", *options], capture_output=True
        )

    (message,) = process.stderr.decode().splitlines()
    assert process.returncode == 2
    assert f"No Ray cluster responds at {address}" in message


@pytest.mark.parametrize("address", ["head", ":6379", "head:port", "head:70000", "ray://head:1"])
def test_a_malformed_address_is_rejected(address):
    with pytest.raises(UserError, match="neither host:port nor `auto`"), open_ray_session(address):
        pass
