"""A core as a module with AXI4-Stream ports: portable, or in a family's own cells."""

from typing import Any

from amaranth import Fragment, Module, ResetSignal, Signal, Value
from amaranth.lib.wiring import Component, In, Out

from hwnn.gateware.file_memory import Memories
from hwnn.gateware.netlists import add_mapped
from hwnn.gateware.plan import Plan
from hwnn.netlist.cells import Netlist
from hwnn.netlist.shell import SCORES
from hwnn.protocol.beats import Interface
from hwnn.targets import families


def core_members(interface: Interface) -> dict[str, Any]:
    ports = interface.ports.items()
    return {name: (In if port.is_input else Out)(port.bits) for name, port in ports}


def reloading_members(interface: Interface) -> dict[str, Any]:
    """The ports for words and labels, which a wrapper passes through."""
    members = core_members(interface).items()
    return {name: member for name, member in members if name.startswith(("mem_", "s_axis_tuser"))}


def _ports(core: Component) -> dict[str, Value]:
    ports = {name: getattr(core, name) for name in core.signature.members}
    return ports | {"rst": ResetSignal(allow_reset_less=True)}


class Core(Component):
    """The portable circuit of a plan. `memories` collects its init files, if it is to have any."""

    def __init__(self, plan: Plan, interface: Interface, memories: Memories) -> None:
        self._plan, self._interface, self._memories = plan, interface, memories
        # Checks read this wire where the scores are on no port. Synthesis then removes it.
        self.scores = Signal(max(1, interface.scores.bits), name=SCORES)
        super().__init__(core_members(interface))

    def elaborate(self, platform: Any) -> Fragment:
        m, ports = Module(), _ports(self) | {SCORES: self.scores}
        self._plan.build(m, ports, self._interface, self._memories.family.fabric)
        return Fragment.get(m, self._memories)


class MappedCore(Component):
    """A core's netlist in the cells of the family that is named."""

    def __init__(self, netlist: Netlist, interface: Interface, family: str) -> None:
        self._netlist, self._family = netlist, family
        super().__init__(core_members(interface))

    def elaborate(self, platform: Any) -> Module:
        m, family = Module(), families()[self._family]
        add_mapped(m, family.fabric.legal(self._netlist), _ports(self), family.library)
        return m
