"""Starting and stopping the private Ray instance: listeners, signals, retries and cleanup."""

import ipaddress
import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

import psutil
import pytest
import ray
from ray._private.node import Node

from worlds.errors import UserError
from zorbi.runtime.cluster.session import MAX_START_ATTEMPTS, open_ray_session

LONG_RUN_ARGUMENTS = "open:10x10 --ticks 100000000 --actors 2 --checkpoint-every 50"
TIMEOUT_SECONDS = 300  # long enough to compile every kernel


def wait_until(condition):
    deadline = time.monotonic() + TIMEOUT_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_alive(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def list_processes_in(directories):
    processes = psutil.process_iter(["cwd"])
    prefixes = tuple(map(str, directories))
    return [process for process in processes if (process.info["cwd"] or "").startswith(prefixes)]


@pytest.fixture
def run_process(tmp_path):
    """A long run in its own process group, as a terminal would start it."""
    command = [sys.executable, "-m", "zorbi", "run", *LONG_RUN_ARGUMENTS.split(), "--out", tmp_path]
    # A shell's background job, as pytest may be, ignores SIGINT, and children inherit that.
    restore_sigint = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with psutil.Popen(
        command, process_group=0, preexec_fn=restore_sigint, stderr=subprocess.PIPE, text=True
    ) as process:
        yield process
        if process.poll() is None:
            process.kill()


def assert_listens_on_loopback_only(processes):
    connections = [connection for process in processes for connection in process.net_connections()]
    hosts = {
        connection.laddr.ip for connection in connections if connection.status == psutil.CONN_LISTEN
    }
    assert hosts
    assert all(ipaddress.ip_address(host.removeprefix("::ffff:")).is_loopback for host in hosts)


def test_a_run_listens_on_loopback_only_and_leaves_no_process_after_ctrl_c(run_process, tmp_path):
    wait_until(lambda: any(tmp_path.glob("checkpoints/*.msgpack")) or run_process.poll())
    descendants = run_process.children(recursive=True)
    assert_listens_on_loopback_only([run_process, *descendants])

    os.killpg(run_process.pid, signal.SIGINT)

    (message,) = run_process.communicate(timeout=TIMEOUT_SECONDS)[1].splitlines()
    assert "zorbi resume" in message
    wait_until(lambda: not any(map(is_alive, descendants)))


def test_sigterm_to_every_process_still_ends_in_a_checkpoint(run_process, tmp_path):
    wait_until(lambda: any(tmp_path.glob("checkpoints/*.msgpack")) or run_process.poll())

    for process in *run_process.children(recursive=True), run_process:
        with suppress(psutil.NoSuchProcess):
            process.terminate()

    (message,) = run_process.communicate(timeout=TIMEOUT_SECONDS)[1].splitlines()
    assert "Interrupted at tick" in message


def test_ctrl_c_while_ray_starts_leaves_no_process_or_directory(run_process):
    wait_until(lambda: "raylet" in [child.name() for child in run_process.children()])
    raylet = next(child for child in run_process.children() if child.name() == "raylet")
    home_directory = Path(raylet.cwd())

    os.killpg(run_process.pid, signal.SIGINT)

    assert "Traceback" not in run_process.communicate(timeout=TIMEOUT_SECONDS)[1]
    assert not list_processes_in([home_directory])
    assert not home_directory.exists()


@pytest.fixture
def fail_starts(monkeypatch):
    """Make the first `failure_count` starts time out, and list the directory of every start."""
    start_processes, directories = Node.start_ray_processes, []

    def install_failures(failure_count):
        def start_then_time_out(node):
            start_processes(node)
            directories.append(Path(node.temp_dir))
            if len(directories) <= failure_count:
                raise Exception("The current node timed out\nduring startup.")

        monkeypatch.setattr(Node, "start_ray_processes", start_then_time_out)
        return directories

    return install_failures


def test_a_start_that_times_out_is_retried_in_a_new_directory(fail_starts):
    directories = fail_starts(1)

    with open_ray_session():
        assert ray.get(ray.remote(lambda: 7).remote(), timeout=60) == 7
        assert [directory.exists() for directory in directories] == [False, True]
        assert not list_processes_in(directories[:1])


def test_repeated_timeouts_raise_one_error_and_leave_no_process_or_directory(fail_starts):
    directories = fail_starts(MAX_START_ATTEMPTS)

    with (
        pytest.raises(UserError, match=r"3 attempts: .* timed out during startup"),
        open_ray_session(),
    ):
        pass

    assert len(set(directories)) == MAX_START_ATTEMPTS
    assert not any(directory.exists() for directory in directories)
    assert not psutil.wait_procs(list_processes_in(directories), timeout=60)[1]
    assert not ray.is_initialized()
