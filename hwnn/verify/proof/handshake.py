"""The handshake of a core that takes a sample a clock, for runs of any length.

Each claim holds from any state. A cycle either stands still or acts as if the answer were taken,
so what holds while answers are taken at once holds under any back-pressure.
"""

from collections.abc import Iterator

from hwnn.protocol.beats import Interface
from hwnn.verify.proof.design import Design, Run
from hwnn.verify.proof.graph import Literal

FLOWING = {"rst": [0], "m_axis_tready": [1]}


def violations(design: Design, interface: Interface, latency: int) -> Iterator[tuple[str, Literal]]:
    """Each property, and the function that is true where it is broken."""
    graph = design.graph
    answer = [
        name for name, port in interface.ports.items() if name[0] == "m" and not port.is_input
    ]
    offer = {
        name: [graph.variable() for _ in range(port.bits)]
        for name, port in interface.ports.items()
        if name[0] == "s" and port.is_input
    }
    flowing = Run(design, lambda cycle: FLOWING if cycle else FLOWING | offer)
    blocked = Run(design, lambda cycle: {"rst": [0], "m_axis_tready": [0], **offer})
    anyhow = Run(design, lambda cycle: {"rst": [0]})
    waiting = flowing.bit("m_axis_tvalid", 0)

    stuck = [
        flowing.bit("s_axis_tready", 0) ^ 1,
        graph.xor(blocked.bit("s_axis_tready", 0), waiting ^ 1),
    ]
    yield "no deadlock: a sample is taken unless an answer waits", graph.any(stuck)

    shown = [graph.differ(flowing.port(name, 0), anyhow.port(name, 0)) for name in answer]
    expected = graph.choose(waiting, flowing.state(0), flowing.state(1))
    moved = graph.differ(blocked.state(1), expected)
    yield "the output is steady while it waits", graph.any([*shown, moved])

    (valid,), (last,) = offer["s_axis_tvalid"], offer["s_axis_tlast"]
    flags = [flowing.bit(name, latency) for name in ("m_axis_tuser", "m_axis_tlast")]
    wrong = graph.differ(flags, [0, last] if interface.packets else [last ^ 1, 1])
    if interface.packets:
        wrong = graph.any([wrong, graph.all(flowing.port("m_axis_tkeep", latency)) ^ 1])
    answered = flowing.bit("m_axis_tvalid", latency)
    yield (
        f"one answer a sample, in order, {latency} cycle(s) later and with its flags",
        graph.mux(valid, graph.any([answered ^ 1, wrong]), answered),
    )

    reset = Run(design, lambda cycle: FLOWING if cycle else {"rst": [1]})
    stale = [reset.bit("m_axis_tvalid", cycle) for cycle in range(latency + 1)]
    yield "nothing is left after a reset", graph.any([reset.bit("s_axis_tready", 0), *stale])
