"""The LUT sites of a core's parts, each built alone and counted, for a trainer to plan with."""

from functools import lru_cache

from hwnn.netlist.adders import plan_tree
from hwnn.netlist.argmax import argmax
from hwnn.netlist.builder import Builder
from hwnn.netlist.compressors import CHOOSINESS, choices_on
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.one_clock import whole_luts
from hwnn.netlist.packing import packed
from hwnn.netlist.ram_lowering import input_bit
from hwnn.netlist.shell import SCORES
from hwnn.network.heads import Fields
from hwnn.network.ram.code_sets import CodeSet
from hwnn.protocol.beats import Interface, whole_bytes


@lru_cache(1 << 16)
def input_bit_halves(width: int, test: int | CodeSet, categorical: bool, fabric: Fabric) -> int:
    """In halves of a LUT, since two small tables can share one. An inverted bit is free."""
    builder = Builder(fabric)
    input_bit(builder, builder.input("code", width), test, categorical)
    return sum(
        1 if fabric.dual_output and len(cell.inputs) < fabric.lut_size else 2 * fabric.luts(cell)
        for cell in builder.netlist.cells
    )


@lru_cache(1 << 14)
def popcount_luts(votes: int, fabric: Fabric) -> int:
    """Before packing, which may save a few."""
    return plan_tree((votes,), choices_on(fabric), CHOOSINESS).luts


@lru_cache(1 << 10)
def head_luts(classes: int, width: int, fabric: Fabric) -> int:
    """The argmax, with the shell of a core that has no scores on its port."""
    builder = Builder(fabric)
    bits = builder.input("words", classes * width)
    scores = [bits[start : start + width] for start in range(0, len(bits), width)]
    builder.output("outputs", position := argmax(builder, scores, 2).position)
    builder.output(SCORES, [])
    answers = Fields(1, len(position)), Fields(0, 1), False
    interface = Interface((len(bits),), (False,), whole_bytes(len(bits)), *answers)
    return whole_luts(packed(builder.netlist, fabric), interface, fabric)
