"""Starting a private Ray instance or joining a cluster. No other module calls `ray.init`."""

import atexit
import logging
import signal
import tempfile
import threading
from collections.abc import Iterator
from contextlib import ExitStack, chdir, contextmanager, suppress
from pathlib import Path
from typing import Any
from unittest.mock import patch

import psutil
import ray
from ray._private import ray_constants, services
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from worlds.errors import UserError
from zorbi.runtime.cluster.options import choose_resources, configure_processes, ignore_call
from zorbi.runtime.cluster.preflight import validate_cluster_address
from zorbi.runtime.interruption import STOP_SIGNALS

MAX_START_ATTEMPTS = 3

_MAX_TEMP_ROOT_LENGTH = 25  # the socket paths below it are limited to 107 bytes

_session = ExitStack()
_reference_count = 0
_is_embedded = False
atexit.register(_session.close)  # runs before Ray's own hook, which would leave processes running


@contextmanager
def open_ray_session(address: str | None = None) -> Iterator[None]:
    """Connect to the cluster at `address` in this context, or to a new private instance if None.

    Nested contexts share one connection. One that the user has made is reused and left open.
    """
    global _reference_count
    _reference_count += 1
    try:
        if not ray.is_initialized():
            # Ray would log each call that failed because of a fault and was never fetched.
            error_handler = "ray._private.worker._unhandled_error_handler"
            _session.enter_context(patch(error_handler, ignore_call))
            _session.enter_context(_join_cluster(address) if address else _run_private_instance())
        yield
    finally:
        _reference_count -= 1
        if not _reference_count:
            _session.close()


def is_embedded() -> bool:
    """Return whether Ray is zorbi's private instance, whose only node is this machine."""
    return _is_embedded


@contextmanager
def _join_cluster(address: str) -> Iterator[None]:
    AuthenticationTokenLoader.instance().reset_cache()
    address = validate_cluster_address(address)
    try:
        with tempfile.TemporaryDirectory() as empty_directory:
            _initialize_ray(empty_directory, address=address)
        yield
    finally:
        ray.shutdown()


@contextmanager
def _run_private_instance() -> Iterator[None]:
    global _is_embedded
    with _start_with_retries():
        _is_embedded = True
        try:
            yield
        finally:
            _is_embedded = False


def _start_with_retries() -> ExitStack:
    """Start a private instance. A stall can exceed the start-up timeouts that Ray hard-codes."""
    for _ in range(MAX_START_ATTEMPTS):
        try:
            return _start_instance()
        except Exception as error:  # Ray raises a plain `Exception` for its main timeout
            last_error = error
    single_line_cause = " ".join(str(last_error).split())
    raise UserError(
        f"Ray failed to start in {MAX_START_ATTEMPTS} attempts: {single_line_cause} "
        "Retry when the machine is less loaded, or set `actors` to 0 to run without Ray."
    ) from last_error


def _start_instance() -> ExitStack:
    """Start a private instance in a new directory, and return the stack that stops it."""
    temp_root = tempfile.gettempdir()
    if len(temp_root) > _MAX_TEMP_ROOT_LENGTH:
        temp_root = "/tmp"
    with ExitStack() as cleanup:
        home_directory = cleanup.enter_context(
            tempfile.TemporaryDirectory(prefix="zorbi", dir=temp_root, ignore_cleanup_errors=True)
        )
        cleanup.callback(_stop_instance, home_directory)
        resources = choose_resources()
        with _defer_stop_signals(), configure_processes(home_directory):
            _initialize_ray(
                home_directory,
                address="local",
                include_dashboard=False,
                _temp_dir=home_directory,
                **resources,
            )
        return cleanup.pop_all()


def _initialize_ray(working_directory: str, **options: Any) -> None:
    """Call `ray.init`, without Ray's signal handlers and its output to the terminal."""
    with (
        # Ray read these from the environment when it was imported, which may have been earlier.
        patch.multiple(
            ray_constants,
            ENABLE_RAY_CLUSTER=False,  # never look up this machine's external address
            RAY_ENABLE_UV_RUN_RUNTIME_ENV=False,
            RAY_DISABLE_FAILURE_SIGNAL_HANDLER=True,
        ),
        patch("ray._private.utils.set_sigterm_handler", ignore_call),
        patch("ray._private.worker.listen_error_messages", ignore_call),
        # Workers import from this directory first. In the user's, a `regions.py` would shadow ours.
        chdir(working_directory),
    ):
        ray.init(logging_level=logging.ERROR, log_to_driver=False, **options)


@contextmanager
def _defer_stop_signals() -> Iterator[None]:
    """Defer SIGINT (Ctrl-C) and SIGTERM until this context exits.

    Processes started inside it inherit the signal mask and never receive either. So when a
    terminal or a scheduler signals the entire job, Ray keeps running for the final checkpoint.
    """
    deferred_signals: list[int] = []

    def record_signal(signal_number: int, _frame: object) -> None:
        deferred_signals.append(signal_number)

    try:
        with ExitStack() as cleanup:
            if threading.current_thread() is threading.main_thread():
                for signal_number in STOP_SIGNALS:  # other threads can still receive them
                    handler = signal.signal(signal_number, record_signal)
                    cleanup.callback(signal.signal, signal_number, handler or signal.SIG_DFL)
            previous_mask = signal.pthread_sigmask(signal.SIG_BLOCK, STOP_SIGNALS)
            cleanup.callback(signal.pthread_sigmask, signal.SIG_SETMASK, previous_mask)
            yield
    finally:
        if deferred_signals:
            signal.raise_signal(deferred_signals[0])


def _stop_instance(home_directory: str) -> None:
    """Disconnect, then kill the instance. It has no state that needs a graceful shutdown."""

    def kill_processes(_process: object = None) -> None:
        _kill_instance_processes(home_directory)

    with _defer_stop_signals():
        try:
            with patch.object(services.ConsolePopen, "terminate", kill_processes):
                ray.shutdown()
        finally:
            kill_processes()


def _kill_instance_processes(home_directory: str) -> None:
    # Suspend all processes first, so that none can start another before it is killed.
    suspended: set[psutil.Process] = set()
    while running := _find_instance_processes(home_directory) - suspended:
        for process in running:
            with suppress(psutil.NoSuchProcess):
                process.suspend()
        suspended |= running
    for process in suspended:
        with suppress(psutil.NoSuchProcess):
            process.kill()


def _find_instance_processes(home_directory: str) -> set[psutil.Process]:
    """Return the descendants of this process whose working directory is `home_directory`."""
    processes = set()
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if Path(process.cwd()) == Path(home_directory).resolve():
                processes.add(process)
    return processes
