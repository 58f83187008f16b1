"""The HTML representation of results and simulations in Jupyter notebooks. Text is escaped."""

from html import escape

from zorbi.plotting.figures import encode_data_url
from zorbi.plotting.protocols import PlottableRun, PlottableView


def render_result_html(result: PlottableRun) -> str:
    return _render_summary(str(result).splitlines(), result)


def render_view_html(view: PlottableView) -> str:
    lines = [
        f"{view.scenario.world} at {view.clock.format_timestamp(view.tick)}",
        f"Goals reached: {view.goals_reached:,}. Active events: {len(view.events):,}.",
    ]
    return _render_summary(lines, view)


def _render_summary(lines: list[str], run: PlottableRun) -> str:
    """Return `lines`, the first in bold, above plots of the fleet and the learning curve."""
    heading, *details = map(escape, lines)
    images = "".join(_render_plot(run, plot_name) for plot_name in ("fleet", "curve"))
    return (
        f"<div><p><b>{heading}</b><br>{'<br>'.join(details)}</p>"
        f'<div style="display:flex;flex-wrap:wrap;align-items:start;gap:8px">{images}</div></div>'
    )


def _render_plot(run: PlottableRun, plot_name: str) -> str:
    data_url = encode_data_url(run.plot(plot_name))
    return f'<img alt="The {plot_name}" style="width:520px;max-width:100%" src="{data_url}">'
