"""Measurement of the wall time and peak memory of a subprocess."""

import json
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import psutil

SAMPLE_INTERVAL_SECONDS = 1.0


class CommandMeasurement(NamedTuple):
    seconds: float
    peak_megabytes: float  # PSS of the process tree, so shared pages are counted once
    stdout: str


class RunMeasurement(NamedTuple):
    seconds: float
    peak_megabytes: float
    summary: dict[str, Any]  # the contents of summary.json; empty for the baseline


def measure_python_command(*arguments: object) -> CommandMeasurement:
    """Run the Python interpreter with `arguments`, and exit if it fails."""
    start_seconds = time.perf_counter()
    peak_bytes = 0
    argv = [sys.executable, *map(str, arguments)]
    with psutil.Popen(argv, stdout=subprocess.PIPE, text=True) as process:
        while process.poll() is None:
            with suppress(psutil.Error):
                process_tree = [process, *process.children(recursive=True)]
                total_bytes = sum(member.memory_full_info().pss for member in process_tree)
                peak_bytes = max(peak_bytes, total_bytes)
            with suppress(psutil.TimeoutExpired):
                process.wait(SAMPLE_INTERVAL_SECONDS)
        if process.returncode:
            raise SystemExit(f"{argv} failed with exit status {process.returncode}")
        seconds = time.perf_counter() - start_seconds
        return CommandMeasurement(seconds, peak_bytes / 2**20, process.stdout.read())


def measure_zorbi(subcommand: str, target: str, options: str = "") -> RunMeasurement:
    """Measure `zorbi SUBCOMMAND TARGET OPTIONS`, including start-up and the writing of output."""
    with TemporaryDirectory() as output_directory:
        arguments = subcommand, target, "--out", output_directory, *options.split()
        seconds, peak_megabytes, _ = measure_python_command("-m", "zorbi", *arguments)
        summary = json.loads(Path(output_directory, "summary.json").read_bytes())
    return RunMeasurement(seconds, peak_megabytes, summary)


def measure_baseline(world: str, robot_count: int, tick_count: int) -> RunMeasurement:
    """Measure plain PIBT. The time includes its distance tables, but not its start-up."""
    _, peak_megabytes, stdout = measure_python_command(
        "-m", "benchmarks.baseline", world, robot_count, tick_count
    )
    return RunMeasurement(json.loads(stdout)["seconds"], peak_megabytes, {})
