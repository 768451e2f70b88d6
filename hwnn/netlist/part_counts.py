"""The LUT sites of a core's parts, each built alone and counted, for a trainer to plan with."""

from functools import lru_cache

from hwnn.netlist.adders import plan_tree
from hwnn.netlist.argmax import argmax
from hwnn.netlist.builder import Builder, split
from hwnn.netlist.compressors import EFFICIENCIES, choices_on
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.one_clock import whole_luts
from hwnn.netlist.packing import packed
from hwnn.netlist.shell import SCORES
from hwnn.network.heads import Fields
from hwnn.protocol.beats import Interface, whole_bytes


@lru_cache(1 << 14)
def popcount_luts(votes: int, fabric: Fabric) -> int:
    """Before packing, which may save a few."""
    return plan_tree((votes,), choices_on(fabric), EFFICIENCIES).luts


@lru_cache(1 << 10)
def head_luts(classes: int, width: int, fabric: Fabric) -> int:
    """The argmax, with the shell of a core that has no scores on its port."""
    builder = Builder(fabric)
    bits = builder.input("words", classes * width)
    scores = split(bits, width)
    builder.output("outputs", position := argmax(builder, scores, 2).position)
    builder.output(SCORES, [])
    answers = Fields(1, len(position)), Fields(0, 1), False
    interface = Interface((len(bits),), (False,), whole_bytes(len(bits)), *answers)
    return whole_luts(packed(builder.netlist, fabric), interface, fabric)
