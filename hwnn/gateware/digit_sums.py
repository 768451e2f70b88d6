"""Weighted sums by one adder, which takes a signed digit of a weight in each cycle."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Mux, Signal, Value

from hwnn.arithmetic import signed_powers
from hwnn.gateware.pipeline import Pipeline

FEWEST_INSTRUCTIONS = 2  # of a sum, in which its bias is fetched


def program(weights: np.ndarray) -> np.ndarray:
    """Rows of (input, adds, subtracts, doubles first, ends a sum). The last one idles.

    By Horner's rule, a sum takes its weights' highest digits first, so it needs no shifter.
    """
    instructions = []
    for row in weights.tolist():
        by_place: dict[int, list[tuple[int, int]]] = {}
        for feature, weight in enumerate(row):
            for sign, place in signed_powers(weight):
                by_place.setdefault(place, []).append((feature, sign))
        for place in range(max([FEWEST_INSTRUCTIONS - 1, *by_place]), -1, -1):
            for turn, (feature, sign) in enumerate(by_place.get(place, [(0, 0)])):
                instructions.append([feature, sign != 0, sign < 0, turn == 0, 0])
        instructions[-1][-1] = 1
    return np.array([*instructions, [0] * 5], np.int64)


class Sums(NamedTuple):
    """The sum at `row` is `finished` for one cycle, and its `level` is there in the next."""

    row: Value
    finished: Value
    level: Value  # in two's complement, with its bias added and then shifted down


def digit_sums(
    pipe: Pipeline,
    working: Value,
    flags: list[Value],
    value: Value,
    rows: int,
    bias_of: Callable[[Value], Value],
    shift: int,
) -> Sums:
    """The `value` of an instruction's input comes a cycle after its `flags`.

    `bias_of` gives a row's bias a cycle later, as wide as any sum. All clears while not `working`.
    """
    row = Signal(range(rows + 1))
    width = len(bias := bias_of(row))
    adds, subtracts, doubles, ends = pipe.delay(Cat(flags) & working.replicate(4), 1, "flags")
    summed, finished = Signal(width, reset_less=True), pipe.delay(ends, 1, "finished")
    before = Mux(finished | ~working, 0, Mux(doubles, summed << 1, summed))[:width]
    term = Mux(adds, value, 0) ^ subtracts.replicate(width)
    pipe.update(summed, (Cat(1, before) + Cat(subtracts, term))[1:])
    pipe.update(row, Mux(working, row + finished, 0))
    return Sums(row, finished, pipe.register((summed + bias)[shift:width], "level"))
