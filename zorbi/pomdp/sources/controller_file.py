"""Controllers as JSON. An action, child or successor is a name, or a table of probabilities."""

import json
from collections import Counter
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from pydantic import Field
from scipy.sparse import csr_array

from worlds.errors import UserError
from zorbi.pomdp.controller import ACT, CALL, EXIT, MAX_EDGE_ROWS, Controller, ControllerBuilder
from zorbi.pomdp.limits import validate_size
from zorbi.pomdp.model import ROW_TOLERANCE, Model
from zorbi.pomdp.sources.documents import StrictSchema, read_document
from zorbi.pomdp.sources.tokens import NameIndex

MAX_BYTES = 2**25
VERSION = 1
DEFAULT_EDGE_KEY = "*"


class _NodeSchema(StrictSchema):
    action: Any = None
    call: Any = None
    exit: bool = False
    next: dict[str, Any] = Field(default_factory=dict)


class _ControllerSchema(StrictSchema):
    version: Literal[1]
    start: str
    nodes: Annotated[dict[str, _NodeSchema], Field(fail_fast=True)]


def write_controller(controller: Controller, path: str | Path) -> None:
    """Write `controller` to `path` as JSON, with one line per node."""
    nodes = ",\n".join(
        f"    {json.dumps(name)}: {json.dumps(serialize_node(controller, node))}"
        for node, name in enumerate(controller.nodes)
    )
    header = f'"version": {VERSION},\n  "start": {json.dumps(controller.nodes[0])}'
    Path(path).write_text(f'{{\n  {header},\n  "nodes": {{\n{nodes}\n  }}\n}}\n', "utf-8")


def serialize_node(controller: Controller, node: int) -> dict[str, Any]:
    """Return the JSON object of the node at index `node`."""
    if (node_type := controller.node_types[node]) == EXIT:
        return {"exit": True}
    keys = (*controller.observations, DEFAULT_EDGE_KEY)
    first_row = node * len(keys)
    nonempty_rows = np.flatnonzero(
        np.diff(controller.edge_probabilities.indptr[first_row : first_row + len(keys) + 1])
    )
    edges = {
        keys[observation]: _serialize_distribution(
            controller.edge_probabilities, first_row + observation, controller.nodes
        )
        for observation in nonempty_rows.tolist()
    }
    edges = {
        key: distribution
        for key, distribution in edges.items()
        if key == DEFAULT_EDGE_KEY or distribution != edges.get(DEFAULT_EDGE_KEY)
    }
    if node_type == ACT:
        if DEFAULT_EDGE_KEY in edges and len(edges) == len(controller.observations) > 1:
            edges = {
                key: edges.get(key, edges[DEFAULT_EDGE_KEY]) for key in controller.observations
            }
        return {
            "action": _serialize_distribution(
                controller.action_probabilities, node, controller.actions
            ),
            "next": edges,
        }
    if node_type == CALL:
        return {
            "call": _serialize_distribution(controller.call_probabilities, node, controller.nodes),
            "next": edges,
        }
    return {"next": edges}


def _serialize_distribution(
    table: csr_array, row: int, names: tuple[str, ...]
) -> str | dict[str, float]:
    """Return a row of `table` as a name if it is deterministic, else as probabilities by name."""
    begin, end = table.indptr[row : row + 2]
    if end - begin == 1:
        return names[table.indices[begin]]
    return {names[table.indices[index]]: float(table.data[index]) for index in range(begin, end)}


def read_controller(path: str | Path, model: Model) -> Controller:
    """Read the controller at `path`, and validate it against `model`."""
    document = read_document(Path(path), MAX_BYTES, _parse_json, _ControllerSchema)
    row_count = len(document.nodes) * (len(model.observations) + 1)
    validate_size(row_count, MAX_EDGE_ROWS, "nodes × observations", str(path))
    if document.start not in document.nodes:
        raise UserError(f"{path}: `start` is {document.start[:40]!r}, which is not a node.")
    builder = ControllerBuilder(model.actions, model.observations, str(path))
    for name in (document.start, *document.nodes):
        builder.add_node(name)
    name_lists = (
        ("node", tuple(document.nodes)),
        ("action", model.actions),
        ("observation", model.observations),
    )
    name_indices = [NameIndex(*name_list) for name_list in name_lists]
    for name, node in document.nodes.items():
        try:
            _add_node(builder, name, node, *name_indices)
        except UserError as error:
            raise UserError(f"{path}: node {name[:40]!r}: {error}") from None
    controller = builder.build_controller()
    controller.validate_control_flow(str(path))
    return controller


def _add_node(
    builder: ControllerBuilder,
    name: str,
    node: _NodeSchema,
    nodes: NameIndex,
    actions: NameIndex,
    observations: NameIndex,
) -> None:
    if (node.action is not None) + (node.call is not None) + node.exit > 1 or (
        node.exit and node.next
    ):
        raise UserError(
            "give at most one of `action`, `call` and `exit`, and no `next` with `exit`."
        )
    if node.action is not None:
        for action, probability in _parse_distribution(node.action, actions):
            builder.add_action(name, action, probability)
    if node.call is not None:
        for child, probability in _parse_distribution(node.call, nodes):
            builder.add_call(name, nodes.names[child], probability)
    edge_observations = [
        None if key == DEFAULT_EDGE_KEY else _resolve_name(key, observations) for key in node.next
    ]
    if len(set(edge_observations)) < len(edge_observations):
        raise UserError("`next` gives an observation both by name and by index.")
    has_all_observations = node.action is not None and len(edge_observations) == len(observations)
    if not (node.exit or None in edge_observations or has_all_observations):
        raise UserError(
            f'`next` needs a "{DEFAULT_EDGE_KEY}" entry, for the observations that it omits.'
        )
    for observation, distribution in zip(edge_observations, node.next.values(), strict=True):
        for successor, probability in _parse_distribution(distribution, nodes):
            builder.add_edge(name, observation, nodes.names[successor], probability)


def _parse_distribution(distribution: Any, names: NameIndex) -> list[tuple[int, float]]:
    """Return (index, probability) pairs for a name or a table of probabilities."""
    if isinstance(distribution, str | int):
        return [(_resolve_name(str(distribution), names), 1.0)]
    if not isinstance(distribution, dict):
        raise UserError(f"each {names.item_type} must be a name, or a table of probabilities.")
    if not all(
        type(probability) in (int, float) and 0 <= probability <= 1
        for probability in distribution.values()
    ):
        raise UserError("a probability must be a number from 0 to 1.")
    if abs((total := sum(distribution.values())) - 1) > ROW_TOLERANCE:
        raise UserError(f"probabilities sum to {total:.6g}, not 1.")
    return [
        (_resolve_name(name, names), probability / total)
        for name, probability in distribution.items()
    ]


def _resolve_name(name: str, names: NameIndex) -> int:
    """Return the index of `name`. Actions and observations may be given by index; nodes may not."""
    index = names.find_index(name)
    if index is None:
        raise UserError(names.describe_unknown_name(name or " "))
    if names.item_type == "node" and names.names[index] != name:
        raise UserError(f"{name!r} is not one of the nodes.")
    return index


def _parse_json(text: str) -> Any:
    return json.loads(text, object_pairs_hook=_reject_duplicate_keys)


def _reject_duplicate_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    if len(table := dict(pairs)) < len(pairs):
        duplicate_key = Counter(key for key, _ in pairs).most_common(1)[0][0]
        raise ValueError(f"the key {duplicate_key[:40]!r} is given twice")
    return table
