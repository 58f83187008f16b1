"""Presets for the thesis's methods, and the settings for landmark routing and placement."""

from typing import Any, Literal, Self

from pydantic import ModelWrapValidatorHandler, model_validator

from worlds.settings.base import Settings
from worlds.units import MAX_TICKS
from zorbi.scenario.settings.fields import define_setting
from zorbi.scenario.settings.world import Point

_DG = {
    "rule": "td",
    "prior": "none",
    "initial_value": 0,
    "scouting": False,
    "exploration": "boltzmann",
    "routing": "thesis",
}
_FLAT = _DG | {"landmarks": 1}
_HDG = _DG | {"rings": 1, "halo": 0, "layout": "random", "mapping": "voronoi"}
_HDG_FW = _HDG | {"gamma": "floyd-warshall", "gamma_period": 100}
_HDG_INCREMENTAL = _HDG | {"gamma": "incremental", "gamma_period": 20}
_UE = {"exploration": "ue", "exploitation": 0.95, "final_exploitation": 0.995}
_LANDMARK_UE = {
    "landmark_exploration": "ue",
    "landmark_exploitation": 0.6,
    "final_landmark_exploitation": 0.995,
}
# With an initial value of 0, a landmark whose distance is not yet learned would be the nearest.
_MAPPING = _HDG_FW | {"initial_value": 10}

METHOD_PRESETS: dict[str, dict[str, Any]] = {
    "optimal": {"prior": "exact", "landmarks": 1},
    "q": _FLAT | {"rule": "q", "all_goals": False},
    "dg-single": _FLAT | {"all_goals": False},
    "dg": _FLAT,
    "dg-ue": _FLAT | _UE | {"confidence": 20},
    "hdg": _HDG_FW,
    "hdg-incremental": _HDG_INCREMENTAL,
    "hdg-ue": _HDG_INCREMENTAL | _UE | _LANDMARK_UE | {"confidence": 0.1},
    "hdgl": _MAPPING | {"remap": "hdgl", "mapping": "random"},
    "hdgm": _MAPPING | {"remap": "hdgm"},
    "hdgm-random": _MAPPING | {"remap": "hdgm", "mapping": "random"},
    "hdg-h": _HDG_INCREMENTAL | {"mapping": "walking", "levels": 2, "branching": 3},
    "kohonen": _MAPPING | {"kohonen": True, "mapping": "walking"},
    "hdgm-kohonen": _MAPPING | {"kohonen": True, "remap": "hdgm"},
}
MethodName = Literal[*METHOD_PRESETS]  # type: ignore[valid-type]


class ThesisSettings(Settings):
    method: MethodName | None = define_setting(
        None, "Thesis", "Preset for one of the thesis's methods. Explicit settings take precedence."
    )
    routing: Literal["potential", "thesis"] = define_setting(
        "potential",
        "Thesis",
        "Choose the next landmark by the robot's cell (potential), "
        "or by its region (thesis), which can trap the robot.",
    )
    landmark_exploration: Literal["none", "ue", "boltzmann"] = define_setting(
        "none", "Thesis", "Exploration policy among neighbouring landmarks, with thesis routing."
    )
    landmark_confidence: float = define_setting(
        1.0, "Thesis", "UE's bonus for a neighbouring region entered once, in steps.", ge=0
    )
    landmark_exploitation: float = define_setting(
        1.0,
        "Thesis",
        "Probability that UE takes its best neighbouring landmark instead of a random one.",
        ge=0,
        le=1,
    )
    final_landmark_exploitation: float | None = define_setting(
        None,
        "Thesis",
        "Landmark exploitation probability at the end of the schedule. By default it is constant.",
        ge=0,
        le=1,
    )
    landmark_temperature: float = define_setting(
        0.1, "Thesis", "Temperature of Boltzmann exploration among neighbouring landmarks.", gt=0
    )

    layout: Literal["spread", "random", "separator"] = define_setting(
        "spread",
        "Landmarks",
        "Landmark placement: evenly spread, at random, or on recursive graph separators.",
    )
    landmark_cells: tuple[Point, ...] = define_setting(
        (), "Landmarks", "The cell of each landmark, instead of a `layout`."
    )
    mapping: Literal["walking", "voronoi", "random"] = define_setting(
        "walking",
        "Landmarks",
        "Assign each cell to the nearest landmark by path length (walking) "
        "or by Euclidean distance (voronoi), or to a random one.",
    )
    to_mapping: bool = define_setting(
        False,
        "Landmarks",
        "Also keep a TO mapping: the landmark from which each cell is best reached.",
    )
    neighbours: int | None = define_setting(
        None,
        "Landmarks",
        "Maximum number of neighbours of a region; the most often entered ones are kept. "
        "By default, all adjacent regions.",
        ge=1,
    )
    remap: Literal["none", "hdgl", "hdgm"] = define_setting(
        "none",
        "Landmarks",
        "Reassign each cell to the landmark with the shortest learned distance, "
        "from a flat table (hdgl) or from the regions' tables (hdgm).",
    )
    remap_period: int = define_setting(
        500,
        "Landmarks",
        "Ticks between reassignments of cells and moves of landmarks, "
        "rounded up to a multiple of the sync period.",
        ge=1,
        le=MAX_TICKS,
    )
    kohonen: bool = define_setting(
        False, "Landmarks", "Move landmarks towards the cells that robots visit, by Kohonen's rule."
    )
    kohonen_rate: float = define_setting(
        0.005,
        "Landmarks",
        "Kohonen learning rate α, for the landmark of the visited cell.",
        gt=0,
        lt=1,
    )
    kohonen_neighbour_rate: float = define_setting(
        0.0005,
        "Landmarks",
        "Kohonen learning rate β, for the neighbours of the visited cell's landmark.",
        ge=0,
        lt=1,
    )

    @model_validator(mode="wrap")
    @classmethod
    def _apply_method_preset(cls, values: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        """Preset values count as unset, so that overriding `method` replaces them."""
        method = values.get("method") if isinstance(values, dict) else None
        if not (isinstance(method, str) and method in METHOD_PRESETS):
            return validate(values)
        settings = validate(METHOD_PRESETS[method] | values)
        settings.model_fields_set.intersection_update(values)
        return settings
