"""Configuration of the private Ray instance: its resources, environment and processes.

By default, Ray listens on every interface and probes cloud metadata addresses. With
this configuration it listens on loopback only, requires a token, and sends no outbound traffic.
"""

import os
import secrets
import site
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any
from unittest.mock import patch

from ray._private import ray_constants, services, utils
from ray._private.node import Node
from ray._private.runtime_env.constants import RAY_JOB_CONFIG_JSON_ENV_VAR
from ray._raylet import AuthenticationTokenLoader  # type: ignore[attr-defined]

from worlds.cache import get_cache_root
from zorbi.runtime import resources

PROCESS_START_TIMEOUT_SECONDS = 120  # Ray's defaults of 30 and 60 assume an idle machine

_TOKEN = secrets.token_hex(32)  # one per process, because parts of Ray read it only once

# The raylet starts two Python agents, for the dashboard and for runtime environments, and aborts
# unless both report their ports within a fixed 15 s. zorbi uses neither. The raylet requires live
# processes, so each becomes a shell that idles until it exits. A port of -1 means "not in use".
_IDLE_AGENT_COMMAND = '/bin/sh -c "read -r line"'
_AGENTLESS_RAYLET_FLAGS = (
    f"--dashboard_agent_command={_IDLE_AGENT_COMMAND}",
    f"--runtime_env_agent_command={_IDLE_AGENT_COMMAND}",
    "--dashboard_agent_listen_port=-1",
    "--metrics_agent_port=-1",
    "--metrics_export_port=-1",
    "--runtime_env_agent_port=-1",
)


def choose_resources() -> dict[str, int]:
    """Return the arguments of `ray.init` that size the instance.

    Ray reads the limits of the root cgroup only, so in a batch job it would size itself for the
    entire machine.
    """
    memory_limit_bytes = resources.get_memory_limit_bytes()
    store_bytes = _choose_object_store_bytes(memory_limit_bytes)
    available_bytes = min(memory_limit_bytes, utils.estimate_available_memory())
    return {
        "num_cpus": resources.get_cpu_count(),
        "num_gpus": 0,
        "object_store_memory": store_bytes,
        "_memory": max(available_bytes - store_bytes, store_bytes),  # shared by a sweep's tasks
    }


def _choose_object_store_bytes(memory_limit_bytes: int) -> int:
    """Return a tenth of `memory_limit_bytes`, within Ray's bounds for this platform."""
    if sys.platform == "darwin":
        max_bytes = ray_constants.MAC_DEGRADED_PERF_MMAP_SIZE_LIMIT
    else:
        # A store that exceeds /dev/shm is mapped from a file, but only up to this threshold.
        shared_memory_bytes = int(0.95 * utils.get_shared_memory_bytes())
        max_bytes = max(shared_memory_bytes, ray_constants.REQUIRE_SHM_SIZE_THRESHOLD)
    min_bytes = ray_constants.OBJECT_STORE_MINIMUM_MEMORY_BYTES
    return max(min(memory_limit_bytes // 10, max_bytes), min_bytes)


@contextmanager
def configure_processes(home_directory: str) -> Iterator[None]:
    """Configure the processes that Ray starts in this context, with HOME=`home_directory`."""
    # If this file exists, Ray skips its probe of cloud metadata addresses.
    Path(home_directory, "ray_bootstrap_config.yaml").write_text("{}")
    start_process = services.start_ray_process

    def start_without_agents(command: list[str], process_type: str, **options: Any) -> Any:
        if process_type == ray_constants.PROCESS_TYPE_RAYLET:
            command = [*command, *_AGENTLESS_RAYLET_FLAGS]  # a flag's last value applies
        return start_process(command, process_type, **options)

    # The usage reporter, autoscaler and log forwarder would have nothing to do.
    unused_services: dict[str, Any] = dict.fromkeys(
        ("start_api_server", "start_monitor", "start_log_monitor"), ignore_call
    )
    with (
        patch.dict(os.environ, _build_environment(home_directory)),
        patch.multiple(Node, **unused_services),
        patch.object(services, "start_ray_process", start_without_agents),
    ):
        # These would add another cluster's runtime environment, which requires the agent.
        os.environ.pop(RAY_JOB_CONFIG_JSON_ENV_VAR, None)
        os.environ.pop(ray_constants.RAY_RUNTIME_ENV_HOOK, None)
        AuthenticationTokenLoader.instance().reset_cache()
        yield


def _build_environment(home_directory: str) -> dict[str, str]:
    return {
        "HOME": home_directory,
        "PYTHONUSERBASE": site.getuserbase(),
        "ZORBI_CACHE_DIR": str(get_cache_root()),
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",  # loopback only, on Linux too
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": _TOKEN,
        "RAY_gcs_server_port_wait_time_s": str(PROCESS_START_TIMEOUT_SECONDS),
        "RAY_worker_register_timeout_seconds": str(PROCESS_START_TIMEOUT_SECONDS),
        "RAY_worker_niceness": "0",
        "RAY_enable_metrics_collection": "0",
        "RAY_event_stats": "0",
        "RAY_free_objects_period_milliseconds": "0",  # so that the store reuses its pages at once
        "RAY_max_direct_call_object_size": str(2**19),  # below this, the object store is slower
    }


def ignore_call(*_arguments: Any, **_options: Any) -> None:
    """Do nothing. This replaces functions of Ray that must not run."""
