"""A whole core that takes a sample a clock: a network's logic, its registers and the shell."""

from collections.abc import Sequence
from math import inf

from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.cells import Netlist
from hwnn.netlist.cost import total
from hwnn.netlist.doubt import flagged
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.heads import Levels, lower_head
from hwnn.netlist.packing import packed
from hwnn.netlist.pipelining import Schedule, for_time
from hwnn.netlist.shell import SCORES, Shell, codes_of
from hwnn.network.base import Network
from hwnn.network.layer import Layer
from hwnn.protocol.beats import Interface


def has_logic(layers: Sequence[Layer]) -> bool:
    """Whether each of the layers can be worked out within a clock."""
    for layer in layers:
        own = layer.module("lowering")
        if own is None or (hasattr(own, "can_lower") and not own.can_lower(layer)):
            return False
    return True


def lower_layers(
    builder: Builder, layers: Sequence[Layer], codes: list[Word], ways: int = 2
) -> Levels:
    """The first layers of a chain, or all of them. `ways` is for any argmax among them."""
    levels = Levels(codes)
    for number, layer in enumerate(layers):
        builder.part = f"layer {number}"
        levels = layer.module("lowering").lower(builder, layer, levels.words, ways)
    return levels


def lower(
    network: Network, interface: Interface, fabric: Fabric, ways: int = 2, most_luts: float = inf
) -> Netlist:
    """The logic from a sample's words to its answer, with no registers.

    Raises TooLarge once it has made `most_luts` LUTs, counted before they are packed.
    """
    builder = Builder(fabric, most_luts)
    lower_into(builder, network, interface, ways)
    return packed(builder.netlist, fabric, *([SCORES] if not interface.scores_on_port else []))


def lower_into(builder: Builder, network: Network, interface: Interface, ways: int) -> None:
    codes = codes_of(builder.input("words", sum(interface.feature_bits)), interface)
    levels = lower_layers(builder, network.layers, codes, ways)
    outputs, scores = lower_head(builder, network.readout, levels, ways)
    builder.output("outputs", flagged(builder, network, outputs, scores))
    builder.output(SCORES, scores)


def whole_core(logic: Netlist, schedule: Schedule, interface: Interface, fabric: Fabric) -> Netlist:
    """The logic, pipelined and in its shell. `swept(SCORES)` leaves what is built."""
    shell, live = Shell(Builder(fabric, first_net=logic.next_net), interface), logic.live_nets()
    offer = shell.receive([net in live for net in logic.inputs["words"]], shell.advance)
    return shell.send_through(logic, schedule, {"words": offer.words}, offer.valid, offer.flags)


def whole_luts(logic: Netlist, interface: Interface, fabric: Fabric) -> int:
    """The LUT sites of the logic in its shell, without scores, at any latency."""
    core = whole_core(logic, for_time(logic, fabric, inf), interface, fabric)
    return int(total(fabric.count(core.swept(SCORES)).values()).lut)
