"""Integer fields to and from rows of bits, lowest bit first."""

import numpy as np

from hwnn.arithmetic import ceil_div


def to_bits(values: np.ndarray, widths: np.ndarray | int) -> np.ndarray:
    """Lay each row's fields [rows, fields] side by side, in two's complement."""
    widths = np.broadcast_to(widths, values.shape[1:])
    size = values.dtype.itemsize
    raw = np.ascontiguousarray(values, values.dtype.newbyteorder("<")).view(np.uint8)
    bits = np.unpackbits(raw.reshape(len(values), len(widths) * size), axis=1, bitorder="little")
    kept = (np.arange(8 * size) < widths[:, None]).ravel()
    return bits if kept.all() else np.compress(kept, bits, axis=1)


def from_bits(bits: np.ndarray, width: int, *, signed: bool = False) -> np.ndarray:
    """Read equal fields of up to 63 bits back from rows of bits."""
    weights = 1 << np.arange(width, dtype=np.int64)
    if signed:
        weights[-1] *= -1
    return bits.reshape(len(bits), bits.shape[1] // width, width) @ weights


def to_bytes(bits: np.ndarray) -> np.ndarray:
    return np.packbits(bits, axis=1, bitorder="little")


def to_integers(bits: np.ndarray) -> list[int]:
    """Each row of bits as one integer, of any width."""
    return [int.from_bytes(row.tobytes(), "little") for row in to_bytes(bits)]


def hex_lines(words: np.ndarray, width: int) -> list[str]:
    """Each row of little-endian bytes as one hex number of `width` bits."""
    text = words[:, ::-1].tobytes().hex()
    step, digits = 2 * words.shape[1], ceil_div(width, 4)
    return [text[end - digits : end] for end in range(step, len(text) + 1, step)]


def field_widths(values: np.ndarray) -> np.ndarray:
    """The bits that each column of unsigned values [rows, fields] needs; 1 at least."""
    return np.maximum(1, np.frexp(values.max(axis=0))[1])
