"""`zorbi.reproduce`: run the thesis's experiments, and write their results."""

import os
import time
from collections import defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from worlds.errors import UserError, suggest_name
from zorbi.scenario.loading import resolve_scenario
from zorbi.scenario.model import Scenario
from zorbi.storage.output_directory import (
    REPORT_FILE,
    SUMMARY_FILE,
    OutputDirectory,
    OutputSpec,
    validate_output_directory,
)
from zorbi.studies.runner import Experiment, ProgressCallback
from zorbi.studies.thesis.csv_export import CSV_FILES, write_csv_files
from zorbi.studies.thesis.design import Study
from zorbi.studies.thesis.labels import list_figure_filenames
from zorbi.studies.thesis.metrics import ThesisRunMetrics, compute_arm_key, compute_run_metrics
from zorbi.studies.thesis.proposed import PROPOSED_STUDIES
from zorbi.studies.thesis.published import PUBLISHED_STUDIES
from zorbi.studies.thesis.results import ExperimentResult, ReproductionResult

STUDIES = *PUBLISHED_STUDIES, *PROPOSED_STUDIES
MAX_SEEDS = 1_000


def reproduce(
    *names: str,
    seeds: int = 10,
    out: str | os.PathLike[str] | None = None,
    overwrite: bool = False,
    progress: ProgressCallback | None = None,
    actors: int | str | None = None,
    address: str | None = None,
) -> ReproductionResult:
    """Run the experiments with the given `names` or section numbers, or all of them.

    Each arm runs with the seeds from 0 to `seeds` - 1.
    """
    start_time = time.perf_counter()
    studies = _select_studies(names)
    if type(seeds) is not int or not 2 <= seeds <= MAX_SEEDS:
        raise UserError(
            f"`seeds` cannot be {seeds!r}: a t-test requires at least 2, "
            f"and the limit is {MAX_SEEDS:,}."
        )
    if out is not None:
        validate_output_directory(Path(out), overwrite)
    batch = _StudyBatch(studies, seeds, {"actors": actors, "address": address})
    output_spec = OutputSpec("study", _list_output_files(studies), None, ())
    with nullcontext() if out is None else OutputDirectory(Path(out)) as output_directory:
        if output_directory:
            output_directory.validate_output_paths(output_spec)
        experiment_results = batch.run_experiments(progress)
        elapsed_seconds = time.perf_counter() - start_time
        run_count = len(batch.scenarios)
        result = ReproductionResult(experiment_results, seeds, run_count, elapsed_seconds)
        if output_directory:
            output_directory.initialize_contents(batch.scenarios[0], output_spec)
            _write_outputs(output_directory, result)
    return result


class _StudyBatch:
    """The runs of several studies. Arms with equal settings share their runs, across studies."""

    def __init__(
        self, studies: list[Study], seed_count: int, execution_settings: dict[str, Any]
    ) -> None:
        self._studies = studies
        self._arm_keys: dict[tuple[str, str], str] = {}  # by study name and arm name
        self._requested_metrics: dict[str, set[str]] = defaultdict(set)  # by arm key
        scenarios_by_key: dict[str, Scenario] = {}
        for study in studies:
            for arm in study.arms:
                settings = study.settings | arm.settings | execution_settings
                scenario, _ = resolve_scenario(settings["world"], settings)
                arm_key = compute_arm_key(scenario)
                self._arm_keys[study.name, arm.name] = arm_key
                self._requested_metrics[arm_key].update(study.metrics)
                scenarios_by_key[arm_key] = scenario
        self.scenarios = [
            scenario.model_copy(update={"seed": seed})
            for scenario in scenarios_by_key.values()
            for seed in range(seed_count)
        ]

    def run_experiments(self, progress: ProgressCallback | None) -> list[ExperimentResult]:
        """Run all scenarios, and return a result for each study."""
        measure = partial(compute_run_metrics, requested_metrics=self._requested_metrics)
        run_results = Experiment(self.scenarios).run(measure, progress)
        runs_by_key: dict[str, list[ThesisRunMetrics]] = defaultdict(list)
        for scenario, run_result in zip(self.scenarios, run_results, strict=True):
            if isinstance(run_result, UserError):
                raise run_result
            runs_by_key[compute_arm_key(scenario)].append(run_result)
        experiment_results = []
        for study in self._studies:
            runs_by_arm = {
                arm.name: runs_by_key[self._arm_keys[study.name, arm.name]] for arm in study.arms
            }
            experiment_results.append(ExperimentResult(study, runs_by_arm))
        return experiment_results


def _select_studies(names: Sequence[str]) -> list[Study]:
    """Return the studies whose name or section is in `names`, or all if `names` is empty."""
    valid_names = list(
        dict.fromkeys(name for study in STUDIES for name in (study.section, study.name))
    )
    requested_names = {str(name).strip().lower().removeprefix("§") for name in names}
    if not requested_names:
        return list(STUDIES)
    if unknown_names := requested_names - set(valid_names):
        name = min(unknown_names)
        raise UserError(f"There is no experiment {name!r}. {suggest_name(name, valid_names)}")
    return [study for study in STUDIES if requested_names & {study.section, study.name}]


def _list_output_files(studies: list[Study]) -> list[str]:
    figure_files = (filename for study in studies for filename in list_figure_filenames(study))
    return [*CSV_FILES, *figure_files, REPORT_FILE, SUMMARY_FILE]


def _write_outputs(output_directory: OutputDirectory, result: ReproductionResult) -> None:
    from zorbi.studies.thesis.report import write_thesis_report  # matplotlib is slow to import

    write_csv_files(output_directory.path, result)
    write_thesis_report(output_directory.path, result)
    output_directory.write_json(SUMMARY_FILE, result.summary)
