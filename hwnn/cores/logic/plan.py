"""The `logic` architecture: the network is one netlist, and a sample enters every clock."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from amaranth import Module, Value

from hwnn.gateware.netlists import add_portable
from hwnn.gateware.plan import Plan, Timing
from hwnn.layers.rams.lowering import TABLES
from hwnn.netlist.cells import Netlist, Register
from hwnn.netlist.cost import Cost
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.one_clock import whole_core
from hwnn.netlist.pipelining import Schedule
from hwnn.netlist.shell import SCORES
from hwnn.protocol.beats import Interface


@dataclass(frozen=True, eq=False)
class LogicPlan(Plan):
    """A network's logic, and the stage of each of its cells."""

    architecture = "logic"

    logic: Netlist
    ways: int  # the scores that one match of the argmax compares
    schedule: Schedule
    interface: Interface
    fabric: Fabric

    @property
    def timing(self) -> Timing:
        return Timing(self.schedule.latency, interval=1)

    @property
    def fmax_mhz(self) -> float:
        """Predicted, from the longest stage and from the enable that stalls all the stages."""
        enables = Counter(cell.enable for cell in self._built.cells if isinstance(cell, Register))
        return 1000 / self.fabric.period_ns(self.schedule.stage_ns, max(enables.values()))

    @cached_property
    def stages(self) -> dict[str, Cost]:
        return self.fabric.count(self.netlist())

    @cached_property
    def _core(self) -> Netlist:
        return whole_core(self.logic, self.schedule, self.interface, self.fabric)

    @cached_property
    def _built(self) -> Netlist:
        return self._core.swept(SCORES)

    def netlist(self) -> Netlist:
        return self._built

    def build(
        self, m: Module, ports: Mapping[str, Value], interface: Interface, fabric: Fabric
    ) -> None:
        add_portable(m, self._core.swept(), ports, stored=TABLES)

    def describe(self) -> dict[str, Any]:
        return {
            "lut_size": self.fabric.lut_size,
            "argmax_ways": self.ways,
            "estimated_fmax_mhz": int(self.fmax_mhz),
        }

    def stored(self) -> dict[str, Any]:
        return {"ways": self.ways, "latency": self.schedule.latency}
