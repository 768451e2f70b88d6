"""Scale as logic: each output is a neuron with one input and a clip."""

from collections.abc import Sequence

from hwnn.arithmetic import ceil_div
from hwnn.layers.neurons.activations import Clip
from hwnn.layers.neurons.lowering import node
from hwnn.layers.scale.layer import NUMERIC, Scale
from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.comparators import at_least, equal_to
from hwnn.netlist.heads import Levels
from hwnn.netlist.sums import weighted


def lower(builder: Builder, layer: Scale, words: Sequence[Word], ways: int) -> Levels:
    builder.part, outputs = "input stage", []
    for feature, category, gain, offset, shift in layer.each():
        code = words[feature]
        code = code if category == NUMERIC else [equal_to(builder, code, category)]
        if layer.bits == 1 and gain:  # a threshold
            outputs.append([at_least(builder, code, ceil_div((1 << shift) - offset, gain))])
        else:
            outputs.append(node(builder, weighted(code, gain), offset, shift, Clip(layer.bits)))
    return Levels(outputs)
