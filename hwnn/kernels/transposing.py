"""Turn rows of codes into columns, a square at a time, in vector registers."""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

LANE_BYTES = 16  # processors shuffle within lanes of this size, so a square's side is one lane


@intrinsic
def _turn(_: Any, codes: Any, rows: Any, feature: Any, columns: Any, top: Any, later: Any) -> Any:
    """Two squares, one in each lane: from the `rows` at `top`, and the features at `feature`.

    Chosen rows lie far apart in memory, so those at `later` are fetched meanwhile.
    """
    side = 8 * LANE_BYTES // codes.dtype.bitwidth
    lane = ir.VectorType(ir.IntType(codes.dtype.bitwidth), side)

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        source, chosen, target = (
            context.make_array(signature.args[k])(context, builder, values[k]) for k in (0, 1, 3)
        )
        first, start, ahead = values[2], values[4], values[5]

        def place(array: Any, row: Any, column: Any, vector: Any) -> Any:
            index = builder.add(builder.mul(row, builder.extract_value(array.shape, 1)), column)
            return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())

        def row_at(base: Any, k: int) -> Any:
            row = builder.load(builder.gep(chosen.data, [builder.add(base, base.type(k))]))
            return place(source, row, first, lane)

        def load(k: int) -> Any:
            hints = [ir.IntType(32)(hint) for hint in (0, 2, 1)]  # to read, soon, as data
            arguments = [builder.bitcast(row_at(ahead, k), ir.IntType(8).as_pointer()), *hints]
            kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
            builder.call(get_or_insert_function(builder.module, kind, "llvm.prefetch"), arguments)
            return builder.load(row_at(start, k), align=1)

        def shuffle(left: Any, right: Any, order: Any) -> Any:
            mask = ir.Constant(ir.VectorType(ir.IntType(32), 2 * side), list(order))
            return builder.shuffle_vector(left, right, mask)

        vectors = [shuffle(load(k), load(k + side), range(2 * side)) for k in range(side)]
        halves = [
            [base + half + k // 2 + k % 2 * 2 * side for base in (0, side) for k in range(side)]
            for half in (0, side // 2)
        ]
        for _ in range(side.bit_length() - 1):  # so many perfect shuffles transpose a square
            pairs = zip(vectors, vectors[side // 2 :], strict=False)
            vectors = [shuffle(*pair, order) for pair in pairs for order in halves]
        for k, vector in enumerate(vectors):
            column = builder.add(first, first.type(k))
            builder.store(vector, place(target, column, start, vector.type), align=1)

    return types.void(codes, rows, types.int64, columns, types.int64, types.int64), emit


@njit(cache=True, nogil=True)
def transpose_squares(codes: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> None:
    """Set `columns[:, :len(rows)] = codes[rows].T`, for contiguous arrays.

    It needs LANE_BYTES features and twice as many rows, or more. The last squares overlap others.
    """
    side, width = LANE_BYTES // codes.itemsize, codes.shape[1]
    last = len(rows) - 2 * side
    for top in range(0, len(rows), 2 * side):
        now, later = min(top, last), min(top + 2 * side, last)
        for feature in range(0, width, side):
            _turn(codes, rows, min(feature, width - side), columns, now, later)  # type: ignore[call-arg]
