"""The head of a layered network: the last layer's beats to outputs and scores."""

from amaranth import Cat, Const, Mux, Signal

from hwnn.cores.mac.datapath import Beat, Datapath, split
from hwnn.cores.mac.layout import Assignment
from hwnn.cores.mac.sums import resized
from hwnn.gateware.parts import is_greater, through
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.parts import Part, argmax_part, tally_part
from hwnn.network.base import Network
from hwnn.network.heads import Fields


def beat_argmax(network: Network, nodes: Assignment, fabric: Fabric) -> Part:
    """Among the levels that one block of lanes has in a beat."""
    return argmax_part(fabric, Fields(nodes.width, network.readout.levels.width, signed=True))


def head_cycles(network: Network, nodes: Assignment, fabric: Fabric) -> int:
    cycles = int(nodes.round_beats > 1)
    if network.head != "outputs":
        cycles += beat_argmax(network, nodes, fabric).cycles
    if network.head == "vote":
        cycles += tally_part(fabric, nodes.blocks, len(network.classes)).cycles + (nodes.rounds > 1)
        cycles += argmax_part(fabric, network.score_fields).cycles
    return cycles


def head(path: Datapath, network: Network, nodes: Assignment, beat: Beat) -> Beat:
    """A beat of two values: the outputs and the scores."""
    width = network.readout.levels.width
    levels = [path.wire(resized(value, width).as_signed(), "level") for value in beat.values]
    beat = beat._replace(values=levels)
    if network.head == "outputs":
        beat = path.collect(beat, nodes.beats, "outputs")
        return beat._replace(values=[Cat(beat.values[: nodes.items]), Const(0, 1)])
    part = beat_argmax(network, nodes, path.fabric)
    if network.head == "vote":
        beat = _votes(path, network, nodes, _winners(path, part, nodes, beat, "voter"))
        nodes = Assignment(len(network.classes), len(network.classes))
        part = argmax_part(path.fabric, network.score_fields)
    winner = _winners(path, part, nodes, beat, "argmax")
    waiting = [path.delay(value, part.cycles, "score") for value in beat.values]
    late = path.after(beat, part.cycles, waiting, "scores")
    scores = path.collect(late, nodes.beats, "scores").values[: nodes.items]
    return winner._replace(values=[winner.values[0], Cat(scores)])


def _winners(path: Datapath, part: Part, nodes: Assignment, beat: Beat, name: str) -> Beat:
    """The argmax of each block of lanes over a round. A spare lane repeats a node, so it loses."""
    starts = range(0, nodes.lanes, nodes.width)
    blocks = (Cat(beat.values[at : at + nodes.width]) for at in starts)
    winners = [through(path, part, name, scores=block) for block in blocks]
    beat = path.after(beat, part.cycles, [won["position"] for won in winners], name)
    if nodes.round_beats == 1:
        return beat
    base, last = path.count(beat.valid, nodes.round_beats, f"{name}_base", nodes.width)
    first, positions = path.first_of(beat.valid, last, name), []
    for won in winners:
        score = won["score"].as_signed()
        best = Signal(score.shape(), name=f"{name}_best", reset_less=True)
        position = Signal(range(nodes.items // nodes.groups), name=name, reset_less=True)
        better = is_greater(path, path.fabric, score, best, name)
        improving = path.when(beat.valid & (first | better), f"{name}_better")
        improving.update(best, score)
        improving.update(position, base + won["position"])
        positions.append(position)
    return path.after(beat._replace(valid=beat.valid & last), 1, positions, f"{name}_round")


def _votes(path: Datapath, network: Network, nodes: Assignment, choices: Beat) -> Beat:
    classes, width = len(network.classes), network.score_fields.width
    part, index_bits = tally_part(path.fabric, nodes.blocks, classes), network.output_fields.width
    named = Cat(resized(choice, index_bits) for choice in choices.values)
    counts = split(through(path, part, "votes", choices=named)["counts"], classes)
    beat = path.after(choices, part.cycles, counts, "votes")
    if nodes.rounds == 1:
        return beat
    last = path.count(beat.valid, nodes.rounds, "voters")[1]
    first, counting = path.first_of(beat.valid, last, "voters"), path.when(beat.valid, "tally")
    tallies = [Signal(width, name="tally", reset_less=True) for _ in counts]
    for tally, count in zip(tallies, counts, strict=True):
        counting.update(tally, Mux(first, 0, tally) + count)
    return path.after(beat._replace(valid=beat.valid & last), 1, tallies, "tally")
