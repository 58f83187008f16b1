import csv

import numpy as np
import pytest

import zorbi
from zorbi.scenario.loading import resolve_scenario
from zorbi.studies.thesis.design import METRICS, Claim
from zorbi.studies.thesis.reproduce import STUDIES, reproduce


def test_every_section_has_studies_with_valid_arms_and_claims():
    sections = {study.section for study in STUDIES}
    assert sections >= {"4.3", "6.1", "7.1", "8.3", "9.2", "10.3", "11.3", "13.1"}
    for study in STUDIES:
        arm_names = {arm.name for arm in study.arms}
        assert len(arm_names) == len(study.arms)
        assert set(study.metrics) <= set(METRICS)
        for arm in study.arms:
            resolve_scenario("open:9x9", study.settings | arm.settings)
        for claim in study.claims:
            assert claim.arm in arm_names
            assert claim.metric in study.metrics
            if isinstance(claim.reference, str):
                assert claim.reference in arm_names


def test_dg_outperforms_q_on_all_goals_and_the_output_files_report_it(tmp_path):
    result = reproduce("4.3-all-goals", seeds=3, out=tmp_path, actors=0)
    with (tmp_path / "results.csv").open(encoding="utf-8") as file:
        (dg_row,) = (row for row in csv.DictReader(file) if row["arm"] == "DG")
    settings = {"robots": 1, "ticks": 30_000, "trans_prob": 0.2, "teleport": True}
    runs = [zorbi.run("open:10x10", method="dg", seed=seed, **settings) for seed in range(3)]
    expected_performance = np.mean([run.goals_per_tick for run in runs])

    assert [claim_result.is_supported for _, claim_result in result.conclusions] == [True, True]
    assert (dg_row["section"], dg_row["published"]) == ("4.3", "0.07334")
    assert float(dg_row["ours"]) == pytest.approx(expected_performance)
    assert "DG is above Q" in (tmp_path / "report.html").read_text("utf-8")
    assert (tmp_path / "4.3-all-goals-curves.png").stat().st_size
    with pytest.raises(zorbi.UserError, match="--overwrite"):
        reproduce("4.3", out=tmp_path)


@pytest.mark.parametrize(("side_length", "expected_relation"), [(10, ">"), (20, "<"), (30, "<")])
def test_hdg_outperforms_dg_only_on_larger_worlds(monkeypatch, side_length, expected_relation):
    (study,) = (study for study in STUDIES if study.name == f"6.1-{side_length}x{side_length}")
    dg_arm, hdg_arm = study.arms[:2]
    claim = Claim(dg_arm.name, expected_relation, hdg_arm.name)
    reduced_study = study._replace(arms=(dg_arm, hdg_arm), claims=(claim,))
    monkeypatch.setattr("zorbi.studies.thesis.reproduce.STUDIES", [reduced_study])

    ((_, claim_result),) = reproduce(seeds=4, actors=0).conclusions

    assert claim_result.is_supported


@pytest.mark.parametrize(
    ("names", "options", "expected_message"),
    [(["6.2"], {}, "no experiment '6.2'"), ([], {"seeds": 1}, "t-test")],
)
def test_invalid_input_is_rejected_before_any_run(tmp_path, names, options, expected_message):
    with pytest.raises(zorbi.UserError, match=expected_message):
        reproduce(*names, out=tmp_path / "out", **options)
    assert not (tmp_path / "out").exists()
