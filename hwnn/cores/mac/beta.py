"""A last layer whose β and bias are reloadable, and so has room for any values of their widths."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Value

from hwnn.gateware.memories import read
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.word_port import WordPort
from hwnn.layers.neurons.connections import Bounds, Dense
from hwnn.protocol.bits import to_bits
from hwnn.targets.store import Store

PART_BITS = 144  # of a wide word in each region: a whole number of block RAMs of any shape
SHIFT = "shift"  # the region of a regressor's last shift, which each fit chooses anew
SHIFT_BITS = 6

Ram = Callable[[int, int], Store]  # where a written memory of this depth and width goes


@dataclass(frozen=True, eq=False, kw_only=True)
class Beta(Dense):
    """Dense connections that are as wide as any β which the circuit may be given."""

    weight_bits: int
    sum_bits: int  # signed, with the bias
    bias: np.ndarray
    shift: int | None  # None where the layer's own is fixed

    @property
    def extremes(self) -> np.ndarray:
        half = 1 << self.weight_bits - 1
        return np.array([-half, half - 1])

    @property
    def shift_region(self) -> dict[str, np.ndarray]:
        return {} if self.shift is None else {SHIFT: to_bits(np.array([[self.shift]]), SHIFT_BITS)}

    def bounds(self, top: int) -> Bounds:
        reach = 1 << self.sum_bits - 1
        return -reach - self.bias, reach - 1 - self.bias


def parts(name: str, bits: np.ndarray) -> dict[str, np.ndarray]:
    """The regions that hold rows of bits."""
    flat = bits.reshape(len(bits), -1)
    starts = range(0, flat.shape[1], PART_BITS)
    return {f"{name}_{part}": flat[:, start:][:, :PART_BITS] for part, start in enumerate(starts)}


class BetaPort(NamedTuple):
    """Reads a last layer whose memories are on the word port."""

    port: WordPort
    ram: Ram

    def row(self, pipe: Pipeline, name: str, bits: np.ndarray, address: Value) -> Value:
        """bits[address] a cycle later, from memories on the word port."""
        return Cat(
            read(pipe, region, part, self.ram(*part.shape), address, self.port).word
            if len(part) > 1
            else self.port.register(pipe.m, region, part)
            for region, part in parts(name, bits).items()
        )

    def shifted(self, pipe: Pipeline, values: list[Value], beta: Beta) -> list[Value]:
        if beta.shift is None:
            return values
        shift = self.port.register(pipe.m, SHIFT, beta.shift_region[SHIFT])
        return [pipe.wire(value >> shift, "shifted") for value in values]
