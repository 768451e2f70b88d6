"""The scanning trainers' compiled loops."""

from typing import Any

import numpy as np
from numba import njit, types
from numba.extending import intrinsic
from numpy import float32, uint64

from hwnn.layers.scan.kernels import LANES, vector_at, visit_entries

FIRST_MOMENT_RATE, SECOND_MOMENT_RATE = 0.1, 0.01  # Adam's 1 - β1 and 1 - β2
EPSILON = 0.1  # in reads of an entry: one that is hardly ever read hardly moves


@njit(cache=True, nogil=True)
def count_visits(address: np.ndarray, visits: np.ndarray, bits: int, regions: int) -> np.ndarray:
    """[rows, entries]: how often each row reads each of a RAM's entries."""
    counts = np.zeros((len(address), regions << bits), np.uint32)
    for row in range(len(address)):
        read, count = address[row], counts[row]
        for visit in range(uint64(len(visits))):
            count[uint64((visits[visit, 1] << bits) + read[visits[visit, 0]])] += 1
    return counts.astype(np.float32)


@intrinsic
def _spread_row(_: Any, table: Any, lane: Any, row: Any, visits: Any, bits: Any, grad: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        gradient = context.make_array(grad)(context, builder, values[5])
        vector = builder.load(vector_at(builder, gradient, values[1]), align=4)

        def add(entry: Any) -> None:
            builder.store(builder.fadd(builder.load(entry, align=4), vector), entry, align=4)

        visit_entries(context, builder, signature, values, add)

    return types.void(table, types.int64, row, visits, types.int64, grad), emit


@njit(cache=True, nogil=True)
def spread(
    table: np.ndarray, address: np.ndarray, visits: np.ndarray, bits: int, gradients: np.ndarray
) -> None:
    """Add each row's float32 `gradients` [rows, lanes] to every entry that the row reads."""
    for row in range(len(address)):
        for lane in range(0, table.shape[1], LANES):
            _spread_row(table, lane, address[row], visits, bits, gradients[row])  # type: ignore[call-arg]


@njit(cache=True, nogil=True, error_model="numpy")
def adam_step(state: tuple[np.ndarray, ...], rate: float, limit: float, steps: int) -> None:
    """One step of Kingma and Ba's Adam on a RAM's `free` weights, which refreshes its table.

    The gradient is that of the log likelihood, and is cleared.
    """
    gradient, first_moment, second_moment, weights, free, table = state
    step, top = float32(rate), float32(limit)
    fresh = float32(max(SECOND_MOMENT_RATE, 1 / steps))
    for k in range(uint64(len(weights))):
        slope = gradient[k]
        gradient[k] = 0
        # The small constants keep idle entries from decaying into slow subnormal numbers.
        first_moment[k] += float32(FIRST_MOMENT_RATE) * (slope - first_moment[k]) + float32(1e-20)
        second_moment[k] += fresh * (slope * slope - second_moment[k]) + float32(1e-12)
        move = step * first_moment[k] / (np.sqrt(second_moment[k]) + float32(EPSILON))
        weight = weights[k] + move if free[k] else weights[k]
        weight = weight if weight < top else top
        weight = weight if weight > -top else -top
        weights[k] = weight
        table[k] = np.int32(np.rint(weight))


@njit(cache=True, nogil=True, fastmath=True)
def round_along_path(
    wanted: np.ndarray, counts: np.ndarray, power: np.ndarray, order: np.ndarray, top: int
) -> np.ndarray:
    """Round entries [entries, sums] to 0 to `top`, by Lybrand and Saab's greedy path following.

    Taken in this `order`, each makes up for what the earlier ones' errors did to some rows' sums.
    `counts` [entries, rows] are centred, and `power` is the sum of their squares.
    """
    integers = np.empty_like(wanted)
    errors = np.zeros((wanted.shape[1], counts.shape[1]), np.float32)
    for entry in order:
        count = counts[entry]
        for column, error in enumerate(errors):
            overlap = float32(0)
            for row in range(uint64(len(count))):
                overlap += count[row] * error[row]
            aim = wanted[entry, column] + overlap / power[entry]
            integers[entry, column] = min(max(np.rint(aim), 0), top)
            miss = wanted[entry, column] - integers[entry, column]
            for row in range(uint64(len(count))):
                error[row] += miss * count[row]
    return integers
