"""Preflight checks for joining a Ray cluster. Ray's own take minutes and end in a traceback."""

import os
import platform
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import ray
from ray._common.usage.usage_lib import get_cluster_metadata
from ray._private.authentication.authentication_token_setup import ensure_token_if_auth_enabled
from ray._private.services import find_node_ids
from ray._private.utils import read_ray_address
from ray._raylet import Config, GcsClient  # type: ignore[attr-defined]
from ray.exceptions import AuthenticationError, RayError

from worlds.errors import UserError

CONNECT_TIMEOUT_SECONDS = 5


def validate_cluster_address(address: str) -> str:
    """Return `address` as host:port. Raise UserError if this process cannot join that cluster."""
    if address == "auto":
        address = _resolve_auto_address()
    _validate_listening(address)
    gcs_client = _connect_to_head(address)
    _validate_versions(gcs_client, address)
    cluster_node_ids = {node_id.hex() for node_id in gcs_client.get_all_node_info()}
    if cluster_node_ids.isdisjoint(find_node_ids()):
        raise UserError(
            f"This machine is not a node of the Ray cluster at {address}. "
            "Run zorbi on its head node, or first join it with "
            f"`ray start --address={address} --num-cpus=0`."
        )
    return address


def _resolve_auto_address() -> str:
    # Ray's own search could select the private instance of another zorbi run.
    if address := os.environ.get("RAY_ADDRESS") or read_ray_address():
        return address
    raise UserError(
        "The address is `auto`, but `ray start` has not been run on this machine. "
        "Start a cluster, or give its address as host:port."
    )


def _validate_listening(address: str) -> None:
    host, _, port = address.rpartition(":")
    if not host or "/" in host or not port.isdecimal() or int(port) >= 2**16:
        raise UserError(f"The address {address!r} is neither host:port nor `auto`.")
    try:
        socket.create_connection((host.strip("[]"), int(port)), CONNECT_TIMEOUT_SECONDS).close()
    except (OSError, UnicodeError) as error:
        raise UserError(
            f"No Ray cluster responds at {address}: {getattr(error, 'strerror', None) or error}. "
            "Check the address, and that its head node is running."
        ) from None


def _connect_to_head(address: str) -> GcsClient:
    try:
        ensure_token_if_auth_enabled(create_token_if_missing=False)
        with _shorten_connect_timeouts(), _suppress_native_stderr():
            return GcsClient(address=address)
    except AuthenticationError:
        raise UserError(
            f"The token for the Ray cluster at {address} is missing or wrong. Put the cluster's "
            "token in ~/.ray/auth_token or RAY_AUTH_TOKEN, and leave RAY_AUTH_MODE unset."
        ) from None
    except RayError:
        raise UserError(
            f"A server is listening at {address}, but it does not respond as a Ray head node. "
            "Give the port of `ray start --head`, which is 6379 by default."
        ) from None


@contextmanager
def _shorten_connect_timeouts() -> Iterator[None]:
    timeout_variables = {
        "RAY_gcs_rpc_server_connect_timeout_s": "1",
        "RAY_py_gcs_connect_timeout_s": str(CONNECT_TIMEOUT_SECONDS),
    }
    try:
        with patch.dict(os.environ, timeout_variables):
            Config.initialize("")  # reads the environment again
            yield
    finally:
        Config.initialize("")


@contextmanager
def _suppress_native_stderr() -> Iterator[None]:
    """Discard what Ray's C++ code writes to standard error."""
    saved_stderr_fd = os.dup(2)
    null_fd = os.open(os.devnull, os.O_WRONLY)
    try:
        os.dup2(null_fd, 2)
        yield
    finally:
        os.dup2(saved_stderr_fd, 2)
        os.close(saved_stderr_fd)
        os.close(null_fd)


def _validate_versions(gcs_client: GcsClient, address: str) -> None:
    metadata = get_cluster_metadata(gcs_client)
    if not metadata:
        return
    cluster_versions = f"Ray {metadata['ray_version']} on Python {metadata['python_version']}"
    local_versions = f"Ray {ray.__version__} on Python {platform.python_version()}"
    if cluster_versions != local_versions:
        raise UserError(
            f"The cluster at {address} runs {cluster_versions}, but this is {local_versions}. "
            "Use the same versions on every node."
        )
