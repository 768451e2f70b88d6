"""Exact products of unsigned and signed bytes, by ONNX Runtime's `MatMulInteger`.

Without VNNI, x86's instruction for unsigned by signed bytes saturates at 16 bits. Where that could
happen the right side goes in unsigned, with a zero point, which takes a slower but exact path.
"""

import os
from functools import cache
from typing import Any

import numpy as np

ONNX_TYPES = {"uint8": 2, "int8": 3, "int32": 6}
LARGEST_PAIR = 32767  # that instruction adds two products before it widens them


def may_saturate(largest_product: int) -> bool:
    return 2 * largest_product > LARGEST_PAIR and _saturates()


def product(left: np.ndarray, right: np.ndarray, wide: bool) -> np.ndarray:
    """uint8 [rows, terms] @ int8 [terms, columns] as int32, `wide` if it `may_saturate`."""
    operands = _right_side(right, wide)
    return _general_product(operands["right"].dtype.name).run(None, operands | {"left": left})[0]


class Multiplier:
    """The same for one right side, which ONNX Runtime then lays out only once."""

    def __init__(self, right: np.ndarray, wide: bool) -> None:
        self._session = _product_session({}, _right_side(right, wide))

    def __call__(self, left: np.ndarray) -> np.ndarray:
        return self._session.run(None, {"left": left})[0]


def transposed(rows: np.ndarray) -> np.ndarray:
    """A contiguous copy of uint8 rowsᵀ, several times sooner than numpy's."""
    return _transposition().run(None, {"rows": rows})[0]


def _right_side(right: np.ndarray, wide: bool) -> dict[str, np.ndarray]:
    if wide:
        return {"right": right.view(np.uint8) ^ np.uint8(128), "zero": np.array(128, np.uint8)}
    return {"right": right, "zero": np.array(0, np.int8)}


@cache
def _saturates() -> bool:
    """Ask the processor, with one row and with many, which have kernels of their own."""
    right = np.full((64, 64), -128, np.int8)
    sums = [product(np.full((rows, 64), 255, np.uint8), right, False) for rows in (1, 64)]
    return bool((np.vstack(sums) != 64 * 255 * -128).any())


@cache
def _general_product(kind: str) -> Any:
    return _product_session({"right": kind, "zero": kind}, {})


def _product_session(inputs: dict[str, str], constants: dict[str, np.ndarray]) -> Any:
    operands = ["left", "right", "", "zero"]  # the left side has no zero point
    return _session("MatMulInteger", operands, inputs | {"left": "uint8"}, constants, "int32")


@cache
def _transposition() -> Any:
    return _session("Transpose", ["rows"], {"rows": "uint8"}, {}, "uint8")


def _session(
    operator: str,
    operands: list[str],
    inputs: dict[str, str],
    constants: dict[str, np.ndarray],
    result: str,
) -> Any:
    """A graph of one node. The numbers below are those of the fields in onnx.proto."""
    # Its official builds report to their makers, unless this is set before they start.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()

    def typed(name: str, kind: str) -> bytes:
        return _message((1, name), (2, _message((1, _message((1, ONNX_TYPES[kind]))))))

    def constant(name: str, array: np.ndarray) -> bytes:
        sides = [(1, side) for side in array.shape]
        return _message(*sides, (2, ONNX_TYPES[array.dtype.name]), (8, name), (9, array.tobytes()))

    graph = _message(
        (1, _message(*((1, name) for name in operands), (2, "result"), (4, operator))),
        (2, operator),
        *((5, constant(*each)) for each in constants.items()),
        *((11, typed(*each)) for each in inputs.items()),
        (12, typed("result", result)),
    )
    model = _message((1, 7), (7, graph), (8, _message((2, 13))))  # IR version 7, operator set 13
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1  # a pool of threads would not survive a study's fork
    options.enable_cpu_mem_arena = False  # which would keep the largest product's memory for good
    return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])


def _message(*fields: tuple[int, int | str | bytes]) -> bytes:
    """Numbered fields in protobuf's encoding."""

    def varint(number: int) -> bytes:
        return (
            bytes([number]) if number < 128 else bytes([number % 128 + 128]) + varint(number >> 7)
        )

    parts = []
    for number, content in fields:
        if isinstance(content, int):
            parts += [varint(number << 3), varint(content)]
        else:
            data = content.encode() if isinstance(content, str) else content
            parts += [varint(number << 3 | 2), varint(len(data)), data]
    return b"".join(parts)
