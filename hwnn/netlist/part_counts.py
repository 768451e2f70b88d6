"""The LUT sites of a core's parts, each built alone and counted, for a trainer to plan with."""

from functools import lru_cache

from hwnn.netlist.argmax import argmax
from hwnn.netlist.builder import Builder
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.one_clock import whole_luts
from hwnn.netlist.packing import packed
from hwnn.netlist.ram_lowering import input_bit
from hwnn.netlist.shell import SCORES
from hwnn.netlist.sums import count
from hwnn.network.heads import Fields
from hwnn.protocol.beats import Interface, whole_bytes


def _luts(builder: Builder) -> int:
    return sum(map(builder.fabric.luts, packed(builder.netlist, builder.fabric).cells))


@lru_cache(1 << 16)
def input_bit_luts(width: int, value: int, categorical: bool, fabric: Fabric) -> int:
    """One threshold or category. An inverted bit is free, as its reader is a table."""
    builder = Builder(fabric)
    input_bit(builder, builder.input("code", width), value, categorical)
    return sum(map(fabric.luts, builder.netlist.cells))


@lru_cache(1 << 14)
def popcount_luts(votes: int, fabric: Fabric) -> int:
    builder = Builder(fabric)
    builder.output("count", count(builder, builder.input("votes", votes), votes.bit_length()))
    return _luts(builder)


@lru_cache(1 << 10)
def argmax_luts(classes: int, width: int, fabric: Fabric) -> int:
    """With the shell of a core that has no scores on its port."""
    builder = Builder(fabric)
    bits = builder.input("words", classes * width)
    scores = [bits[start : start + width] for start in range(0, len(bits), width)]
    builder.output("outputs", position := argmax(builder, scores, 2).position)
    builder.output(SCORES, [])
    answers = Fields(1, len(position)), Fields(0, 1), False
    interface = Interface((len(bits),), (False,), whole_bytes(len(bits)), *answers)
    return whole_luts(packed(builder.netlist, fabric), interface, fabric)
