"""What a circuit takes of a device."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from hwnn.arithmetic import ceil_div


@dataclass(frozen=True)
class Cost:
    """LUTs, flip-flops, block RAMs in the family's whole blocks, and DSP blocks."""

    lut: float = 0
    ff: float = 0
    bram: float = 0
    dsp: float = 0

    @classmethod
    def of(cls, figures: Mapping[str, Any]) -> "Cost":
        return cls(figures["lut"], figures["ff"], figures["bram"], figures["dsp"])

    def __add__(self, other: "Cost") -> "Cost":
        return Cost(
            self.lut + other.lut, self.ff + other.ff, self.bram + other.bram, self.dsp + other.dsp
        )

    def __mul__(self, times: float) -> "Cost":
        return Cost(self.lut * times, self.ff * times, self.bram * times, self.dsp * times)

    def as_dict(self) -> dict[str, float]:
        whole = {"lut": round(self.lut), "ff": round(self.ff)}
        return whole | {"bram": self.bram, "dsp": round(self.dsp)}


def total(costs: Iterable[Cost]) -> Cost:
    return sum(costs, Cost())


def gate_luts(inputs: int, lut_size: int) -> int:
    """A chain or tree of LUTs that folds this many inputs into one output."""
    return max(0, ceil_div(inputs - 1, lut_size - 1))


def counter_cost(period: int, lut_size: int, luts_a_bit: int = 1) -> Cost:
    """A counter, and the flag that marks its last count."""
    bits = (period - 1).bit_length()
    return Cost(luts_a_bit * bits + gate_luts(bits, lut_size) + 2, bits + 1) if bits else Cost()


def mux_luts(choices: int, lut_size: int) -> float:
    """One bit of a multiplexer."""
    return 0 if choices < 2 else max(1, (choices - 1) / (3 if lut_size == 6 else 1.4))
