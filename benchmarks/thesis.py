"""The speed of the thesis's methods, and the time to reproduce its experiments."""

from tempfile import TemporaryDirectory

import zorbi
from benchmarks.measure import measure_python_command
from benchmarks.suite import MapResolver, Table


def measure_thesis_methods(_resolve_map: MapResolver) -> Table:
    """Steps per second of each of the thesis's methods, with one robot on open:30x30."""
    yield "Method", "Steps/s", "In 1994"
    (result,) = zorbi.reproduce("13.1-speed", seeds=3, actors=0).experiment_results
    for method, _, published_value, interval in result.estimates:
        yield method, f"{interval.mean:,.0f}", f"{published_value or ''}"


def measure_reproduction(_resolve_map: MapResolver) -> Table:
    """`zorbi reproduce` with every experiment. It takes several minutes."""
    yield "Seconds", "MB", "Result"
    with TemporaryDirectory() as output_directory:
        seconds, megabytes, stdout = measure_python_command(
            "-m", "zorbi", "reproduce", "--out", output_directory
        )
    yield f"{seconds:.0f}", f"{megabytes:,.0f}", stdout.splitlines()[-2]
