"""Check that a run on two Ray nodes has the digest of a single-process run, even if a node fails.

    python benchmarks/two_nodes.py

It requires Linux, iproute2 and root. The nodes' only network link is a veth pair between them. Each
has its own PID namespace and /tmp, so the worker cannot read the map or the output directory.
Neither can read this machine's /tmp, so the checkout and its environment must be outside it.
"""

import json
import os
import secrets
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from worlds.cache import get_cache_root

HEAD_IP = "10.77.0.1"
WORKER_IP = "10.77.0.2"
CLUSTER_ADDRESS = f"{HEAD_IP}:6379"
INTERFACE_NAME = "veth0"
RUN_COMMAND = (
    "zorbi run /tmp/world.map --robots 200 --ticks 500 --trans-prob 0.9 --checkpoint-every 100"
)
CLUSTER_OPTIONS = f"--address {CLUSTER_ADDRESS} --nodes 2 --actors 4 --hang-timeout 5"
ENVIRONMENT = {
    "PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}",
    "HOME": "/tmp",
    "PYTHONPATH": str(Path(__file__).resolve().parents[1]),
    "ZORBI_CACHE_DIR": str(get_cache_root()),
    "RAY_AUTH_MODE": "token",
    "RAY_AUTH_TOKEN": secrets.token_hex(32),
    "RAY_USAGE_STATS_ENABLED": "0",
    "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:1",
}
# With a cluster file in its home directory, Ray does not probe cloud metadata addresses.
# The final `read` blocks until standard input is closed.
INIT_SCRIPT = """set -e
mount -t tmpfs none /tmp
ip link set lo up
echo {} > /tmp/ray_bootstrap_config.yaml
echo up
read -r unused
"""


class NamespaceNode:
    """A simulated machine: network, PID and mount namespaces.

    When its init process exits, Linux kills all its other processes.
    """

    def __init__(self, ip_address: str) -> None:
        unshare_argv = ["unshare", "--net", "--pid", "--mount-proc", "--kill-child"]
        self._unshare_process = subprocess.Popen(
            [*unshare_argv, "sh", "-c", INIT_SCRIPT], stdin=subprocess.PIPE, stdout=subprocess.PIPE
        )
        stdout = self._unshare_process.stdout
        if not stdout or not stdout.readline():
            sys.exit("Could not create namespaces. Run this script as root.")
        (self.init_process,) = psutil.Process(self._unshare_process.pid).children()
        self.ip_address = ip_address
        self.tmp_directory = Path(f"/proc/{self.init_process.pid}/root/tmp")

    def start_command(self, shell_command: str) -> subprocess.Popen[bytes]:
        nsenter_argv = ["nsenter", f"--target={self.init_process.pid}", "--net", "--pid", "--mount"]
        return subprocess.Popen([*nsenter_argv, "sh", "-c", shell_command], env=ENVIRONMENT)

    def run_command(self, shell_command: str) -> None:
        if self.start_command(shell_command).wait():
            sys.exit(f"Failed on {self.ip_address}: {shell_command}")

    def start_ray(self, role_options: str) -> None:
        resource_options = "--num-cpus=2 --num-gpus=0 --object-store-memory=200000000"
        options = f"{role_options} {resource_options} --node-ip-address={self.ip_address}"
        self.run_command(f"ray start {options} > /tmp/ray.log")

    def kill_processes(self) -> None:
        """Simulate a crash by killing every process except init."""
        for process in self.init_process.children(recursive=True):
            with suppress(psutil.NoSuchProcess):
                process.kill()

    def disable_link(self) -> None:
        self.run_command(f"ip link set {INTERFACE_NAME} down")

    def shut_down(self) -> None:
        self._unshare_process.communicate()


@contextmanager
def create_linked_nodes() -> Iterator[tuple[NamespaceNode, NamespaceNode]]:
    head, worker = NamespaceNode(HEAD_IP), NamespaceNode(WORKER_IP)
    try:
        head_endpoint, worker_endpoint = (
            f"name {INTERFACE_NAME} netns {node.init_process.pid}" for node in (head, worker)
        )
        link_command = f"ip link add {head_endpoint} type veth peer {worker_endpoint}"
        nsenter_argv = ["nsenter", f"--target={head.init_process.pid}", "--net"]
        subprocess.run([*nsenter_argv, *link_command.split()], check=True)
        for node in head, worker:
            node.run_command(f"ip address add {node.ip_address}/24 dev {INTERFACE_NAME}")
            node.run_command(f"ip link set {INTERFACE_NAME} up")
        yield head, worker
    finally:
        worker.shut_down()
        head.shut_down()


def write_map(path: Path, width: int = 48) -> None:
    rows = [
        "".join("@" if x % 6 > 3 and y % 4 == 2 else "." for x in range(width))
        for y in range(width)
    ]
    path.write_text("\n".join(["type octile", f"height {width}", f"width {width}", "map", *rows]))


def run_zorbi(
    head: NamespaceNode, name: str, options: str, inject_fault: Callable[[], None] | None = None
) -> dict:
    """Run on `head`, call `inject_fault` after the first checkpoint, and return the summary."""
    start_seconds = time.perf_counter()
    output_directory = head.tmp_directory / name
    process = head.start_command(f"{RUN_COMMAND} {options} --out /tmp/{name} > /dev/null")
    if inject_fault:
        while process.poll() is None and not any(output_directory.glob("checkpoints/*.msgpack")):
            time.sleep(0.02)
        inject_fault()
    if process.wait():
        sys.exit(f"The run failed: {name}")
    summary = json.loads((output_directory / "summary.json").read_text())
    seconds = time.perf_counter() - start_seconds
    node_ips = list_node_ips(summary)
    print(f"{name:14} {seconds:5.1f} s  digest {summary['digest'][:16]}  on {node_ips}")
    return summary


def list_node_ips(summary: dict) -> list[str]:
    return sorted({actor["node"] for actor in summary["actor_usage"]})


def main() -> None:
    with create_linked_nodes() as (head, worker):
        write_map(head.tmp_directory / "world.map")
        expected_digest = run_zorbi(head, "one-process", "--actors 0")["digest"]
        head.start_ray("--head --port=6379 --include-dashboard=false")
        worker.start_ray(f"--address={CLUSTER_ADDRESS}")
        normal_summary = run_zorbi(head, "two-nodes", CLUSTER_OPTIONS)
        crash_summary = run_zorbi(head, "worker-killed", CLUSTER_OPTIONS, worker.kill_processes)
        worker.start_ray(f"--address={CLUSTER_ADDRESS}")
        link_down_summary = run_zorbi(head, "link-cut", CLUSTER_OPTIONS, worker.disable_link)
    for summary, expected_ips in (
        (normal_summary, [HEAD_IP, WORKER_IP]),
        (crash_summary, [HEAD_IP]),
        (link_down_summary, [HEAD_IP]),
    ):
        if (summary["digest"], list_node_ips(summary)) != (expected_digest, expected_ips):
            sys.exit("A run has the wrong digest, or ended on the wrong nodes.")
    print("All digests are equal.")


if __name__ == "__main__":
    main()
