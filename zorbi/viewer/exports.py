"""Files that the page downloads. The browser saves them, so the server writes nothing."""

import io

import numpy as np

from zorbi.scenario.writing import format_movingai_map, format_scenario_toml
from zorbi.simulation.view import SimulationView
from zorbi.viewer.protocol import ExportKind, ExportReply


def build_export_file(view: SimulationView, export_kind: ExportKind) -> ExportReply:
    match export_kind:
        case "scenario":
            return ExportReply(file_name="scenario.toml", text=format_scenario_toml(view.scenario))
        case "map":
            map_state = view.floor
            is_open = map_state.grid.free & ~map_state.closed
            return ExportReply(file_name="world.map", text=format_movingai_map(is_open))
        case "curve":
            return ExportReply(file_name="curve.csv", text=_format_curve_csv(view.curve))


def _format_curve_csv(curve: np.ndarray) -> str:
    buffer = io.StringIO()
    header = "tick,goals_per_tick"
    np.savetxt(buffer, curve, fmt=("%d", "%.6g"), delimiter=",", header=header, comments="")
    return buffer.getvalue()
