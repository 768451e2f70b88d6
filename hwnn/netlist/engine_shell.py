"""The shell round an engine that is written in Amaranth."""

from typing import NamedTuple

from hwnn.netlist.builder import Builder
from hwnn.netlist.cells import Netlist
from hwnn.netlist.doubt import LEAD, doubt_logic
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.packing import packed
from hwnn.netlist.parts import inferred
from hwnn.netlist.pipelining import for_time
from hwnn.netlist.shell import SCORES, Shell, codes_of
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface


class EngineShell(NamedTuple):
    """A netlist with the core's ports, and `sample_` and `answer_` ports for the engine."""

    netlist: Netlist
    latency: int  # that it adds to the engine's


def engine_shell(
    network: Network, interface: Interface, fabric: Fabric, reloadable: bool
) -> EngineShell:
    fabric = inferred(fabric)
    doubt = doubt_logic(network, fabric, reloadable) if network.least_lead else None
    builder = Builder(fabric, first_net=doubt.next_net if doubt else 2)
    shell = Shell(builder, interface)
    pairs = zip(interface.step.feature_bits, network.lowest_read_bits(), strict=False)
    read = [bit >= lowest for width, lowest in pairs for bit in range(width)]
    offer = shell.receive(read, builder.input("sample_ready", 1)[0])
    for feature, code in enumerate(codes_of(offer.words, interface.step)):
        builder.output(f"sample_x{feature}", code)
    builder.output("sample_valid", [offer.valid])
    builder.output("sample_flags", offer.flags)
    outputs = builder.input("answer_outputs", network.readout.output_fields.bits)
    scores = builder.input("answer_scores", interface.scores.bits)
    (valid,), flags = (
        builder.input("answer_valid", 1),
        builder.input("answer_flags", 2 + network.watches),
    )
    builder.output("answer_ready", [shell.advance if doubt else shell.out_ready])
    if doubt is None:
        shell.send(outputs, scores, valid, flags)
        return EngineShell(packed(builder.netlist, fabric), 0)
    schedule = for_time(doubt, fabric, fabric.stage_ns)
    inputs = {"outputs": outputs, SCORES: scores}
    if reloadable:
        inputs[LEAD] = builder.input(LEAD, interface.scores.width)
    return EngineShell(shell.send_through(doubt, schedule, inputs, valid, flags), schedule.latency)
