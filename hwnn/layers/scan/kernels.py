"""The scanning network's compiled loops. They check no bounds: the network has validated itself.

An entry's classes lie side by side in vectors of LANES, so that one instruction adds many.
"""

from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic
from numpy import uint8, uint64

from hwnn.arithmetic import ceil_div

LANES = 16
BLOCK = 4096  # steps whose addresses stay in the cache while every test passes


def in_lanes(values: np.ndarray, dtype: Any) -> np.ndarray:
    """[..., classes] as [..., whole vectors of classes], padded with 0."""
    shape = (*values.shape[:-1], ceil_div(values.shape[-1], LANES) * LANES)
    size = int(np.prod(shape)) * np.dtype(dtype).itemsize
    memory = np.zeros(size + 64, np.uint8)
    start = -memory.ctypes.data % 64  # a load across two cache lines costs double
    padded = memory[start : start + size].view(dtype).reshape(shape)
    padded[..., : values.shape[-1]] = values
    return padded


def as_streams(codes: np.ndarray, channels: int) -> np.ndarray:
    """[channels + 1, rows, steps]: each channel's codes, then zeros for tests of one reading."""
    streams = np.zeros((channels + 1, len(codes), codes.shape[1] // channels), codes.dtype)
    streams[:-1] = codes.reshape(*streams.shape[1:], channels).transpose(2, 0, 1)
    return streams


@njit(cache=True, nogil=True)
def addresses(streams: np.ndarray, tests: np.ndarray) -> np.ndarray:
    """[rows, steps]: one RAM's addresses. Those of steps within its reach mean nothing."""
    code = streams.dtype.type
    flat = streams.reshape(len(streams), -1)
    out = np.zeros(flat.shape[1], np.uint8)
    for start in range(max(tests[:, 1].max(), tests[:, 3].max()), len(out), BLOCK):
        address = out[start : start + BLOCK]
        for bit in range(len(tests)):
            first = flat[tests[bit, 0], start - tests[bit, 1] :]
            second = flat[tests[bit, 2], start - tests[bit, 3] :]
            threshold, weight = code(tests[bit, 4]), uint8(1 << bit)
            room = code(~threshold)  # a sum that stops at the top code stays as narrow as a code
            for step in range(uint64(len(address))):
                passed = first[step] > code(min(second[step], room) + threshold)
                address[step] |= weight if passed else uint8(0)
    return out.reshape(streams.shape[1:])


def vector_at(builder: Any, array: Any, index: Any) -> Any:
    """The pointer to the LANES items from `index` on, in an array that numba has unpacked."""
    vector = ir.VectorType(array.data.type.pointee, LANES)
    return builder.bitcast(builder.gep(array.data, [index]), vector.as_pointer())


def visit_entries(context: Any, builder: Any, signature: Any, values: Any, use: Any) -> None:
    """Emit a loop that calls `use` with a pointer to each entry that one row visits.

    The intrinsic's arguments start with: table, first lane, the row's addresses, visits, bits.
    """
    table, row, visits = (
        context.make_array(signature.args[k])(context, builder, values[k]) for k in (0, 2, 3)
    )
    word = values[1].type
    lanes, count = builder.extract_value(table.shape, 1), builder.extract_value(visits.shape, 0)

    def item(array: Any, index: Any) -> Any:
        return builder.zext(builder.load(builder.gep(array.data, [index])), word)

    with cgutils.for_range(builder, count) as loop:
        at = builder.add(loop.index, loop.index)
        step, region = item(visits, at), item(visits, builder.add(at, word(1)))
        entry = builder.add(builder.shl(region, values[4]), item(row, step))
        use(vector_at(builder, table, builder.add(builder.mul(entry, lanes), values[1])))


@intrinsic
def _sum_row(_: Any, table: Any, lane: Any, row: Any, visits: Any, bits: Any, out: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> None:
        sums = vector_at(builder, context.make_array(out)(context, builder, values[5]), values[1])
        total = cgutils.alloca_once_value(builder, builder.load(sums, align=4))

        def add(entry: Any) -> None:
            widened = builder.sext(builder.load(entry, align=2), total.type.pointee)
            builder.store(builder.add(builder.load(total), widened), total)

        visit_entries(context, builder, signature, values, add)
        builder.store(builder.load(total), sums, align=4)

    return types.void(table, types.int64, row, visits, types.int64, out), emit


@njit(cache=True, nogil=True)
def add_entries(
    table: np.ndarray, address: np.ndarray, visits: np.ndarray, bits: int, sums: np.ndarray
) -> None:
    """Add to int32 `sums` [rows, lanes] all that each row reads in int16 [entries, lanes]."""
    for row in range(len(address)):
        for lane in range(0, table.shape[1], LANES):
            _sum_row(table, lane, address[row], visits, bits, sums[row])  # type: ignore[call-arg]
