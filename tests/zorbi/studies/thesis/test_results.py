import pytest

from zorbi.studies.thesis.design import Arm, Claim, Study
from zorbi.studies.thesis.metrics import ThesisRunMetrics
from zorbi.studies.thesis.results import ExperimentResult

SAMPLES_BY_ARM = {"high": [9.8, 10, 10.2], "close": [9.6, 9.8, 10], "low": [8, 8.2, 8.4]}


@pytest.mark.parametrize(
    ("relation", "reference", "is_supported"),
    [
        (">", "low", True),
        ("<", "low", False),
        ("=", "low", False),
        (">", "close", False),
        ("=", "close", True),
        (">", 9.0, True),
        ("within 2% of", 10.1, True),
        ("within 2% of", 10.3, False),
    ],
)
def test_claims_are_tested_at_the_five_percent_level(relation, reference, is_supported):
    runs_by_arm = {
        arm_name: [ThesisRunMetrics(0, {"performance": sample}, None, None) for sample in samples]
        for arm_name, samples in SAMPLES_BY_ARM.items()
    }
    study = Study("0-test", "", {}, (Arm("high", {}),), (Claim("high", relation, reference),))

    (claim_result,) = ExperimentResult(study, runs_by_arm).claim_results

    assert claim_result.is_supported == is_supported
