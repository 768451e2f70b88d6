"""A lane: one memory that holds several tables, and reads one of them each clock.

A look-up's key is the tuple's address with the step above it. Few keys index the memory directly.
Many go through a perfect hash: an invertible XOR mix splits the key into a slot part and a tag,
the tag's low bits choose a displacement, and the word at slot XOR displacement holds the tag. The
mix is invertible, so a matching tag proves the whole key and the table stays exact.
"""

from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Const, Value

from hwnn.gateware.emit import FileMemory
from hwnn.gateware.pipeline import Pipeline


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
    slot_bits = store.address_bits
    displacement = _read(pipe, f"{name}_hash", lane.displacements, buckets, mixed[slot_bits:])
    mixed = pipe.delay(mixed, 1, f"{name}_mixed_held")
    slot = pipe.wire(mixed[:slot_bits] ^ displacement, f"{name}_slot")
    word = _read(pipe, name, lane.words, store, slot)
    tag = pipe.delay(mixed[slot_bits:], 1, f"{name}_tag")
    hit = word[store.width - len(tag) :] == tag
    if store.depth < 1 << slot_bits:
        hit &= pipe.register(slot < store.depth, f"{name}_in_range")
    return word, pipe.wire(hit, f"{name}_hit")


def _read(pipe: Pipeline, name: str, bits: np.ndarray, store: Store, address: Value) -> Value:
    pipe.m.submodules[name] = memory = FileMemory(name, bits, block=store.block)
    port = memory.read_port()
    pipe.m.d.comb += [port.addr.eq(address), port.en.eq(pipe.advance)]
    return port.data
