"""A model as one file, which the C driver checks and then loads through the bus.

All numbers are little-endian. The file starts with six 32-bit words: MAGIC, its size in bytes, the
digest of the circuit and input codes that it suits, what ID and MODEL will read, and where its runs
start. Next come the place of each label and then the labels, or each output's scale and offset as
doubles. A run is an address, a count, and that many words. The last four bytes are the CRC-32.
"""

import struct
import zlib
from collections.abc import Iterator, Sequence
from itertools import accumulate, groupby

import numpy as np

from hwnn.protocol.registers import RegisterMap

MAGIC = b"hwn1"
HEAD = struct.Struct("<4s5I")


def runs(writes: Sequence[tuple[int, int]]) -> Iterator[tuple[int, list[int]]]:
    """The first address and the words of each run of writes whose addresses follow on."""
    for _, run in groupby(enumerate(writes), lambda write: write[1][0] - write[0]):
        addresses, words = zip(*(write for _, write in run), strict=True)
        yield addresses[0], list(words)


def image(registers: RegisterMap, writes: Sequence[tuple[int, int]]) -> bytes:
    """`registers` are those of the circuit with the model that `writes` load."""
    network, port = registers.network, registers.interface.words
    assert port is not None
    if network.classes:
        texts = [label.encode(errors="backslashreplace") + b"\0" for label in network.classes]
        places = accumulate(map(len, texts[:-1]), initial=HEAD.size + 4 * len(texts))
        meaning = struct.pack(f"<{len(texts)}I", *places) + b"".join(texts)
    else:
        units = np.array([network.output_scale, network.output_offset], "<f8")
        meaning = units.T.tobytes()
    body = b"".join(
        struct.pack("<2I", address, len(words))
        + b"".join(word.to_bytes(port.word_bytes, "little") for word in words)
        for address, words in runs(writes)
    )
    start = HEAD.size + len(meaning)
    digests = registers.suits, registers.identity, registers.model_id
    content = HEAD.pack(MAGIC, start + len(body) + 4, *digests, start) + meaning + body
    return content + struct.pack("<I", zlib.crc32(content))
