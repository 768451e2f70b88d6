"""What a VHDL package must say of a build's Verilog modules."""

import re

from amaranth import Fragment
from amaranth.lib.wiring import In

from hwnn.gateware.bus.axi_lite import AxiLiteWrapper
from hwnn.gateware.bus.wishbone import WishboneWrapper
from hwnn.protocol.beats import Port
from hwnn.protocol.registers import RegisterMap, wrapper_name

WRAPPERS = {"axi-lite": AxiLiteWrapper, "wishbone": WishboneWrapper}
# The reserved words of VHDL-2019, and the names that the package itself relies on.
_TAKEN = frozenset(
    """abs access after alias all and architecture array assert assume attribute begin block body
    buffer bus case component configuration constant context cover default disconnect downto else
    elsif end entity exit fairness file for force function generate generic group guarded if impure
    in inertial inherit inout is label library linkage literal loop map mod nand new next nor not
    null of on open or others out package parameter port postponed private procedure process
    property protected pure range record register reject release rem report restrict return rol ror
    select sequence severity shared signal sla sll sra srl strong subtype then to transport type
    unaffected units until use variable view vmode vpkg vprop vunit wait when while with xnor xor
    assume_guarantee restrict_guarantee ieee std work string std_logic
    std_logic_vector""".split()  # noqa: SIM905
)


def identifier(name: str) -> str:
    """A Verilog name as VHDL spells it: between backslashes, where VHDL would refuse it."""
    plain = name.lower() not in _TAKEN and not re.search("__|_$", name)
    return name if plain else f"\\{name}\\"


def components(name: str, bus: str | None, registers: RegisterMap) -> dict[str, dict[str, Port]]:
    """The ports of the core, and of any bus wrapper, by module."""
    modules = {name: registers.interface.ports}
    if bus:
        wrapper = WRAPPERS[bus](name, registers)
        Fragment.get(wrapper, None)  # Amaranth warns of a component that is never elaborated
        modules[wrapper_name(name, bus)] = {
            port: Port(member.flow == In, len(getattr(wrapper, port)))
            for port, member in wrapper.signature.members.items()
        }
    clocking = dict.fromkeys(("clk", "rst"), Port(True, 1))
    return {module: clocking | ports for module, ports in modules.items()}
