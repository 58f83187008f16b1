"""A run's output directory. One run uses it at a time, and overwriting must be requested.

The manifest lists the files that zorbi manages. Any other is the user's, and is never modified.
"""

import hashlib
import json
import os
import platform
from collections.abc import Iterable, Sequence
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any, Literal, NamedTuple, Self

from filelock import FileLock, Timeout

from worlds.errors import UserError
from zorbi.scenario.model import Scenario
from zorbi.storage.archive import ARCHIVE_FORMAT_VERSION

MANIFEST_FILE = "run.json"
RUN_CONFIG_FILE = "setup.msgpack"
RECORDS_FILE = "records.msgpack"
SUMMARY_FILE = "summary.json"
PATHS_FILE = "paths.npy"
GOALS_FILE = "goals.csv"
CURVE_FILE = "curve.csv"
GAMMA_FILE = "gamma.csv"
DELIVERIES_FILE = "deliveries.csv"
HANDOVERS_FILE = "handovers.csv"
REPORT_FILE = "report.html"
REGIONS_FIGURE_FILE = "regions.png"
CURVE_FIGURE_FILE = "curve.png"
TRAFFIC_FIGURE_FILE = "traffic.png"
SESSION_FILE = "session.toml"  # written by Simulation.save
RUNS_FILE = "runs.csv"  # of a sweep or a study
TIMELINE_FILE = "timeline.csv"  # of a Γ study
CHECKPOINT_DIRECTORY = "checkpoints"

RESUME_HINT = "Choose another directory, or use `zorbi resume` to resume that run."

_INPUT_DIRECTORY = "inputs"
_LOCK_FILE = ".zorbi.lock"
_CHECKPOINT_PATTERN = f"tick-{'[0-9]' * 10}.*"
_LIBRARIES = "zorbi", "numpy", "numba", "scipy", "msgpack", "ray"


class OutputSpec(NamedTuple):
    """What a run or a sweep reads, and what it will write."""

    kind: Literal["run", "sweep", "study"]
    output_names: Sequence[str]
    scenario_path: Path | None
    source_paths: Sequence[Path]  # the files that the scenario names

    @property
    def input_paths(self) -> list[Path]:
        return [*dict.fromkeys(filter(None, (self.scenario_path, *self.source_paths)))]


def validate_output_directory(directory: Path, overwrite: bool) -> None:
    if directory.exists() and not directory.is_dir():
        raise UserError(f"{directory}: this is a file, and the output needs a directory.")
    names = sorted(path.name for path in directory.glob("*") if path.name != _LOCK_FILE)
    if names and not overwrite:
        found = "a previous run" if MANIFEST_FILE in names else f"other files, such as {names[0]}"
        raise UserError(
            f"{directory}: it contains {found}. Choose another directory, or pass --overwrite."
        )


def validate_files_exist(directory: Path, names: Iterable[str], description: str) -> None:
    """`description` names what the files make up, as in "finished run"."""
    for name in names:
        if not (directory / name).is_file():
            raise UserError(f"{directory}: there is no {description} here: {name} is missing.")


def has_run_manifest(directory: Path) -> bool:
    """Return whether `directory` belongs to a single run, and not to a sweep or the user."""
    return _read_manifest(directory).get("kind") == "run"


def validate_source_hashes(directory: Path) -> None:
    """Raise UserError if an input file has changed since the run in `directory` began."""
    if not has_run_manifest(directory):
        raise UserError(
            f"{directory}: {MANIFEST_FILE} does not list its run's inputs. {RESUME_HINT}"
        )
    for name, digest in _read_manifest(directory)["sources"].items():
        if (actual_digest := _hash_file(Path(name))) != digest:
            change = "has changed" if actual_digest else "has become unreadable"
            raise UserError(
                f"{name}: it {change} since the run in {directory} began. {RESUME_HINT}"
            )


def remove_checkpoints(directory: Path) -> None:
    for path in (directory / CHECKPOINT_DIRECTORY).glob(_CHECKPOINT_PATTERN):
        path.unlink()
    with suppress(OSError):
        (directory / CHECKPOINT_DIRECTORY).rmdir()


class OutputDirectory:
    """A directory that this process has locked."""

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self._lock = FileLock(self.path / _LOCK_FILE, blocking=False, thread_local=False)
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            self._lock.acquire()
        except Timeout:
            raise UserError(f"{path}: another run is using this directory.") from None
        except OSError as error:
            raise UserError(f"{path}: {error.strerror}.") from None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def __truediv__(self, name: str) -> Path:
        return self.path / name

    def validate_output_paths(self, output_spec: OutputSpec) -> None:
        """Raise UserError if an output would replace an input, or a file that is not zorbi's."""
        managed_paths = self._list_managed_files()
        checkpoints = (self / CHECKPOINT_DIRECTORY).glob(_CHECKPOINT_PATTERN)
        output_paths = [self / name for name in (MANIFEST_FILE, *output_spec.output_names)]
        for path in *output_paths, *checkpoints:
            if _is_same_as_any(path, output_spec.input_paths):
                problem = "it is one of the inputs"
            elif os.path.lexists(path) and path not in managed_paths:
                problem = f"{MANIFEST_FILE} does not list it as zorbi's"
            else:
                continue
            raise UserError(
                f"{path}: an output would replace this, but {problem}. "
                "Move it, or choose another directory."
            )

    def initialize_contents(self, scenario: Scenario, output_spec: OutputSpec) -> None:
        """Remove a previous run's managed files, and store this one's inputs and versions."""
        self.validate_output_paths(output_spec)
        for path in self._list_managed_files() - {self / MANIFEST_FILE}:
            if not _is_same_as_any(path, output_spec.input_paths):
                path.unlink(missing_ok=True)
        remove_checkpoints(self.path)
        versions = {name: version(name) for name in _LIBRARIES}
        warm_start_paths = [Path(scenario.start_from) / RECORDS_FILE] if scenario.start_from else []
        manifest = {
            "format": ARCHIVE_FORMAT_VERSION,
            "kind": output_spec.kind,
            "versions": {"python": platform.python_version(), **versions},
            "sources": {
                str(path): _hash_file(path)
                for path in (*output_spec.source_paths, *warm_start_paths)
            },
            "copies": self._copy_inputs(output_spec.input_paths),
            "outputs": output_spec.output_names,
            "scenario": scenario.model_dump(mode="json"),
        }
        self.write_json(MANIFEST_FILE, manifest)

    def update_manifest(self, scenario: Scenario, outputs: Sequence[str]) -> None:
        """Record a changed `scenario`, and the `outputs` that it writes."""
        self.validate_output_paths(OutputSpec("run", outputs, None, ()))
        changes = {"outputs": outputs, "scenario": scenario.model_dump(mode="json")}
        self.write_json(MANIFEST_FILE, _read_manifest(self.path) | changes)

    def resolve_input_path(self, source: Path) -> Path:
        """Return the relative path of the copy of `source`, unless it refers to other files."""
        manifest = _read_manifest(self.path)
        copies = {digest: name for name, digest in manifest["copies"].items()}
        name = copies.get(manifest["sources"].get(str(source)))
        is_self_contained = source.suffix.lower() in (".map", ".txt", ".npy", ".csv")
        return Path(_INPUT_DIRECTORY, name) if name and is_self_contained else source.absolute()

    def write_json(self, name: str, content: dict[str, Any]) -> None:
        (self / name).write_text(json.dumps(content, indent=2, ensure_ascii=False) + "\n", "utf-8")

    def close(self) -> None:
        if self._lock.is_locked:
            (self / _LOCK_FILE).unlink(missing_ok=True)
            self._lock.release()

    def _copy_inputs(self, input_paths: Iterable[Path]) -> dict[str, str | None]:
        """Copy each input that is not there already to an unused name. Return hashes by name."""
        directory, copies = self / _INPUT_DIRECTORY, {}
        for source in input_paths:
            if _is_same_as_any(copy := directory / source.name, [source]):
                continue
            suffix_number = 0
            while os.path.lexists(copy):
                suffix_number += 1
                copy = directory / f"{suffix_number}-{source.name}"
            directory.mkdir(exist_ok=True)
            copy.write_bytes(source.read_bytes())
            copies[copy.name] = _hash_file(copy)
        return copies

    def _list_managed_files(self) -> set[Path]:
        """Return the files that a previous run wrote. A copy that was edited is the user's."""
        if not (manifest := _read_manifest(self.path)):
            return set()
        copies = {
            self / _INPUT_DIRECTORY / Path(name).name: digest
            for name, digest in manifest["copies"].items()
        }
        return {
            *(self / Path(name).name for name in (MANIFEST_FILE, *manifest["outputs"])),
            *(path for path, digest in copies.items() if _hash_file(path) == digest),
            *(self / CHECKPOINT_DIRECTORY).glob(_CHECKPOINT_PATTERN),
        }


def _read_manifest(directory: Path) -> dict[str, Any]:
    """Return {} if the manifest is missing, or was written by another program."""
    with suppress(OSError, ValueError, RecursionError):
        match json.loads((directory / MANIFEST_FILE).read_bytes()):
            case {"sources": dict(), "copies": dict(), "outputs": [*outputs]} as manifest:
                return dict(manifest) if all(isinstance(name, str) for name in outputs) else {}
    return {}


def _hash_file(path: Path) -> str | None:
    with suppress(OSError), path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
    return None


def _is_same_as_any(path: Path, others: Iterable[Path]) -> bool:
    """Compare files, not paths, since a link gives one file several paths."""
    return path.exists() and any(other.exists() and path.samefile(other) for other in others)
