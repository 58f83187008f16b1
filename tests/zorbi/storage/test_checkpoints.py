import errno
import hashlib
import os
import signal

import msgpack
import pytest

import zorbi

SETTINGS = {"robots": 20, "ticks": 400, "trans_prob": 0.8, "paths": True}


@pytest.fixture(scope="module")
def digest():
    return zorbi.run("rooms:24x24", **SETTINGS).digest


@pytest.fixture
def checkpoint_paths(tmp_path):
    with zorbi.Simulation(
        "rooms:24x24", out=tmp_path, checkpoint_every=100, **SETTINGS
    ) as simulation:
        simulation.step(350)
    return sorted((tmp_path / "checkpoints").iterdir())


def resume_to_end(directory):
    with zorbi.Simulation.resume(directory) as simulation:
        return simulation.tick, simulation.run().digest


@pytest.mark.parametrize(
    "corrupt",
    [
        lambda data: data[:-1000],
        lambda data: b"",
        lambda data: data[:99] + b"\xff\x00" + data[101:],
    ],
)
def test_corrupt_checkpoint_falls_back_to_the_previous_one_with_a_warning(
    tmp_path, checkpoint_paths, digest, caplog, corrupt
):
    assert len(checkpoint_paths) == 2
    checkpoint_paths[-1].write_bytes(corrupt(checkpoint_paths[-1].read_bytes()))
    assert resume_to_end(tmp_path) == (200, digest)
    assert f"{checkpoint_paths[-1].name}: the file is corrupt" in caplog.text


def test_checkpoint_in_a_newer_format_is_rejected_and_kept(tmp_path, checkpoint_paths):
    header = msgpack.packb(["zorbi", 99])
    newer_archive = header + msgpack.packb(hashlib.sha256(header).digest())
    checkpoint_paths[-1].write_bytes(newer_archive)
    with pytest.raises(zorbi.UserError, match=r"format 99.*Upgrade zorbi"):
        resume_to_end(tmp_path)
    assert checkpoint_paths[-1].read_bytes() == newer_archive


@pytest.mark.parametrize("signal_number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_saves_a_checkpoint_and_stops(tmp_path, digest, signal_number):
    simulation = zorbi.Simulation("rooms:24x24", out=tmp_path, **SETTINGS)
    with simulation, pytest.raises(zorbi.Stopped, match="zorbi resume"):
        simulation.run(lambda *_: os.kill(os.getpid(), signal_number))
    assert simulation.tick > 0
    assert resume_to_end(tmp_path) == (simulation.tick, digest)


def test_one_command_can_be_rerun_until_it_is_done(tmp_path, digest):
    stops = []
    while not (tmp_path / "summary.json").exists():
        try:
            result = zorbi.run(
                "rooms:24x24", out=tmp_path, resume=True, time_limit=1e-9, **SETTINGS
            )
        except zorbi.Stopped as stop:
            stops.append(stop.is_planned)
    assert stops and all(stops)
    assert result.digest == digest
    with pytest.raises(zorbi.UserError, match="another `seed`"):
        zorbi.run("rooms:24x24", out=tmp_path, resume=True, seed=1, **SETTINGS)


def test_a_full_disk_stops_the_run_and_keeps_its_checkpoints(
    tmp_path, checkpoint_paths, digest, monkeypatch
):
    def raise_disk_full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(zorbi.Stopped, match="No space left"):
        patch.setattr(os, "fsync", raise_disk_full)
        resume_to_end(tmp_path)
    assert sorted((tmp_path / "checkpoints").iterdir()) == checkpoint_paths
    assert resume_to_end(tmp_path) == (300, digest)


def test_second_run_in_the_same_directory_is_rejected(tmp_path):
    with zorbi.Simulation("open:5x5", out=tmp_path):
        for start_second_run in (
            lambda: zorbi.run("open:5x5", out=tmp_path, overwrite=True),
            lambda: resume_to_end(tmp_path),
        ):
            with pytest.raises(zorbi.UserError, match="another run is using"):
                start_second_run()


def test_new_scenario_starts_from_what_a_previous_run_learned(tmp_path):
    options = {"prior": "none", "trans_prob": 0.3, "collisions": False}
    zorbi.run("maze:30x30", out=tmp_path, robots=300, **options)
    options |= {"robots": 20, "ticks": 300, "landmarks": 7}
    warm_started = zorbi.run("maze:30x30", start_from=str(tmp_path), **options)
    assert warm_started.goals_reached > 3 * zorbi.run("maze:30x30", **options).goals_reached
    with pytest.raises(zorbi.UserError, match="is 30×30 and this one is 9×9"):
        zorbi.run("open:9x9", start_from=str(tmp_path))
