"""`zorbi layout`: measure the quality of a landmark layout."""

from typing import Annotated, Any

import typer

from zorbi.cli.options import add_setting_options, collect_setting_overrides

_SOURCE_HELP = (
    "The output directory of a finished run, or a world or scenario for its initial layout."
)


@add_setting_options
def evaluate_layout(
    source: Annotated[str, typer.Argument(metavar="DIR|WORLD", help=_SOURCE_HELP)], **settings: Any
) -> None:
    """Evaluate a landmark layout against exact distances."""
    from zorbi.studies.layout import LAYOUT_METRICS, layout_quality
    from zorbi.studies.thesis.design import METRICS

    quality = layout_quality(source, **collect_setting_overrides(settings))
    for name, compute_metric in LAYOUT_METRICS.items():
        metric_format = METRICS[name]
        print(f"{compute_metric(quality):>9{metric_format.format_spec}}  {metric_format.title}")
