"""A lane: one memory that holds several tables, and reads one of them each clock.

A look-up's key is the tuple's address with the step above it. Few keys index the memory directly.
Many go through a perfect hash: an invertible XOR mix splits the key into a home and a tag, the
tag's low bits choose a displacement, and the word at (home + displacement) mod depth holds the tag.
The slot and the tag give the key back, so a matching tag proves it and the table stays exact.
"""

from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Const, Value

from hwnn.gateware.emit import FileMemory
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.trees import select


@dataclass(frozen=True)
class Store:
    """The shape of one memory."""

    depth: int
    width: int
    block: bool  # block RAM, or else LUTs

    @property
    def address_bits(self) -> int:
        return (self.depth - 1).bit_length()


@dataclass(frozen=True)
class LaneShape:
    tables: tuple[int, ...]  # by step
    words: Store
    displacements: Store | None  # None when the key is the address
    home_bits: int = 0


@dataclass(frozen=True, eq=False)
class Lane:
    shape: LaneShape
    words: np.ndarray  # bits [depth, width]: the counters, then the tag
    displacements: np.ndarray | None = None  # bits [buckets, slot bits]
    mix: np.ndarray | None = (
        None  # [key bits, key bits]: output i is the XOR of the bits row i marks
    )


def look_up(pipe: Pipeline, lane: Lane, key: Value, cycles: int, name: str) -> tuple[Value, Value]:
    """The word for `key` after `cycles` (two for a hashed lane), and whether it is that key's."""
    store, buckets = lane.shape.words, lane.shape.displacements
    if buckets is None:
        key = pipe.delay(key, cycles - 1, f"{name}_wait")
        return _read(pipe, name, lane.words, store, key), Const(1, 1)

    assert lane.mix is not None and lane.displacements is not None
    terms = [Cat(key[bit] for bit in np.flatnonzero(row).tolist()) for row in lane.mix]
    mixed = pipe.wire(Cat(term.xor() if len(term) > 1 else term for term in terms), f"{name}_mixed")
    home_bits = lane.shape.home_bits
    displacement = _read(pipe, f"{name}_hash", lane.displacements, buckets, mixed[home_bits:])
    mixed = pipe.delay(mixed, 1, f"{name}_mixed_held")
    slot = pipe.wire(mixed[:home_bits] + displacement, f"{name}_slot")
    word = _read(pipe, name, lane.words, store, _wrapped(slot, store.depth))
    tag = pipe.delay(mixed[home_bits:], 1, f"{name}_tag")
    return word, pipe.wire(word[store.width - len(tag) :] == tag, f"{name}_hit")


def _wrapped(slot: Value, depth: int) -> Value:
    """slot mod depth, for a slot below twice the depth. The depth's low zeros take no logic."""
    zeros = (depth & -depth).bit_length() - 1
    high, multiple = slot[zeros:], depth >> zeros
    choices = [Const(value % multiple, range(multiple)) for value in range(2 * multiple)]
    return Cat(slot[:zeros], select(choices, high)) if multiple > 1 else slot[:zeros]


def _read(pipe: Pipeline, name: str, bits: np.ndarray, store: Store, address: Value) -> Value:
    pipe.m.submodules[name] = memory = FileMemory(name, bits, block=store.block)
    port = memory.read_port()
    pipe.m.d.comb += [port.addr.eq(address), port.en.eq(pipe.advance)]
    return port.data
