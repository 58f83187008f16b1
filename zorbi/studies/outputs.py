"""Validating and initializing the output directory of a sweep or a Γ study."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from worlds.errors import UserError
from zorbi.scenario.model import Scenario
from zorbi.storage.output_directory import OutputDirectory, OutputSpec, validate_output_directory
from zorbi.studies.runner import Experiment


def validate_study_directory(
    output_directory: Path, overwrite: bool, scenarios: list[Scenario]
) -> None:
    """Raise UserError if `output_directory` is unusable, or is a scenario's `start_from`."""
    validate_output_directory(output_directory, overwrite)
    start_directories = {
        Path(scenario.start_from).resolve() for scenario in scenarios if scenario.start_from
    }
    if output_directory.resolve() in start_directories:
        raise UserError(
            f"{output_directory}: cannot overwrite the run that `start_from` names. "
            "Choose another output directory."
        )


@contextmanager
def open_study(
    experiment: Experiment,
    output_path: str | os.PathLike[str] | None,
    scenario: Scenario,
    output_spec: OutputSpec,
) -> Iterator[OutputDirectory | None]:
    """Lock the directory `output_path`, if any, and connect the workers of `experiment`.

    Existing output is replaced only after both have succeeded.
    """
    if output_path is None:
        with experiment.connect_workers():
            yield None
        return
    with OutputDirectory(Path(output_path)) as output_directory:
        output_directory.validate_output_paths(output_spec)  # fail before Ray starts
        with experiment.connect_workers():
            output_directory.initialize_contents(scenario, output_spec)
            yield output_directory
