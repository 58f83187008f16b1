"""Access to the fixtures in tests/stored, through the public API only."""

import shutil
from pathlib import Path

import zorbi

FORMAT_1_DIRECTORY = Path(__file__).parent / "stored" / "format-1"
MAX_TICKS = 10_000  # for runs that end with their last order


def list_fixtures(pattern):
    """Return the names of the fixtures that contain a file matching the glob `pattern`."""
    paths = FORMAT_1_DIRECTORY.glob(f"*/{pattern}")
    return sorted({path.relative_to(FORMAT_1_DIRECTORY).parts[0] for path in paths})


def copy_fixture(name, parent_directory):
    return shutil.copytree(FORMAT_1_DIRECTORY / name, parent_directory / name)


def resume_run(run_directory):
    """Resume from the newest snapshot. A stored run's plugins must be passed explicitly."""
    plugin_path, plugins = run_directory / "inputs" / "plugins.py", {}
    if plugin_path.exists():
        plugins = {"planner": f"{plugin_path}:AvoidVisited", "gamma": f"{plugin_path}:RelaxInTurn"}
    return zorbi.Simulation.resume(run_directory, actors=0, **plugins)


def remove_final_state(run_directory):
    for name in "records.msgpack", "summary.json":
        (run_directory / name).unlink(missing_ok=True)


def step_to_end(simulation):
    """Run the remaining ticks without `finish`, which spends most of its time drawing figures."""
    simulation.step((simulation.scenario.ticks or MAX_TICKS) - simulation.tick)
