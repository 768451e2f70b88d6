"""Tables as logic: a LUT each, or a few where they have more inputs than one."""

from collections.abc import Sequence

import numpy as np

from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.bits import UNUSED
from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.heads import Levels
from hwnn.protocol.bits import to_integers


def address_nets(wiring: np.ndarray, words: Sequence[Word]) -> list[Word]:
    """The bits that each table reads, from its `wiring` to words of one bit."""
    return [[0 if bit == UNUSED else words[bit][0] for bit in own] for own in wiring.tolist()]


def lower(builder: Builder, layer: Tables, words: Sequence[Word], ways: int) -> Levels:
    builder.part = "hidden tables"
    tables = zip(to_integers(layer.entries), address_nets(layer.wiring, words), strict=True)
    return Levels([[builder.table(truth, address)] for truth, address in tables])
