"""Resource limits, read from fakes of /proc/self/cgroup and /sys/fs/cgroup."""

from types import SimpleNamespace

import pytest

from zorbi.runtime import resources

GIB = 2**30
HOST_CPU_COUNT, HOST_MEMORY_BYTES = 64, 256 * GIB
V1_UNLIMITED_BYTES = 9223372036854771712

CASES = {
    "no cgroups": (None, {}, HOST_CPU_COUNT, HOST_MEMORY_BYTES),
    "v2 container": (
        "0::/",
        {"cpu.max": "150000 100000", "memory.max": 2 * GIB},
        2,
        2 * GIB,
    ),
    "v2 job whose ancestor sets the limits": (
        "0::/slurm/job/step",
        {
            "slurm/job/cpu.max": "400000 100000",
            "slurm/job/memory.max": 8 * GIB,
            "slurm/job/step/cpu.max": "max 100000",
            "slurm/job/step/memory.max": "max",
        },
        4,
        8 * GIB,
    ),
    "v1 container that mounts its own cgroup as the root": (
        "4:memory:/docker/abc\n3:cpu,cpuacct:/docker/abc\n0::/",
        {
            "cpu/cpu.cfs_quota_us": 250000,
            "cpu/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": 3 * GIB,
        },
        3,
        3 * GIB,
    ),
    "v1 job with a different path for each controller": (
        "5:cpuset:/other\n4:memory:/slurm/job:1/step\n3:cpu:/batch",
        {
            "cpu/other/cpu.cfs_quota_us": 50000,
            "cpu/other/cpu.cfs_period_us": 50000,
            "cpu/batch/cpu.cfs_quota_us": 400000,
            "cpu/batch/cpu.cfs_period_us": 50000,
            "memory/slurm/job:1/memory.limit_in_bytes": 16 * GIB,
            "memory/slurm/job:1/step/memory.limit_in_bytes": V1_UNLIMITED_BYTES,
        },
        8,
        16 * GIB,
    ),
    "v1 without limits": (
        "4:memory:/\n3:cpu,cpuacct:/",
        {
            "cpu/cpu.cfs_quota_us": -1,
            "cpu/cpu.cfs_period_us": 100000,
            "memory/memory.limit_in_bytes": V1_UNLIMITED_BYTES,
        },
        HOST_CPU_COUNT,
        HOST_MEMORY_BYTES,
    ),
}


@pytest.mark.parametrize(
    ("membership", "files", "expected_cpu_count", "expected_bytes"), CASES.values(), ids=CASES
)
def test_the_tightest_cgroup_limit_applies(
    membership, files, expected_cpu_count, expected_bytes, tmp_path, monkeypatch
):
    if membership:
        (tmp_path / "membership").write_text(f"{membership}\n")
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(resources, "_CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(resources, "_CGROUP_MOUNT", tmp_path)
    monkeypatch.setattr("os.process_cpu_count", lambda: HOST_CPU_COUNT)
    monkeypatch.setattr("psutil.virtual_memory", lambda: SimpleNamespace(total=HOST_MEMORY_BYTES))

    assert (resources.get_cpu_count(), resources.get_memory_limit_bytes()) == (
        expected_cpu_count,
        expected_bytes,
    )
