"""The head of a layered network: the last layer's beats to outputs and scores."""

from amaranth import Cat, Const, Mux, Signal, Value

from hwnn.cores.mac.datapath import Beat, Datapath
from hwnn.cores.mac.layout import Assignment
from hwnn.gateware.argmax import argmax, argmax_cycles
from hwnn.gateware.popcount import popcount, popcount_cycles
from hwnn.gateware.sums import resized
from hwnn.network.base import Network


def head_cycles(network: Network, nodes: Assignment, lut_size: int) -> int:
    cycles = int(nodes.round_beats > 1)
    if network.head != "outputs":
        cycles += argmax_cycles(nodes.width)
    if network.head == "vote":
        cycles += 1 + popcount_cycles([nodes.blocks], lut_size) + (nodes.rounds > 1)
        cycles += argmax_cycles(len(network.classes))
    return cycles


def head(path: Datapath, network: Network, nodes: Assignment, beat: Beat) -> Beat:
    """A beat of two values: the outputs and the scores."""
    width = network.readout.levels.width
    levels = [path.wire(resized(value, width).as_signed(), "level") for value in beat.values]
    beat = beat._replace(values=levels)
    if network.head == "outputs":
        beat = path.collect(beat, nodes.beats, "outputs")
        return beat._replace(values=[Cat(beat.values[: nodes.items]), Const(0, 1)])
    if network.head == "vote":
        beat = _votes(path, network, nodes, _winners(path, nodes, beat, "voter"))
        nodes = Assignment(len(network.classes), len(network.classes))
    winner = _winners(path, nodes, beat, "argmax")
    waiting = [path.delay(value, argmax_cycles(nodes.width), "score") for value in beat.values]
    late = path.after(beat, argmax_cycles(nodes.width), waiting, "scores")
    scores = path.collect(late, nodes.beats, "scores").values[: nodes.items]
    return winner._replace(values=[winner.values[0], Cat(scores)])


def _winners(path: Datapath, nodes: Assignment, beat: Beat, name: str) -> Beat:
    """The argmax of each block of lanes over a round. A spare lane repeats a node, so it loses."""
    starts = range(0, nodes.lanes, nodes.width)
    winners = [
        argmax(path, beat.values[at : at + nodes.width], name, lut_size=path.lut_size)
        for at in starts
    ]
    beat = path.after(beat, argmax_cycles(nodes.width), [won.position for won in winners], name)
    if nodes.round_beats == 1:
        return beat
    base, last = path.count(beat.valid, nodes.round_beats, f"{name}_base", nodes.width)
    first, positions = path.first_of(beat.valid, last, name), []
    for won in winners:
        best = Signal(won.score.shape(), name=f"{name}_best", reset_less=True)
        position = Signal(range(nodes.items // nodes.groups), name=name, reset_less=True)
        improving = path.when(beat.valid & (first | (won.score > best)), f"{name}_better")
        improving.update(best, won.score)
        improving.update(position, base + won.position)
        positions.append(position)
    return path.after(beat._replace(valid=beat.valid & last), 1, positions, f"{name}_round")


def _votes(path: Datapath, network: Network, nodes: Assignment, choices: Beat) -> Beat:
    cycles, width = popcount_cycles([nodes.blocks], path.lut_size), network.score_fields.width
    counts: list[Value] = []
    for index in range(len(network.classes)):
        ballots = path.register(Cat(choice == index for choice in choices.values), "ballots")
        counts.append(popcount(path, list(ballots), path.lut_size, cycles, "votes"))
    beat = path.after(choices, 1 + cycles, counts, "votes")
    if nodes.rounds == 1:
        return beat
    last = path.count(beat.valid, nodes.rounds, "voters")[1]
    first, counting = path.first_of(beat.valid, last, "voters"), path.when(beat.valid, "tally")
    tallies = [Signal(width, name="tally", reset_less=True) for _ in counts]
    for tally, count in zip(tallies, counts, strict=True):
        counting.update(tally, Mux(first, 0, tally) + count)
    return path.after(beat._replace(valid=beat.valid & last), 1, tallies, "tally")
