"""A lane: one memory that holds several tables, and reads one of them each clock.

A look-up's key is the tuple's address with the step above it. Few keys index the memory directly.
Many go through a perfect hash: an invertible XOR mix splits the key into a home and a tag, the
tag's low bits choose a displacement, and the word at (home + displacement) mod depth holds the tag.
The slot and the tag give the key back, so a matching tag proves it and the table stays exact.

A reloadable lane must place other keys under the same mix, and two of them may share a home and a
bucket. So its salt chooses which bits of the home get a further XOR of the tag's high bits.
"""

from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Const, Value

from hwnn.gateware.memories import Reading, read
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.trees import select
from hwnn.gateware.word_port import WordPort
from hwnn.targets.store import Store


@dataclass(frozen=True)
class LaneShape:
    """Which tables a lane holds, and the sizes of its memories."""

    tables: tuple[int, ...]  # by step
    words: Store
    displacements: Store | None  # None when the key is the address
    home_bits: int = 0
    short: bool = False  # it has no words for the steps past its last table


@dataclass(frozen=True, eq=False)
class Lane:
    """A lane with its contents and its hash."""

    shape: LaneShape
    words: np.ndarray  # bits [depth, width]: the counters, then the tag
    displacements: np.ndarray | None = None  # bits [buckets, slot bits]
    mix: np.ndarray | None = None  # [key bits, key bits]: row i marks what output i XORs
    salt: np.ndarray | None = None  # bits [1, home bits]
    salting: np.ndarray | None = None  # [home bits, tag bits], marked like the mix

    def hashes_as_text(self) -> dict[str, list[str]]:
        matrices = {"mix": self.mix, "salting": self.salting}
        return {
            name: ["".join(map(str, row)) for row in matrix.tolist()]
            for name, matrix in matrices.items()
            if matrix is not None
        }


def parities(matrix: np.ndarray, bits: Value) -> Value:
    """For each row, the XOR of the bits that it marks."""
    terms = [Cat(bits[bit] for bit in np.flatnonzero(row).tolist()) for row in matrix]
    return Cat(term if len(term) == 1 else term.xor() for term in terms)


def look_up(
    pipe: Pipeline, lane: Lane, key: Value, cycles: int, name: str, words: WordPort | None
) -> tuple[Reading, Value]:
    """The word for `key` after `cycles` (two for a hashed lane), and whether it is that key's."""
    store, buckets = lane.shape.words, lane.shape.displacements
    if buckets is None:
        key = pipe.delay(key, cycles - 1, f"{name}_wait")
        return read(pipe, name, lane.words, store, key, words), Const(1, 1)

    assert lane.mix is not None and lane.displacements is not None
    mixed, home_bits = pipe.wire(parities(lane.mix, key), f"{name}_mixed"), lane.shape.home_bits
    shift = read(pipe, f"{name}_hash", lane.displacements, buckets, mixed[home_bits:], words).word
    mixed = pipe.delay(mixed, 1, f"{name}_mixed_held")
    home = mixed[:home_bits]
    if words and lane.salt is not None and lane.salting is not None:
        salt = words.register(pipe.m, f"{name}_salt", lane.salt)
        home ^= salt & parities(lane.salting, mixed[home_bits:])
    slot = pipe.wire(home + shift, f"{name}_slot")
    found = read(pipe, name, lane.words, store, _wrapped(slot, store.depth), words)
    tag = pipe.delay(mixed[home_bits:], 1, f"{name}_tag")
    return found, pipe.wire(found.word[store.width - len(tag) :] == tag, f"{name}_hit")


def _wrapped(slot: Value, depth: int) -> Value:
    """slot mod depth, for a slot below twice the depth. The depth's low zeros take no logic."""
    zeros = (depth & -depth).bit_length() - 1
    high, multiple = slot[zeros:], depth >> zeros
    choices = [Const(value % multiple, range(multiple)) for value in range(2 * multiple)]
    return Cat(slot[:zeros], select(choices, high)) if multiple > 1 else slot[:zeros]
