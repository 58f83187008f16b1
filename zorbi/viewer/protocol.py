"""Message types and binary encoding of the viewer's WebSocket protocol.

A request is the JSON text `[command, arguments]`. `COMMAND_HANDLERS` in `session` lists the
commands, and the parameters of each handler define its arguments. Every request gets exactly one
binary reply, in order. The protocol is internal: the only client is `page/`.
"""

import json
import struct
from collections.abc import Mapping
from typing import Any, Literal, NotRequired, TypedDict

import numpy as np
from pydantic import BaseModel

from worlds.grid import Point

HEADER_FORMAT = "<I"  # the length of the JSON text, in bytes
ALIGNMENT_BYTES = 8  # a JavaScript typed array must start at a multiple of its item size

type LayerName = Literal["value", "flow", "delay", "slip"]
type ExportKind = Literal["scenario", "map", "curve"]
type ViewerMode = Literal["live", "replay", "final_state"]  # final_state: a run without paths


class ViewSelection(BaseModel):
    """The layer, goal cell and robot that one client has selected."""

    layer: LayerName | None = None
    goal: Point | None = None
    robot: int | None = None


# Data that is constant until the session switches to another run


class FormField(TypedDict):
    """One input of the settings form. Values are text, and "" selects the default."""

    name: str  # dotted, for a setting inside a table
    topic: str  # the heading of its group
    description: str | None
    value: str
    is_checkbox: bool
    choices: NotRequired[list[str]]  # the only valid values
    suggestions: NotRequired[list[str]]  # examples; other values are valid too


class Palette(TypedDict):
    regions: tuple[str, ...]
    features: dict[str, str]


class WorldDescription(TypedDict):
    version: int  # incremented whenever the session switches runs
    name: str
    mode: ViewerMode
    width: int
    height: int
    free_cell_count: int
    last_tick: int | None  # None for a live run
    actor_count: int  # 0 for an in-process run
    has_orders: bool
    notes: tuple[str, ...]
    form_fields: list[FormField]
    palette: Palette


# View parts: data that is versioned separately, and sent only when it has changed


class MapStatePart(TypedDict):
    cell_flags: np.ndarray  # (height, width) uint8: the *_FLAG bits of `palette`
    edges: np.ndarray  # (edge_count, 4) int32: x, y, blocked move, edge kind


class PartitionPart(TypedDict):
    cell_regions: np.ndarray  # (height, width) int32; -1 for a cell without a region
    region_colours: np.ndarray  # (region_count,) uint8: indices into Palette.regions
    region_actors: np.ndarray  # (region_count,) int32
    landmarks: np.ndarray  # (region_count, 2) uint16: x, y
    landmark_edges: np.ndarray  # (edge_count, 2) int32: pairs of adjacent regions


class FleetPart(TypedDict):
    tick: int
    timestamp: str | None  # None if the scenario has no time scale
    goals_reached: int
    positions: np.ndarray  # (robot_count, 2) uint16: x, y
    loaded_robots: np.ndarray  # int32: the index of the robot that carries each parcel
    waiting_parcels: np.ndarray  # (parcel_count, 2) uint16: x, y of parcels not yet picked up


class ChartsPart(TypedDict):
    """Time series, each (sample_count, 2) float64: tick, value."""

    goal_rates: np.ndarray
    handoff_rates: np.ndarray
    gamma_errors: np.ndarray


class PolicyPart(TypedDict):
    goal: Point
    moves: np.ndarray  # (height, width) int8: the greedy move, or -1


class LayerPart(TypedDict):
    """A heat map, quantized to one byte per cell."""

    name: LayerName
    levels: np.ndarray  # (height, width) uint8: 0 for no data, else 1 to 255 for 0 to max_value
    max_value: float
    moves: NotRequired[np.ndarray]  # flow only; (height, width) int8: the dominant move, or -1


class RobotPart(TypedDict):
    index: int
    position: Point
    goal: Point | None
    goals_reached: int
    region: int
    actor: int
    next_landmark: Point | None
    steps_left: float | None
    task: str | None
    order: str | None
    order_stops: tuple[Point, ...]


type ViewPart = (
    MapStatePart | PartitionPart | FleetPart | ChartsPart | PolicyPart | LayerPart | RobotPart
)


class VersionedPart(TypedDict):
    version: str
    build_seconds: float  # the client requests expensive parts less often
    data: ViewPart


# Replies


class PlaybackSettings(TypedDict):
    ticks_per_second: float | None  # None for no limit
    breakpoint_ticks: tuple[int, ...]
    breakpoint_period_ticks: int | None


class SessionStatus(TypedDict):
    is_running: bool
    playback: PlaybackSettings
    pause_reason: str  # "" unless an error or the end of the orders paused playback
    has_saved_run: bool


class ViewUpdateReply(TypedDict):
    status: SessionStatus
    world: NotRequired[WorldDescription]  # only if the client's version is out of date
    parts: dict[str, VersionedPart]


class SaveReply(TypedDict):
    directory: str
    tick: int
    digest: str


class ExportReply(TypedDict):
    file_name: str
    text: str


class ErrorReply(TypedDict):
    error: str
    field_name: NotRequired[str]  # the form field beside which to show the error


class EmptyReply(TypedDict):
    """The command succeeded and has no result."""


type Reply = ViewUpdateReply | SaveReply | ExportReply | ErrorReply | EmptyReply


def encode_reply(reply: Mapping[str, object]) -> bytes:
    """Serialize `reply` as a length header, JSON text, and the raw bytes of its NumPy arrays.

    In the JSON, each array is replaced by its dtype, byte offset and element count, so the client
    receives it flattened. `decodeReply` in `page/connection.js` is the inverse.
    """
    array_buffer = bytearray()

    def encode_numpy_value(value: np.ndarray | np.generic) -> Any:
        if isinstance(value, np.generic):
            return value.item()
        reference = {"dtype": value.dtype.name, "offset": len(array_buffer), "size": value.size}
        array_buffer.extend(value.tobytes() + bytes(-value.nbytes % ALIGNMENT_BYTES))
        return reference

    text = json.dumps(reply, default=encode_numpy_value, allow_nan=False).encode()
    text += b" " * (-(struct.calcsize(HEADER_FORMAT) + len(text)) % ALIGNMENT_BYTES)
    return struct.pack(HEADER_FORMAT, len(text)) + text + array_buffer
