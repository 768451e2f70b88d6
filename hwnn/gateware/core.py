"""A core as a module with AXI4-Stream ports: portable, or in a family's own cells."""

from typing import Any

from amaranth import Fragment, Module, ResetSignal, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from hwnn.gateware.file_memory import Memories
from hwnn.gateware.netlists import add_mapped
from hwnn.gateware.plan import Plan
from hwnn.netlist.shell import SCORES
from hwnn.protocol.beats import Interface


def core_members(interface: Interface) -> dict[str, Any]:
    ports = interface.ports.items()
    return {name: (In if port.is_input else Out)(port.bits) for name, port in ports}


class Core(Component):
    """The circuit of a plan. With `mapped` it is made of the family's cells, if the plan has a
    netlist. `memories` names the family, and collects the init files if there are to be any."""

    def __init__(
        self, plan: Plan, interface: Interface, memories: Memories, *, mapped: bool = False
    ) -> None:
        self._plan, self._interface, self._memories = plan, interface, memories
        self._netlist = plan.netlist() if mapped else None
        # Checks read this wire where the scores are on no port. Synthesis then removes it.
        self.scores = Signal(max(1, interface.scores.bits), name=SCORES)
        super().__init__(core_members(interface))

    def elaborate(self, platform: Any) -> Fragment:
        m, family = Module(), self._memories.family
        ports: dict[str, Value] = {name: getattr(self, name) for name in self.signature.members}
        ports |= {"rst": ResetSignal(allow_reset_less=True), SCORES: self.scores}
        if self._netlist:
            add_mapped(m, self._netlist, ports, family.library)
        else:
            self._plan.build(m, ports, self._interface, family.fabric)
        return Fragment.get(m, self._memories)
