"""Colours and cell flags, shared by the page and the GIF renderer."""

import numpy as np

from zorbi.simulation.view import SimulationView

REGION_COLOURS = (
    *("#3a6aa0", "#2f8079", "#7461ab", "#55814c", "#94577f"),
    *("#4a8bab", "#94704a", "#4a4f93", "#9c5559", "#777b43"),
)
FEATURE_COLOURS = {
    "blocked": "#0e1116",
    "free": "#28303b",
    "landmark": "#0e1116",
    "robot": "#f4f7fb",
    "parcel": "#ffb938",
    "wall": "#ff7a6b",
    "closed": "#ff7a6b",
    "slippery": "#7fe3ff",
    "slow": "#ffe08a",
}
# Must match CELL_FLAGS in page/rasters.js.
SLIPPERY_FLAG, SLOW_FLAG, CLOSED_FLAG, BLOCKED_FLAG = 1, 2, 4, 8

_SPATIAL_HASH_MULTIPLIERS = np.array([73_856_093, 19_349_663])  # for x and y


def assign_region_colours(view: SimulationView) -> np.ndarray:
    """Return an index into REGION_COLOURS for each region, by greedy graph colouring.

    Adjacent regions get different colours where possible. The search for a region's colour starts
    from a hash of its landmark's position, so the colour is stable when other regions change.
    """
    landmarks = view.landmarks
    neighbours: list[list[int]] = [[] for _ in landmarks]
    for source, target in view.landmark_graph.tolist():
        neighbours[source].append(target)
        neighbours[target].append(source)

    colour_count = len(REGION_COLOURS)
    hashes = ((landmarks @ _SPATIAL_HASH_MULTIPLIERS) >> 7).tolist()
    colours = [-1] * len(landmarks)
    for region in np.lexsort(landmarks.T).tolist():
        used_colours = {colours[neighbour] for neighbour in neighbours[region]}
        candidates = [(hashes[region] + offset) % colour_count for offset in range(colour_count)]
        unused_candidates = (colour for colour in candidates if colour not in used_colours)
        colours[region] = next(unused_candidates, candidates[0])
    return np.array(colours, np.uint8)


def compute_cell_flags_and_edges(view: SimulationView) -> tuple[np.ndarray, np.ndarray]:
    """Return the *_FLAG bits of each cell, (height, width) uint8, and `MapState.edges`."""
    map_state = view.floor
    is_slippery = map_state.grid.trans_prob < view.world.grid.trans_prob
    masks = [is_slippery, map_state.pace > 1, map_state.closed, ~map_state.grid.free]  # by bit
    return np.packbits(masks, axis=0, bitorder="little")[0], map_state.edges
