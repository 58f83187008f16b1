import signal
import threading
import time
from contextlib import closing, suppress

import psutil
import pytest
from filelock import FileLock

import zorbi
from zorbi.runtime.cluster.session import open_ray_session
from zorbi.runtime.cluster.transport import RayTransport
from zorbi.runtime.interruption import Stopped
from zorbi.runtime.transport import ActorsLostError

WORLD = "open:16x16"
SETTINGS = {"robots": 12, "ticks": 120, "trans_prob": 0.9, "paths": True, "checkpoint_every": 40}
OUTPUT_FILES = "paths.npy", "goals.csv", "curve.csv"
HANG_TIMEOUT_SECONDS = 1
SLOW_CALL_SECONDS = 3 * HANG_TIMEOUT_SECONDS


@pytest.fixture(scope="module", autouse=True)
def ray_session():
    with open_ray_session():
        yield


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    return zorbi.run(WORLD, out=tmp_path_factory.mktemp("undisturbed"), actors=0, **SETTINGS)


@pytest.fixture
def transport():
    with closing(
        RayTransport(zorbi.Scenario(world=WORLD, hang_timeout=HANG_TIMEOUT_SECONDS))
    ) as transport:
        yield transport


def define_actor_class():
    """A local class is pickled by value. Actors could not import this module."""

    class FakeActor:
        def return_value(self, value):
            return value

        def raise_error(self):
            raise ValueError("an ordinary error")

        def consume_cpu(self, seconds):
            end_time = time.monotonic() + seconds
            while time.monotonic() < end_time:
                pass

        def acquire_lock(self, path):
            with FileLock(path):
                pass

        def kill_process(self):
            psutil.Process().kill()

    return FakeActor


def find_actor_process(name):
    for process in psutil.Process().children(recursive=True):
        with suppress(psutil.Error):
            if "".join(process.cmdline()).startswith(f"ray::{name}"):
                return process
    raise LookupError(name)


def assert_same_outputs(result, expected):
    assert result.summary["digest"] == expected.summary["digest"]
    for name in OUTPUT_FILES:
        assert (result.out / name).read_bytes() == (expected.out / name).read_bytes(), name


@pytest.mark.parametrize(
    ("name", "signal_number"),
    [
        ("RegionActor", signal.SIGKILL),
        ("CoordinatorActor", signal.SIGKILL),
        ("RegionActor", signal.SIGSTOP),
    ],
)
def test_actor_failure_changes_no_output(name, signal_number, reference, tmp_path, capfd):
    options = {"out": tmp_path, "actors": 2, "hang_timeout": HANG_TIMEOUT_SECONDS}
    with zorbi.Simulation(WORLD, **options, **SETTINGS) as simulation:
        simulation.step(55)
        process = find_actor_process(name)
        process.send_signal(signal_number)
        result = simulation.run()

    assert result.summary["recoveries"] == 1
    assert_same_outputs(result, reference)
    assert not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    assert capfd.readouterr() == ("", "")


def test_repeated_failure_stops_the_run_and_keeps_its_checkpoint(reference, tmp_path, monkeypatch):
    spawn_actors = RayTransport.spawn_actors

    def spawn_and_kill(self, *arguments):
        handles = spawn_actors(self, *arguments)
        handles[0].process.__ray_call__.remote(lambda _: psutil.Process().kill())
        return handles

    with zorbi.Simulation(WORLD, out=tmp_path, actors=1, **SETTINGS) as simulation:
        simulation.step(55)
        monkeypatch.setattr(RayTransport, "spawn_actors", spawn_and_kill)
        find_actor_process("RegionActor").kill()
        with pytest.raises(Stopped, match=r"died.*zorbi resume"):
            simulation.run()

    with zorbi.Simulation.resume(tmp_path, actors=0) as resumed:
        assert resumed.tick == 40
        assert_same_outputs(resumed.run(), reference)


def test_busy_blocked_and_idle_actors_are_not_reported_as_hung(transport, tmp_path):
    actor_class = define_actor_class()
    computing, blocked, idle = transport.spawn_actors(actor_class, [()] * 3)
    transport.get_results([])
    lock = FileLock(tmp_path / "lock", thread_local=False)
    lock.acquire()
    threading.Timer(SLOW_CALL_SECONDS, lock.release).start()

    computed = computing.submit_call(actor_class.consume_cpu, SLOW_CALL_SECONDS)
    unlocked = blocked.submit_call(actor_class.acquire_lock, lock.lock_file)

    assert transport.get_results(
        [unlocked, idle.submit_call(actor_class.return_value, computed)]
    ) == [None, None]


def test_exception_and_actor_loss_propagate_through_dependent_calls(transport):
    actor_class = define_actor_class()
    first, second = transport.spawn_actors(actor_class, [()] * 2)

    with pytest.raises(ValueError, match="an ordinary error"):
        transport.get_results(
            [
                second.submit_call(
                    actor_class.return_value, first.submit_call(actor_class.raise_error)
                )
            ]
        )
    with pytest.raises(ActorsLostError, match="died"):
        transport.get_results(
            [
                second.submit_call(
                    actor_class.return_value, first.submit_call(actor_class.kill_process)
                )
            ]
        )


def test_constructor_exception_is_not_actor_loss(transport):
    actor_class = define_actor_class()
    (actor,) = transport.spawn_actors(actor_class, [("one argument too many",)])

    with pytest.raises(TypeError):
        transport.get_results([actor.submit_call(actor_class.return_value, 1)])
