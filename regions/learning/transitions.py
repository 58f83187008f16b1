"""Online learning: the updates that follow each observed transition."""

import numpy as np

from regions.learning.counts import record_crossing, record_move_duration, record_transition
from regions.learning.td_update import apply_td_update
from regions.tables.arrays import NO_INDEX, RegionState
from regions.tables.index import get_displacement
from worlds.grid import WAIT
from worlds.jit import inlined


@inlined
def learn_from_transition(
    state: RegionState,
    cell: int,
    next_cell: int,
    result: np.record,
    tick: int,
    target_index: int = NO_INDEX,
) -> None:
    """Count a move from the owned `cell` to `next_cell`, and apply the TD update if it is enabled.

    `result` is the STEP_RESULT with the move's action and duration.
    """
    table_index, local_index = state.table_index, state.table_index.local_index_of[cell]
    if result.action == WAIT or tick >= state.parameters.freeze_tick:
        return
    displacement = get_displacement(table_index, next_cell - cell)
    record_transition(state, local_index, result.action, displacement)
    record_move_duration(state, local_index, result.ticks_per_move)
    if table_index.region_of[next_cell] != table_index.region_of[cell]:
        record_crossing(state, local_index, table_index.region_of[next_cell])
    if state.parameters.uses_td_rule:
        apply_td_update(state, local_index, result.action, displacement, target_index, tick)
