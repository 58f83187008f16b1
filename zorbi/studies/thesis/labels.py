"""The text of a claim, and the file names of a study's figures."""

import re

from zorbi.studies.thesis.design import METRICS, Arm, Claim, Study

_RELATION_PHRASES = {
    ">": "is above",
    "<": "is below",
    "=": "does not differ from",
    "within 2% of": "is within 2% of",
}


def format_claim(claim: Claim) -> str:
    metric_format, reference = METRICS[claim.metric], claim.reference
    if not isinstance(reference, str):
        reference = format(reference, metric_format.format_spec)
    return f"{claim.arm} {_RELATION_PHRASES[claim.relation]} {reference} in {metric_format.label}"


def get_chart_filename(study: Study) -> str:
    return f"{study.name}.png"


def get_curves_filename(study: Study) -> str | None:
    """Return None if the study has no learning curves."""
    return f"{study.name}-curves.png" if "performance" in study.metrics else None


def get_regions_filename(study: Study, arm: Arm) -> str | None:
    """Return None if the arm has no figure of its regions."""
    if not arm.has_region_figure:
        return None
    slug = "-".join(re.findall(r"[a-z0-9]+", arm.name.lower()))
    return f"{study.name}-{slug}.png"


def list_figure_filenames(study: Study) -> list[str]:
    filenames = (
        get_chart_filename(study),
        get_curves_filename(study),
        *(get_regions_filename(study, arm) for arm in study.arms),
    )
    return [filename for filename in filenames if filename]
