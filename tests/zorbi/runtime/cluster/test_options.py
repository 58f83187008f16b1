"""The resources, agents and timeouts of the private Ray instance."""

import json
import sys
from unittest.mock import patch

import pytest
import ray
from ray._private import services
from ray._private.node import wait_for_persisted_port

from zorbi.runtime.cluster.options import choose_resources
from zorbi.runtime.cluster.session import open_ray_session

MIB, GIB = 2**20, 2**30


@pytest.mark.parametrize(
    ("platform", "memory_bytes", "shared_memory_bytes", "expected_bytes"),
    [
        pytest.param("linux", 20 * GIB, 10 * GIB, 2 * GIB, id="laptop"),
        pytest.param("linux", 500 * GIB, 250 * GIB, 50 * GIB, id="server"),
        pytest.param("linux", 500 * GIB, 20 * GIB, 19 * GIB, id="server with small /dev/shm"),
        pytest.param("linux", 500 * GIB, 64 * MIB, 10**10, id="Docker on a server"),
        pytest.param("linux", 512 * MIB, 64 * MIB, 75 * MIB, id="small container"),
        pytest.param("darwin", 10 * GIB, None, GIB, id="small Mac"),
        pytest.param("darwin", 64 * GIB, None, 2 * GIB, id="large Mac"),
    ],
)
def test_ray_accepts_the_object_store_size(
    platform, memory_bytes, shared_memory_bytes, expected_bytes, tmp_path
):
    with (
        patch.object(sys, "platform", platform),
        patch("zorbi.runtime.resources.get_memory_limit_bytes", return_value=memory_bytes),
        patch("ray._common.utils.get_system_memory", return_value=memory_bytes),
        patch("ray._private.utils.get_shared_memory_bytes", return_value=shared_memory_bytes),
        patch("os.path.isdir", return_value=True),  # /dev/shm, where the tests run on a Mac
    ):
        requested_bytes = choose_resources()["object_store_memory"]
        *_, accepted_bytes = services.determine_plasma_store_config(requested_bytes, str(tmp_path))

    assert accepted_bytes == expected_bytes


def test_the_instance_is_sized_for_the_job_and_not_for_the_machine(monkeypatch):
    monkeypatch.setattr("zorbi.runtime.resources.get_cpu_count", lambda: 1)
    monkeypatch.setattr("zorbi.runtime.resources.get_memory_limit_bytes", lambda: 1000 * MIB)

    with open_ray_session():
        resources = ray.cluster_resources()

    assert resources["CPU"] == 1
    assert (resources["object_store_memory"], resources["memory"]) == (100 * MIB, 900 * MIB)


def test_tasks_run_without_rays_agents_even_inside_a_ray_job(monkeypatch):
    """On a loaded machine the agents miss the raylet's deadline. Here they would never start."""
    agent_command = ["/bin/sh", "-c", "sleep 60"]
    monkeypatch.setattr(
        services, "_build_python_executable_command_memory_profileable", lambda *_: agent_command
    )
    job_config = {"runtime_env": {"env_vars": {"NAME": "value"}}}
    monkeypatch.setenv("RAY_JOB_CONFIG_JSON_ENV_VAR", json.dumps(job_config))

    with open_ray_session():
        assert ray.get(ray.remote(lambda: 7).remote(), timeout=60) == 7


def test_ray_waits_longer_than_its_defaults_for_the_gcs_and_for_workers():
    port_spy = patch("ray._private.node.wait_for_persisted_port", wraps=wait_for_persisted_port)

    with port_spy as wait_for_port, open_ray_session():
        get_timeout = ray.remote(lambda: ray._config.worker_register_timeout_seconds())
        worker_timeout_seconds = ray.get(get_timeout.remote(), timeout=60)

    assert wait_for_port.call_args_list[0].kwargs["timeout_ms"] == 120_000
    assert worker_timeout_seconds == 120
