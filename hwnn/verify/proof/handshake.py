"""The properties of a core's handshake, each with the function that is true where it is broken."""

from collections.abc import Iterator, Mapping

from hwnn.boolean.graph import Literal
from hwnn.protocol.beats import Interface
from hwnn.verify.proof.design import Design, Run

FLOWING = {"rst": [0], "m_axis_tready": [1]}
FREE_CYCLES = 20  # of a run in which the ports may do anything
MOST_CYCLES = 2000  # of a run in which they follow a script

Violations = Iterator[tuple[str, Literal]]


def of_one_clock(design: Design, interface: Interface, latency: int) -> Violations:
    """For runs of any length, since each claim holds from any state.

    A cycle either stands still or acts as if the answer were taken, so what holds while answers
    are taken at once holds under any back-pressure.
    """
    graph = design.graph
    answer = _answer_ports(interface)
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


def of_any_core(design: Design, interface: Interface, timing: Mapping[str, int]) -> Violations:
    """Within stated bounds, and whatever its memories and multipliers give."""
    graph = design.graph
    unused = {
        n: [0] * p.bits for n, p in interface.ports.items() if n in ("mem_valid", "s_axis_tuser")
    }

    def after_reset(**ports: list[Literal]) -> Run:
        return Run(design, lambda c: unused | ports | {"rst": [int(not c)]}, blind=True)

    run = Run(design, lambda cycle: {"rst": [0]}, blind=True)
    waits = [run.bit("m_axis_tvalid", 0), run.bit("m_axis_tready", 0) ^ 1]
    moved = (graph.differ(run.port(n, 0), run.port(n, 1)) for n in _answer_ports(interface))
    yield "the output is steady while it waits", graph.all([*waits, graph.any(moved)])

    first = interface.beats + timing["latency_cycles"]
    bound, run = min(MOST_CYCLES, first + timing["interval_cycles"]), after_reset(s_axis_tvalid=[0])
    stale = (run.bit("m_axis_tvalid", cycle) for cycle in range(bound + 1))
    yield f"nothing is left after a reset, for {bound} idle cycles", graph.any(stale)

    yield (
        f"no answer without a sample, under any traffic for {FREE_CYCLES} cycles after a reset",
        _answers_too_many(after_reset(), 1 if interface.hop else interface.beats),
    )

    bound = first + timing["interval_cycles"]
    if bound <= MOST_CYCLES and not timing["cycles_per_raise"]:
        run = after_reset(s_axis_tvalid=[1], s_axis_tlast=[0])
        answered = graph.all(
            graph.any(run.bit(port, cycle) for cycle in range(bound + 1))
            for port in ("s_axis_tready", "m_axis_tvalid")
        )
        yield f"no deadlock: the first sample is answered within {bound} cycles", answered ^ 1


def _answers_too_many(run: Run, beats: int) -> Literal:
    """Counts are in unary, which a solver follows far better than binary."""
    graph, wrong = run.graph, 0
    beat, owed = [1] + [0] * (min(beats, FREE_CYCLES + 1) - 1), [0] * FREE_CYCLES
    for cycle in range(1, FREE_CYCLES + 1):
        taken, given = (
            graph.all(run.bit(f"{side}_axis_t{name}", cycle) for name in ("valid", "ready"))
            for side in "sm"
        )
        wrong = graph.any([wrong, graph.all([run.bit("m_axis_tvalid", cycle), owed[0] ^ 1])])
        ends = graph.any([run.bit("s_axis_tlast", cycle), beat[-1]])
        beat = graph.choose(taken, [ends, *(graph.all([b, ends ^ 1]) for b in beat[:-1])], beat)
        owed = graph.choose(given, [*owed[1:], 0], owed)
        owed = graph.choose(graph.all([taken, ends]), [1, *owed[:-1]], owed)
    return wrong


def _answer_ports(interface: Interface) -> list[str]:
    return [n for n, port in interface.ports.items() if n.startswith("m_") and not port.is_input]
