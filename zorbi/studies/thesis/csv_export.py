"""The CSV files of `zorbi reproduce`. Each row starts with its section and experiment."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from zorbi.results.csv_export import write_csv_rows
from zorbi.storage.output_directory import RUNS_FILE
from zorbi.studies.thesis.labels import format_claim
from zorbi.studies.thesis.results import ExperimentResult, ReproductionResult

type CsvRow = dict[str, Any]


def _build_estimate_rows(experiment: ExperimentResult) -> Iterator[CsvRow]:
    for estimate in experiment.estimates:
        yield {
            "arm": estimate.arm,
            "measure": estimate.metric,
            "published": estimate.published_value,
            "ours": estimate.interval.mean,
            "low": estimate.interval.low,
            "high": estimate.interval.high,
            "differs": estimate.differs_from_published,
        }


def _build_claim_rows(experiment: ExperimentResult) -> Iterator[CsvRow]:
    for claim_result in experiment.claim_results:
        yield {
            "claim": format_claim(claim_result.claim),
            "is_published": claim_result.claim.is_published,
            "found": claim_result.observed_relation,
            "p": claim_result.p_value,
            "holds": claim_result.is_supported,
        }


def _build_run_rows(experiment: ExperimentResult) -> Iterator[CsvRow]:
    for arm_name, runs in experiment.runs_by_arm.items():
        for run in runs:
            for metric, value in run.metrics.items():
                yield {"arm": arm_name, "seed": run.seed, "measure": metric, "value": value}


def _build_curve_rows(experiment: ExperimentResult) -> Iterator[CsvRow]:
    if "performance" not in experiment.study.metrics:
        return
    for arm_name in experiment.runs_by_arm:
        for tick, performance in experiment.compute_mean_curve(arm_name).tolist():
            yield {"arm": arm_name, "tick": round(tick), "performance": performance}


_ROW_BUILDERS: dict[str, Callable[[ExperimentResult], Iterator[CsvRow]]] = {
    "results.csv": _build_estimate_rows,
    "conclusions.csv": _build_claim_rows,
    RUNS_FILE: _build_run_rows,
    "curves.csv": _build_curve_rows,
}
CSV_FILES = tuple(_ROW_BUILDERS)


def write_csv_files(output_directory: Path, result: ReproductionResult) -> None:
    for filename, build_rows in _ROW_BUILDERS.items():
        rows = [
            {"section": experiment.study.section, "experiment": experiment.study.name} | row
            for experiment in result.experiment_results
            for row in build_rows(experiment)
        ]
        write_csv_rows(output_directory / filename, rows, leading_columns=["section"])
