"""Tables as logic: a LUT each, or a few where they have more inputs than one."""

from collections.abc import Sequence

from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.bits import UNUSED
from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.heads import Levels


def can_lower(layer: Tables) -> bool:
    return True


def lower(builder: Builder, layer: Tables, words: Sequence[Word], ways: int) -> Levels:
    builder.part = "hidden tables"
    return Levels(
        [
            [builder.table(truth, [0 if bit == UNUSED else words[bit][0] for bit in inputs])]
            for truth, inputs in zip(layer.truths(), layer.wiring.tolist(), strict=True)
        ]
    )
