"""Place the registers: cut logic into stages, each as full as its time allows.

These circuits narrow towards their outputs, so the latest cuts also take the fewest flip-flops.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from math import inf

from hwnn.netlist.builder import Builder, Word
from hwnn.netlist.cells import Netlist, Register
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.functions import Bit


@dataclass(frozen=True)
class Schedule:
    """The stage of each cell of a netlist. The last stage ends in a register too."""

    stages: tuple[int, ...]
    latency: int
    stage_ns: float  # the logic of the longest stage


def for_time(logic: Netlist, fabric: Fabric, stage_ns: float) -> Schedule:
    """The fewest stages of at most this much logic. A cell that takes longer has one to itself."""
    ready: dict[Bit, tuple[int, float]] = {}
    stages, longest = [], 0.0
    for cell in logic.cells:
        assert not isinstance(cell, Register)
        stage, start = max((ready.get(net, (0, 0)) for net in cell.inputs), default=(0, 0))
        end = start + fabric.delay(cell)
        if start and end > stage_ns + 1e-9:
            stage, end = stage + 1, end - start
        stages.append(stage)
        longest = max(longest, end)
        for net in cell.outputs:
            ready[net] = stage, end
    return Schedule(tuple(stages), max(stages, default=0) + 1, longest)


def for_latency(logic: Netlist, fabric: Fabric, latency: int) -> Schedule:
    """The shortest stages with which there are at most `latency` of them."""
    best = for_time(logic, fabric, inf)
    too_short = best.stage_ns / (latency + 1)
    while best.stage_ns - too_short > 0.02:
        middle = (too_short + best.stage_ns) / 2
        trial = for_time(logic, fabric, middle)
        if trial.latency <= latency and trial.stage_ns < best.stage_ns:
            best = trial
        else:
            too_short = middle
    return best


def add_pipeline(
    builder: Builder,
    logic: Netlist,
    schedule: Schedule,
    inputs: Mapping[str, Sequence[Bit]],
    advance: Bit,
    reset: Bit,
) -> dict[str, Word]:
    """Copy `logic` into the builder, whose nets must come after its own. Gives its outputs."""
    # Each net's first stage and part, and its value in that stage and in each one after.
    lines: dict[Bit, tuple[int, str, Word]] = {
        net: (0, builder.part, [source])
        for name, port in logic.inputs.items()
        for net, source in zip(port, inputs[name], strict=True)
    }

    def at(net: Bit, stage: int) -> Bit:
        if net < 2:
            return net
        first, builder.part, line = lines[net]
        while first + len(line) <= stage:
            # A reset keeps a delay line in flip-flops. A shift register would take a LUT.
            line.append(builder.register(line[-1], advance, reset if len(line) > 1 else 0))
        return line[stage - first]

    for cell, stage in zip(logic.cells, schedule.stages, strict=True):
        assert not isinstance(cell, Register)
        builder.netlist.cells.append(cell.reading({net: at(net, stage) for net in cell.inputs}))
        lines |= {net: (stage, cell.part, [net]) for net in cell.outputs}
    return {
        name: [at(net, schedule.latency) for net in port] for name, port in logic.outputs.items()
    }
