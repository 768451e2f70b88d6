"""A whole core that takes a sample a clock: a network's logic, its registers and the shell."""

from collections.abc import Callable, Sequence
from math import inf
from typing import Any

from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.cells import Netlist
from hwnn.netlist.cost import total
from hwnn.netlist.doubt import flagged
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.layered_lowering import can_lower, lower_layered
from hwnn.netlist.packing import packed
from hwnn.netlist.pipelining import Schedule, for_time
from hwnn.netlist.ram_lowering import lower_ram
from hwnn.netlist.shell import SCORES, Shell, codes_of
from hwnn.network.base import Network
from hwnn.network.layered.network import LayeredNetwork
from hwnn.network.ram.network import RamNetwork
from hwnn.protocol.beats import Interface

# From a builder, a network, its codes and the ways of its argmax, to its outputs and scores.
Lowering = Callable[[Builder, Any, Sequence[Word], int], tuple[Word, Word]]

# For each kind of network: which of them can be logic, and how.
LOWERINGS: dict[type[Network], tuple[Callable[[Any], bool], Lowering]] = {
    RamNetwork: (lambda network: network.tables.storage != "bloom", lower_ram),
    LayeredNetwork: (can_lower, lower_layered),
}


def has_logic(network: Network) -> bool:
    return type(network) in LOWERINGS and LOWERINGS[type(network)][0](network)


def lower(
    network: Network, interface: Interface, fabric: Fabric, ways: int = 2, most_luts: float = inf
) -> Netlist:
    """The logic from a sample's words to its answer, with no registers.

    Raises TooLarge once it has made `most_luts` LUTs, counted before they are packed.
    """
    builder = Builder(fabric, most_luts)
    lower_into(builder, network, interface, ways)
    return packed(builder.netlist, fabric, *[SCORES] * (not interface.scores_on_port))


def lower_into(builder: Builder, network: Network, interface: Interface, ways: int) -> None:
    codes = codes_of(builder.input("words", sum(interface.feature_bits)), interface)
    outputs, scores = LOWERINGS[type(network)][1](builder, network, codes, ways)
    builder.output("outputs", flagged(builder, network, outputs, scores))
    builder.output(SCORES, scores)


def whole_core(logic: Netlist, schedule: Schedule, interface: Interface, fabric: Fabric) -> Netlist:
    """The logic, pipelined and in its shell. `swept(SCORES)` leaves what is built."""
    shell, live = Shell(Builder(fabric, first_net=logic.next_net), interface), logic.live_nets()
    offer = shell.receive([net in live for net in logic.inputs["words"]], shell.advance)
    return shell.send_through(logic, schedule, {"words": offer.words}, offer.valid, offer.flags)


def core_luts(network: Network, fabric: Fabric) -> int:
    """The LUT sites of the core without scores, at any latency. A `lut_budget` bounds this."""
    interface = Interface.of(network, scores=False)
    return whole_luts(lower(network, interface, fabric), interface, fabric)


def whole_luts(logic: Netlist, interface: Interface, fabric: Fabric) -> int:
    core = whole_core(logic, for_time(logic, fabric, inf), interface, fabric)
    return int(total(fabric.count(core.swept(SCORES)).values()).lut)
