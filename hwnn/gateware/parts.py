"""Put a counted part of `hwnn.netlist.parts` in a pipeline."""

from amaranth import Const, ResetSignal, Signal, Value

from hwnn.gateware.netlists import add_portable
from hwnn.gateware.pipeline import Pipeline
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.parts import Part, greater_part


def through(pipe: Pipeline, part: Part, name: str, **inputs: Value) -> dict[str, Signal]:
    """The part's outputs, `part.cycles` later. Each input is cut or extended to its port."""
    netlist = part.netlist
    ports = {"advance": pipe.advance, "rst": ResetSignal(allow_reset_less=True)}
    for port, value in inputs.items():
        if width := len(netlist.inputs[port]):
            ports[port] = Signal(width, name=f"{name}_{port}")
            pipe.m.d.comb += ports[port].eq(value)
        else:
            ports[port] = Const(0, 1)
    outputs = {
        port: Signal(len(nets), name=f"{name}_{port}") for port, nets in netlist.outputs.items()
    }
    add_portable(pipe.m, netlist, ports | outputs)
    return outputs


def is_greater(pipe: Pipeline, fabric: Fabric, first: Value, second: Value, name: str) -> Signal:
    """Of two numbers that are both signed or both unsigned, within the cycle."""
    part = greater_part(fabric, max(len(first), len(second)), first.shape().signed)
    return through(pipe, part, name, first=first, second=second)["greater"]
