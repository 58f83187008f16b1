"""Drawing a controller: as a figure, or as Graphviz text, which has no size limit."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
from scipy.sparse.csgraph import shortest_path

from worlds.errors import UserError
from zorbi.pomdp.controller import Controller
from zorbi.pomdp.sources.controller_file import DEFAULT_EDGE_KEY, serialize_node

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from matplotlib.text import Text

SUFFIXES = (".png", ".svg", ".pdf", ".dot")
MAX_FIGURE_NODES = 64
_NODE_COLORS = ("#dbe9f8", "#fde3a0", "#d9dde2", "white")  # indexed by node type
_LINE_COLOR = "#30343b"
_CALL_COLOR = "#b4410f"
_INCHES_PER_EDGE = 1.9
_EDGE_CURVATURE = 0.18


class _LabeledEdge(NamedTuple):
    source: int
    target: int
    label: str
    is_call: bool


def validate_drawing_path(path: Path) -> None:
    if path.suffix.lower() not in SUFFIXES:
        raise UserError(
            f"{path}: the file name of a drawing must end in one of {', '.join(SUFFIXES)}."
        )


def draw(controller: Controller, path: str | Path) -> None:
    """Draw `controller` in the format given by the suffix of `path`. Call edges are dashed."""
    validate_drawing_path(path := Path(path))
    if path.suffix.lower() == ".dot":
        path.write_text("\n".join(_generate_dot_lines(controller)), "utf-8")
    elif len(controller) > MAX_FIGURE_NODES:
        raise UserError(
            f"{path}: {len(controller):,} nodes exceed a figure's limit of "
            f"{MAX_FIGURE_NODES}. Write a .dot file for Graphviz instead."
        )
    else:
        _build_figure(controller).savefig(path, dpi=110)


def _format_node_label(controller: Controller, node: int) -> str:
    serialized = serialize_node(controller, node)
    name = controller.nodes[node]
    if "action" not in serialized:
        return name
    probabilities = _expand_distribution(serialized["action"])
    return _join_labels(
        [
            _append_probability(action, probabilities[action])
            for action in sorted(probabilities, key=lambda action_name: -probabilities[action_name])
        ],
        "actions",
    )


def _iterate_edges(controller: Controller) -> Iterator[_LabeledEdge]:
    node_indices = {name: node for node, name in enumerate(controller.nodes)}
    for node in range(len(controller)):
        serialized = serialize_node(controller, node)
        labels_by_successor = defaultdict(list)
        for child, probability in _expand_distribution(serialized.get("call", {})).items():
            yield _LabeledEdge(
                node, node_indices[child], _append_probability("", probability), is_call=True
            )
        for observation, distribution in (edges := serialized.get("next", {})).items():
            label = "else" if observation == DEFAULT_EDGE_KEY else observation
            if len(edges) == 1:
                label = ""
            for successor, probability in _expand_distribution(distribution).items():
                labels_by_successor[successor].append(_append_probability(label, probability))
        for successor, labels in labels_by_successor.items():
            yield _LabeledEdge(
                node, node_indices[successor], _join_labels(labels, "observations"), is_call=False
            )


def _expand_distribution(distribution: str | dict[str, float]) -> dict[str, float]:
    return {distribution: 1} if isinstance(distribution, str) else distribution


def _append_probability(label: str, probability: float) -> str:
    return label[:40] if probability == 1 else f"{label[:40]} {probability:.2g}".strip()


def _join_labels(labels: list[str], plural_noun: str) -> str:
    """Return up to three `labels`, one per line, or else their count."""
    return "\n".join(labels) if len(labels) <= 3 else f"{len(labels):,} {plural_noun}"


def _generate_dot_lines(controller: Controller) -> Iterator[str]:
    def quote_text(text: str) -> str:
        return '"' + text.replace("\\", "\\\\").replace('"', '\\"').replace("\n", "\\n") + '"'

    yield 'digraph controller {\n  node [shape=box, style="rounded,filled"]\n  0 [penwidth=3]'
    for node, node_type in enumerate(controller.node_types):
        label = quote_text(_format_node_label(controller, node))
        yield f'  {node} [label={label}, fillcolor="{_NODE_COLORS[node_type]}"]'
    for source, target, label, is_call in _iterate_edges(controller):
        yield f"  {source} -> {target} [label={quote_text(label)}{', style=dashed' * is_call}]"
    yield "}\n"


def _compute_layout(controller: Controller) -> np.ndarray:
    """Return (N, 2) node positions in edge lengths, by stress majorization on graph distances."""
    hops = shortest_path(
        controller.adjacency + controller.call_probabilities, directed=False, unweighted=True
    )
    hops = np.where(np.isfinite(hops), hops, 3) + np.eye(len(hops))
    weight = (1 - np.eye(len(hops))) / hops**2
    laplacian_inverse = np.linalg.pinv(np.diag(weight.sum(axis=1)) - weight)
    positions = np.random.default_rng(0).normal(size=(12, len(hops), 2))  # 12 random restarts
    for _ in range(200):
        offsets = positions[:, :, None] - positions[:, None]
        distances = np.linalg.norm(offsets, axis=-1) + np.eye(len(hops))
        weighted_offsets = offsets * (weight * hops / distances)[..., None]
        positions = laplacian_inverse @ weighted_offsets.sum(axis=2)
    best_restart = (weight * (distances - hops) ** 2).sum(axis=(1, 2)).argmin()
    aligned = positions[best_restart] @ np.linalg.svd(positions[best_restart])[2].T
    return (
        aligned
        * np.clip(0.7 / distances[best_restart].min(), 1, 2)
        * (-1 if aligned[0, 0] > 0 else 1)
    )


def _build_figure(controller: Controller) -> Figure:
    from matplotlib.figure import Figure

    positions = _compute_layout(controller)
    low = positions.min(axis=0) - 0.5
    high = positions.max(axis=0) + 0.5
    figure = Figure(tuple(_INCHES_PER_EDGE * (high - low)))
    axes = figure.add_axes((0, 0, 1, 1), xlim=(low[0], high[0]), ylim=(low[1], high[1]))
    axes.set_axis_off()
    boxes = []
    for node, node_type in enumerate(controller.node_types):
        box = {
            "boxstyle": "round,pad=0.5",
            "fc": _NODE_COLORS[node_type],
            "ec": _LINE_COLOR,
            "lw": 1 if node else 3,
        }
        node_text = _draw_text(
            axes, positions[node], _format_node_label(controller, node)[:130], 10, box
        )
        boxes.append(node_text.get_bbox_patch())
    for edge in _iterate_edges(controller):
        _draw_edge(axes, edge, positions, boxes)
    return figure


def _draw_edge(axes: Axes, edge: _LabeledEdge, positions: np.ndarray, boxes: list[Any]) -> None:
    tail = positions[edge.source]
    head = positions[edge.target]
    style = {
        "arrowstyle": "-|>",
        "color": _CALL_COLOR if edge.is_call else _LINE_COLOR,
        "mutation_scale": 14,
    }
    style |= {"linestyle": "--" if edge.is_call else "-"}
    if edge.source == edge.target:
        label_position = tail + np.array([0, 0.3])
        tail, head, curvature = tail + np.array([0.06, 0.08]), tail + np.array([-0.06, 0.08]), 2.5
    else:
        curvature = _EDGE_CURVATURE * (1 + edge.is_call)
        dx, dy = head - tail
        # The label lies on the arc.
        label_position = tail + 0.38 * (head - tail) + 0.47 * curvature * np.array([dy, -dx])
        style |= {"patchA": boxes[edge.source], "patchB": boxes[edge.target]}
    style |= {"connectionstyle": f"arc3,rad={curvature}"}
    # The zorder draws the arrow after its boxes.
    axes.annotate("", tuple(head), tuple(tail), arrowprops=style, zorder=4)
    label_box = {"fc": "white", "ec": "none", "pad": 1}
    _draw_text(axes, label_position, edge.label, 8, label_box).set_zorder(5)


def _draw_text(
    axes: Axes, position: np.ndarray, text: str, font_size: int, box: dict[str, Any]
) -> Text:
    x, y = position
    return axes.text(
        x, y, text, ha="center", va="center", size=font_size, bbox=box, parse_math=False
    )
