"""Tests as logic: comparators with constants, and a LUT for each set of codes."""

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

from hwnn.layers.tests.code_sets import CELL_BITS, CodeSet
from hwnn.layers.tests.layer import Test, Tests
from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.comparators import at_least, at_least_each, equal_to
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.functions import Bit, all_ones
from hwnn.netlist.heads import Levels


def lower(builder: Builder, layer: Tests, words: Sequence[Word], ways: int) -> Levels:
    builder.part = "encoder"
    tests, thresholds = list(layer.each()), defaultdict[int, list[Any]](list)
    for test in tests:
        if not (test.categorical or isinstance(test.passing, CodeSet)):
            thresholds[test.feature].append(test)
    bits: dict[Test, Bit] = {}
    for feature, own in thresholds.items():
        passed = at_least_each(builder, words[feature], [test.passing for test in own])
        bits |= zip(own, passed, strict=True)
    return Levels(
        [
            [bits[test] if test in bits else _passed(builder, words[test.feature], *test[1:])]
            for test in tests
        ]
    )


@lru_cache(1 << 16)
def half_luts(width: int, passing: int | CodeSet, categorical: bool, fabric: Fabric) -> int:
    """What one test costs, in halves of a LUT, since two small tables can share one."""
    builder = Builder(fabric)
    _passed(builder, builder.input("code", width), passing, categorical)
    return sum(
        1 if fabric.dual_output and len(cell.inputs) < fabric.lut_size else 2 * fabric.luts(cell)
        for cell in builder.netlist.cells
    )


def _passed(builder: Builder, code: Word, passing: int | CodeSet, categorical: bool) -> Bit:
    if isinstance(passing, CodeSet):
        cell = code[passing.shift :][:CELL_BITS]
        return builder.table(passing.cells & all_ones(len(cell)), cell)
    return (equal_to if categorical else at_least)(builder, code, passing)
