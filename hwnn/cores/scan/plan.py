"""What both forms of the scan core share."""

from abc import abstractmethod
from dataclasses import asdict, dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from amaranth import Const, Value

from hwnn.cores.scan.lookups import Lookup, lookups
from hwnn.cores.target import Target
from hwnn.gateware.plan import EnginePlan
from hwnn.netlist.cost import Cost, gate_luts
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.targets.store import Store


@dataclass(frozen=True)
class ScanPlan(EnginePlan):
    """A scan core. It takes a step at a time, and keeps only as many as its tests look back."""

    architecture: ClassVar[str] = "scan"

    network: Network
    interface: Interface
    lut_size: int
    stores: dict[str, Store] = field(default_factory=dict)  # where each of `memories` goes

    @abstractmethod
    def memories(self) -> dict[str, Store]:
        """The shape of each sort of memory. One with a `ram_style` is written too."""

    @abstractmethod
    def costs(self, target: Target) -> dict[str, Cost]: ...

    @property
    def sliding(self) -> bool:
        return bool(self.interface.hop)

    @cached_property
    def tables(self) -> list[list[Lookup]]:
        return lookups(self.network.last, self.sliding)

    @property
    def table_words(self) -> int:
        return (
            1 if self.sliding else self.network.last.grid.regions
        ) << self.network.last.address_bits

    @property
    def word_bits(self) -> int:
        return len(self.network.classes) * int(self.network.last.entry_bits)

    @property
    def code_bits(self) -> int:
        return max(self.interface.step.feature_bits)

    def describe(self) -> dict[str, Any]:
        return {
            "step_cycles": self.timing.interval // self.interface.steps,
            "lookups": sum(map(len, self.tables)),
        }

    def stored(self) -> dict[str, Any]:
        stores = {name: asdict(store) for name, store in self.stores.items()}
        return {"lanes": self.describe()["lanes"], "stores": stores}


def exceeds(first: Value, second: Value, threshold: int) -> Value:
    """first - second > threshold, with the constant in plain logic, as a carry chain costs more."""
    level = first if isinstance(second, Const) else first - second
    above: Value = Const(0, 1)
    for place, bit in enumerate(level[: len(level) - level.shape().signed]):
        above = bit & above if threshold >> place & 1 else bit | above
    return above & ~level[-1] if level.shape().signed else above


def comparator_luts(code_bits: int, paired: bool, lut_size: int) -> int:
    return code_bits * paired + gate_luts(code_bits + paired, lut_size)
