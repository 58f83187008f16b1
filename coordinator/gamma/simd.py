"""SIMD edge relaxation: LLVM intrinsics on the distances from a landmark to LANE_COUNT targets.

numba would compile the equivalent loops to masked stores, which are five times slower on some
processors. Distances are never negative, so their float32 bit patterns compare as integers.
"""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

LANE_COUNT = 32
_FLOAT_VECTOR = ir.VectorType(ir.FloatType(), LANE_COUNT)
_INT_VECTOR = ir.VectorType(ir.IntType(32), LANE_COUNT)

# Takes the distances, (landmarks, LANE_COUNT) float32, and an edge's tail, tip and cost.
type EdgeIntrinsic = Callable[[np.ndarray, int, int, np.float32], int]

# Takes the address of the tail's row, the bits of that row, and the bits of cost + the tip's row.
type _Emitter = Callable[[ir.IRBuilder, ir.Value, ir.Value, ir.Value], ir.Value]


def _define_edge_intrinsic(emit_operation: _Emitter) -> EdgeIntrinsic:
    def generate_code(
        context: Any, builder: ir.IRBuilder, signature: Any, arguments: Any
    ) -> ir.Value:
        distances, tail, tip, cost = arguments
        data = context.make_array(signature.args[0])(context, builder, distances).data
        rows = builder.bitcast(data, _FLOAT_VECTOR.as_pointer())
        tail_address, tip_address = builder.gep(rows, [tail]), builder.gep(rows, [tip])
        cost_lane = builder.insert_element(_FLOAT_VECTOR(None), cost, ir.IntType(32)(0))
        cost_vector = builder.shuffle_vector(cost_lane, _FLOAT_VECTOR(None), _INT_VECTOR(None))
        candidate = builder.fadd(builder.load(tip_address, align=4), cost_vector)
        current_bits = builder.bitcast(builder.load(tail_address, align=4), _INT_VECTOR)
        candidate_bits = builder.bitcast(candidate, _INT_VECTOR)
        result = emit_operation(builder, tail_address, current_bits, candidate_bits)
        return builder.zext(result, ir.IntType(64))

    def resolve_types(_typing: Any, distances: Any, _tail: Any, _tip: Any, _cost: Any) -> Any:
        return numba.int64(distances, numba.intp, numba.intp, numba.float32), generate_code

    return cast(EdgeIntrinsic, intrinsic(resolve_types))


def _emit_relaxation(
    builder: ir.IRBuilder, tail_address: ir.Value, current: ir.Value, candidate: ir.Value
) -> ir.Value:
    minimum = builder.select(builder.icmp_signed("<", candidate, current), candidate, current)
    builder.store(builder.bitcast(minimum, _FLOAT_VECTOR), tail_address, align=4)
    row_type = ir.IntType(32 * LANE_COUNT)
    new_row, old_row = builder.bitcast(minimum, row_type), builder.bitcast(current, row_type)
    return builder.icmp_unsigned("!=", new_row, old_row)


def _emit_equality_mask(
    builder: ir.IRBuilder, _tail_address: ir.Value, current: ir.Value, candidate: ir.Value
) -> ir.Value:
    return builder.bitcast(builder.icmp_signed("==", candidate, current), ir.IntType(LANE_COUNT))


# distances[tail] = min(distances[tail], cost + distances[tip]). Returns whether any lane changed.
relax_edge = _define_edge_intrinsic(_emit_relaxation)

# Returns a bit mask of the lanes in which distances[tail] == cost + distances[tip].
find_tight_lanes = _define_edge_intrinsic(_emit_equality_mask)
