"""What both forms of the scan core share."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, ClassVar

from amaranth import Cat, Value

from hwnn.cores.scan.lookups import Lookup, lookups
from hwnn.cores.target import Target
from hwnn.gateware.parts import through
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.plan import EnginePlan
from hwnn.gateware.word_port import WordPort
from hwnn.layers.scan.layer import Scan
from hwnn.netlist.cost import Cost
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.parts import Part, sum_part, word_weights
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.words import Contents
from hwnn.targets.store import Store, stores_as_dict


@dataclass(frozen=True)
class ScanPlan(EnginePlan):
    """A scan core. It takes a step at a time, and keeps only as many as its tests look back."""

    architecture: ClassVar[str] = "scan"

    network: Network
    interface: Interface
    fabric: Fabric
    stores: dict[str, Store] = field(default_factory=dict)  # where each of `memories` goes
    outer_port: WordPort | None = field(default=None, kw_only=True)  # of a core that holds this one

    @property
    def step_cycles(self) -> int:
        return self.interface.step.beats

    @abstractmethod
    def memories(self) -> dict[str, Store]:
        """The shape of each sort of memory. One with a `ram_style` is written too."""

    @abstractmethod
    def costs(self, target: Target) -> dict[str, Cost]: ...

    @property
    def scan(self) -> Scan:
        return self.network.last

    @property
    def table_style(self) -> str | None:
        """A reloadable core's tables are written too."""
        return "block" if self.scan.roomy else None

    def contents(self) -> Contents:
        return self.table_contents() if self.scan.roomy else {}

    @abstractmethod
    def table_contents(self) -> Contents:
        """The bits of each memory of entries, by its name."""

    @property
    def sliding(self) -> bool:
        return bool(self.interface.hop)

    @cached_property
    def tables(self) -> list[list[Lookup]]:
        return lookups(self.network.last, self.sliding)

    @property
    def table_words(self) -> int:
        return (1 if self.sliding else self.scan.grid.regions) << self.scan.address_bits

    @property
    def word_bits(self) -> int:
        return self.scan.sums * int(self.scan.entry_bits)

    @property
    def code_bits(self) -> int:
        return max(self.interface.step.feature_bits)

    def adders(self, factors: Sequence[int]) -> Part:
        """For one sum: they add an entry for each factor, which is 1 or -1."""
        weights = word_weights(factors, int(self.scan.entry_bits))
        signed_bits = sum(map(abs, weights)).bit_length() if min(factors) < 0 else None
        return sum_part(self.fabric, weights, signed_bits)

    def gain_bits(self, adders: Part) -> int:
        """In a sliding window a gain may be negative, so it reaches every bit of its sum."""
        if self.sliding:
            return self.network.readout.levels.width
        return len(adders.logic.outputs["sum"])

    def gains(self, pipe: Pipeline, words: Sequence[Value], factors: Sequence[int]) -> list[Value]:
        """What the tables' words add to each sum, after the cycles of the `adders`."""
        part, width, gains = self.adders(factors), int(self.scan.entry_bits), []
        for index in range(self.scan.sums):
            bits = Cat(word[index * width :][:width] for word in words)
            gain = through(pipe, part, f"gain{index}", bits=bits)["sum"]
            gains.append(gain.as_signed() if min(factors) < 0 else gain)
        return gains

    def describe(self) -> dict[str, Any]:
        return {
            "step_cycles": self.step_cycles,
            "lookups": sum(map(len, self.tables)),
        }

    def stored(self) -> dict[str, Any]:
        stores = stores_as_dict(self.stores)
        return {"lanes": self.describe()["lanes"], "stores": stores}
