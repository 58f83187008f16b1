"""The cluster file and the manual's Slurm script, run against stubs that record their calls."""

import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from pathlib import Path
from typing import NamedTuple

import pytest
import yaml
from packaging.specifiers import SpecifierSet
from ray._common.usage import usage_lib
from ray.autoscaler._private import commands, resource_demand_scheduler, util
from ray.autoscaler.node_provider import NodeProvider
from ray.scripts.scripts import start as ray_start_command

ROOT = Path(__file__).parents[1]
PYTHON_VERSION = (ROOT / ".python-version").read_text().strip()
(SLURM_SCRIPT,) = re.findall(
    r"^#!/bin/bash\n#SBATCH.*?(?=^```)", (ROOT / "docs/cluster.md").read_text("utf-8"), re.M | re.S
)

# It starts as a shell script, because a shebang cannot contain a path with spaces.
# As `srun`, it also runs its command once, as one worker node would.
STUB_SCRIPT = f"""#!/bin/sh
'''exec' {shlex.quote(sys.executable)} -IS "$0" "$@"
'''
import json, os, sys
program, arguments = os.path.basename(sys.argv[0]), sys.argv[1:]
os.write(1, json.dumps([program, arguments, dict(os.environ)]).encode() + b"\\n")
if program == "srun":
    command = arguments[[word.startswith("--") for word in arguments].index(False) :]
    os.execvp(command[0], command)
"""


class RecordedCall(NamedTuple):
    program: str
    arguments: list[str]
    environment: dict[str, str]


@pytest.fixture
def record_calls(tmp_path):
    """Run a shell script with `tmp_path` as its home, and return its calls to the stubs."""
    bin_directory = tmp_path / "zorbi-env" / "bin"
    bin_directory.mkdir(parents=True)
    for program in "ray", "srun", "zorbi", "pip":
        (bin_directory / program).write_text(STUB_SCRIPT)
        (bin_directory / program).chmod(0o755)
    (tmp_path / f"python{PYTHON_VERSION}").symlink_to(bin_directory / "pip")

    def run_script(script, **variables):
        search_path = f"{bin_directory}:{tmp_path}:{os.defpath}"
        environment = {"HOME": tmp_path, "TMPDIR": tmp_path, "PATH": search_path} | variables
        output = subprocess.check_output(["bash", "-ec", script], env=environment, timeout=60)
        return [RecordedCall(*json.loads(line)) for line in output.splitlines()]

    return run_script


@pytest.fixture
def cluster_config():
    return util.prepare_config(yaml.safe_load((ROOT / "ray_cluster.yaml").read_text()))


def parse_ray_start(call):
    """Return the options of a `ray start`, as Ray's own parser reads them."""
    assert (call.program, call.arguments[0]) == ("ray", "start")
    return ray_start_command.make_context("start", call.arguments[1:]).params


def assert_nodes_are_configured(start_calls):
    cache_directories = {call.environment["ZORBI_CACHE_DIR"] for call in start_calls}
    assert len(cache_directories) == len(start_calls)
    for call in start_calls:
        assert call.environment["RAY_worker_niceness"] == "0"
        assert call.environment["RAY_USAGE_STATS_ENABLED"] == "0"
        assert parse_ray_start(call)["disable_usage_stats"]


def test_the_package_allows_only_the_tested_python():
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    versions = [f"3.{minor}.1" for minor in range(10, 20)]

    allowed_versions = list(SpecifierSet(project["requires-python"]).filter(versions))

    assert allowed_versions == [f"{PYTHON_VERSION}.1"]


def test_the_cluster_file_is_valid_and_requires_a_token(cluster_config):
    util.validate_config(cluster_config)

    assert cluster_config["auth_mode"] == "token"


def test_ray_up_starts_every_listed_worker(cluster_config, record_calls):
    start_calls = []
    for role in "head", "worker":
        # `ray up` exports the first of these before each command.
        exported_variables = {"RAY_enable_autoscaler_v2": "1", "RAY_HEAD_IP": "head"}
        role_commands = cluster_config[f"{role}_start_ray_commands"]
        start_command = util.with_envs(role_commands, exported_variables)[-1]
        start_calls += record_calls(start_command)
    node_type = cluster_config["head_node_type"]

    *_, nodes_to_add = resource_demand_scheduler._add_min_workers_nodes(  # autoscaler v1
        node_resources=[],
        node_type_counts={node_type: 1},
        node_types=cluster_config["available_node_types"],
        max_workers=cluster_config["max_workers"],
        head_node_type=node_type,
        ensure_min_cluster_size=[],
        utilization_scorer=None,
    )

    assert [call.environment["RAY_enable_autoscaler_v2"] for call in start_calls] == ["0", "0"]
    assert nodes_to_add == {node_type: len(cluster_config["provider"]["worker_ips"])}
    assert_nodes_are_configured(start_calls)


def test_the_head_receives_the_ssh_key_for_the_workers(cluster_config):
    provider = NodeProvider(cluster_config["provider"], cluster_config["cluster_name"])

    config, head_config_file = commands._set_up_config_for_head_node(
        cluster_config, provider, no_restart=False, map_head_auth_token=True
    )

    with head_config_file:
        key_path = json.loads(Path(head_config_file.name).read_text())["auth"]["ssh_private_key"]
    assert config["file_mounts"][key_path] == config["auth"]["ssh_private_key"]


def test_hosts_install_the_tested_python_and_libraries(cluster_config, record_calls, tmp_path):
    venv_call, install_call = record_calls("\n".join(cluster_config["setup_commands"]))

    assert venv_call.program == f"python{PYTHON_VERSION}"
    assert venv_call.arguments == ["-m", "venv", "--clear", f"{tmp_path}/zorbi-env"]
    checkout = f"{tmp_path}/zorbi"
    assert install_call.arguments[-3:] == ["--constraint", f"{checkout}/constraints.txt", checkout]


def run_slurm_job(record_calls, node_count):
    variables = {"SLURM_NNODES": str(node_count), "SLURM_CPUS_PER_TASK": "32"}
    calls = record_calls(SLURM_SCRIPT, SLURMD_NODENAME="node1", **variables)
    return sorted(calls, key=lambda call: call.program)


def test_the_slurm_job_reserves_entire_nodes():
    directives = " ".join(re.findall(r"^#SBATCH (.*)", SLURM_SCRIPT, re.M)).split()

    assert {"--exclusive", "--mem=0"} <= set(directives)


def test_the_slurm_job_starts_a_head_and_workers_and_joins_them(record_calls):
    head, worker, srun, driver = run_slurm_job(record_calls, node_count=4)

    assert_nodes_are_configured([head, worker])
    head_options, worker_options = parse_ray_start(head), parse_ray_start(worker)
    assert head_options["head"]
    assert worker_options["block"]
    assert head_options["num_cpus"] == worker_options["num_cpus"] == 32
    assert worker_options["address"] == f"node1:{head_options['port']}"
    assert {"--nodes=3", "--cpus-per-task=32", "--exclude=node1"} <= set(srun.arguments)
    assert f"--address {worker_options['address']} --nodes 4" in " ".join(driver.arguments)
    assert driver.environment["ZORBI_CACHE_DIR"] == head.environment["ZORBI_CACHE_DIR"]


def test_a_slurm_job_of_one_node_starts_no_worker(record_calls):
    assert [call.program for call in run_slurm_job(record_calls, node_count=1)] == ["ray", "zorbi"]


def test_the_slurm_job_disables_the_cloud_metadata_probe(record_calls, tmp_path, monkeypatch):
    probe_calls = []
    monkeypatch.setattr(
        usage_lib, "get_cloud_from_metadata_requests", lambda: probe_calls.append(1)
    )
    bootstrap_path = tmp_path / "ray_bootstrap_config.yaml"
    usage_lib.get_cluster_config_to_report(str(bootstrap_path))
    assert len(probe_calls) == 1

    run_slurm_job(record_calls, node_count=1)

    usage_lib.get_cluster_config_to_report(str(bootstrap_path))
    assert len(probe_calls) == 1


def test_the_slurm_job_keeps_an_existing_bootstrap_file(record_calls, tmp_path):
    (tmp_path / "ray_bootstrap_config.yaml").write_text("cluster_name: other")

    run_slurm_job(record_calls, node_count=1)

    assert (tmp_path / "ray_bootstrap_config.yaml").read_text() == "cluster_name: other"
