"""The front of a layer: from its inputs to one sum for each lane and cycle."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Const, Mux, Signal, Value

from hwnn.cores.mac.datapath import Beat, Datapath, pick_cycles, split
from hwnn.cores.mac.dot import DotInputs
from hwnn.cores.mac.layout import PADDING, Array, Assignment, LayerLayout, Window
from hwnn.cores.mac.sums import Term, add_all, resized
from hwnn.gateware.parts import is_greater, through
from hwnn.gateware.trees import select
from hwnn.layers.neurons.connections import Dense, Distance, Taps
from hwnn.protocol.bits import to_bits


class Sums(NamedTuple):
    """What the front of a layer gives its accumulators."""

    values: list[Value]  # by lane
    excess: np.ndarray  # [beats, lanes]: by how much all of a node's sums together are too large


def lane_bits(values: np.ndarray, width: int) -> np.ndarray:
    """[rows, lanes, ...] integers as bits [rows, lanes, bits], each modulo 2**width."""
    flat = values.reshape(len(values), -1).astype(np.int64)
    return to_bits(flat, width).reshape(*values.shape[:2], -1)


def node_weights(layout: LayerLayout, reads: np.ndarray) -> np.ndarray:
    """Weights or centres [rounds, chunks, ring, lanes, inputs], in the order they are used.

    `reads` [rounds or 1, chunks, blocks, inputs] names the inputs that each chunk brings.
    """
    array, connections = layout.front, layout.facts.layer.connections
    assert isinstance(array, Array)
    nodes = array.order(repeat=True).reshape(-1, 1, array.ring, array.lanes, 1)
    reads = np.repeat(reads, array.lanes // array.blocks, axis=2)[:, :, None]
    matrix, rows = weight_matrix(connections), reads
    if isinstance(connections, Dense):
        rows = reads - nodes // (connections.nodes // connections.groups) * len(matrix)
    inside = (reads != PADDING) & (rows >= 0) & (rows < len(matrix))
    return matrix[np.where(inside, rows, 0), nodes] * inside


def weight_matrix(connections: Dense | Distance | Taps) -> np.ndarray:
    if isinstance(connections, Taps):
        return connections.matrix()
    return connections.weights if isinstance(connections, Dense) else connections.centres


def distinct_weights(connections: Dense | Distance | Taps) -> np.ndarray:
    """The matrix without a layer's later rotations, which bring no new weights."""
    if isinstance(connections, Taps):
        connections = replace(connections, rotations=connections.rotations[:1])
    return weight_matrix(connections)


def chunk_inputs(array: Array, order: np.ndarray, inputs: int) -> np.ndarray:
    """The `reads` of `node_weights`. `order` names a streamed layer's inputs."""
    if array.streamed:
        return order.reshape(-1, array.chunks, array.blocks, array.dot.inputs)
    dealt = Assignment(inputs, array.dot.inputs).order()
    dealt = np.pad(dealt, ((0, array.chunks - len(dealt)), (0, 0)), constant_values=PADDING)
    return dealt[None, :, None]


def array_sums(
    path: Datapath, layout: LayerLayout, beat: Beat, order: np.ndarray, working: Value, name: str
) -> Sums:
    """`order` names a streamed layer's inputs. `working` is high a cycle ahead of each step."""
    array, facts = layout.front, layout.facts
    assert isinstance(array, Array)
    dot, loading = array.dot, path.when(beat.valid, f"{name}_load")
    held = [loading.register(value, f"{name}_input") for value in beat.values]
    reads = chunk_inputs(array, order, len(held))
    if not array.streamed:
        dealt = reads[0, :, 0]
        padded = [*held, Const(0, facts.x_bits)]
        choices = [Cat(padded[index] for index in row) for row in dealt.tolist()]
        chosen = path.in_turn(choices, path.delay(working, 1, f"{name}_picking"), name)
        held = split(chosen, dot.inputs)

    weights = node_weights(layout, reads)
    if facts.metric:
        bits = lane_bits(weights.reshape(array.steps, array.lanes, -1), facts.gap_bits)
        surplus = dot.chain_excess if facts.metric == "l2" else 0
        excess = np.full(weights.shape[:-1], surplus)
    else:
        bits, excess = dot.encode(weights)
    reading = path.delay(working, pick_cycles(array.choices), f"{name}_reading")
    bits = bits.reshape(array.steps, array.lanes, -1)
    words = path.words(reading, bits, f"{name}_weights", array.block_ram)

    sums: list[Value] = []
    width, silent = array.lanes // array.blocks, layout.silent_lanes
    for block in range(array.blocks):
        inputs = held[block * dot.inputs : (block + 1) * dot.inputs]
        lanes = range(block * width, (block + 1) * width)
        if facts.metric:
            sums += [_distance(path, layout, inputs, words[lane], name) for lane in lanes]
            continue
        shared, constant = DotInputs(path, dot, inputs, name), array.steps == 1
        sums += [
            Const(0, 1) if silent[lane] else shared.times(words[lane], constant=constant)
            for lane in lanes
        ]
    return Sums(sums, excess.sum(axis=1).reshape(array.beats, array.lanes) * ~silent)


def _distance(
    path: Datapath, layout: LayerLayout, inputs: list[Value], centre: Value, name: str
) -> Value:
    assert isinstance(layout.front, Array)
    dot, bits, gaps = layout.front.dot, layout.facts.gap_bits, []
    for x, c in zip(inputs, split(centre, len(inputs)), strict=True):
        difference = path.register((x - c)[: bits + 1], f"{name}_difference")
        below = difference[-1]
        size = (difference[:-1] ^ below.replicate(bits)) + below
        gaps.append(path.register(size[:bits], f"{name}_gap"))
    if layout.facts.metric == "l1":
        return add_all(path, [Term.of(gap) for gap in gaps], name)
    if layout.facts.metric == "linf":
        return _largest(path, gaps, f"{name}_largest")
    fields = [resized(gap, dot.weight_bits) for gap in gaps[: dot.dsp_inputs]]
    word = path.wire(Cat(*fields, *gaps[dot.dsp_inputs :]), f"{name}_gaps")
    return DotInputs(path, dot, gaps, name).times(word)


def _largest(path: Datapath, values: list[Value], name: str) -> Value:
    """After `tree_cycles`."""
    while len(values) > 1:
        pairs = zip(values[::2], values[1::2], strict=False)
        larger = [Mux(is_greater(path, path.fabric, a, b, name), a, b) for a, b in pairs]
        odd = [path.delay(value, 1, f"{name}_odd") for value in values[2 * len(larger) :]]
        values = [*(path.register(value, name) for value in larger), *odd]
    return values[0]


def window_sums(path: Datapath, layout: LayerLayout, beat: Beat, working: Value, name: str) -> Sums:
    window, bits = layout.front, layout.facts.x_bits
    assert isinstance(window, Window)
    taps, cells = window.taps, _moving_register(path, window, beat, working, name)

    def tapped(kernel: int, offset: int, signs: list[int]) -> Value:
        """A negative tap takes the complement, which is too large by a constant."""
        places = ((taps.positions[kernel] + offset) % taps.inputs).tolist()
        return Cat(
            (Const(0, bits), cells[place], ~cells[place])[sign]
            for sign, place in zip(signs, places, strict=True)
        )

    picking, sums = path.delay(working, 1, f"{name}_picking"), list[Value]()
    for offset in window.offsets.tolist():
        for kernels in window.kernels.order(repeat=True).T.tolist():
            signs, adders = taps.signs[kernels], layout.facts.tap_adders()
            if len(kernels) == 1:  # with no multiplexer to invert a tap, the adders' own LUTs do
                signs, adders = abs(signs), layout.facts.tap_adders(tuple(signs[0].tolist()))
            choices = [
                path.wire(tapped(kernel, offset, own), f"{name}_taps")
                for kernel, own in zip(kernels, signs.tolist(), strict=True)
            ]
            word = path.in_turn(choices, picking, name)
            sums.append(through(path, adders, name, bits=word)["sum"])
    negatives = (taps.node_signs < 0).sum(axis=1)[window.order(repeat=True)]
    return Sums(sums, negatives * ((1 << bits) - 1))


def _moving_register(
    path: Datapath, window: Window, beat: Beat, working: Value, name: str
) -> list[Value]:
    """Each cell has only the sources that can bring it a value which some tap will see."""
    count, (amounts, made), sources = window.taps.inputs, window.moves, window.sources
    width, first = len(beat.values[0]), int(window.taps.rotations[0])
    cells = [Signal(width, name=f"{name}_cell{i}", reset_less=True) for i in range(count)]
    move, changing = Const(0, 1), beat.valid
    if len(amounts):
        leaving = path.wire(working & path.count(working, window.choices, f"{name}_stay")[1], name)
        moving = path.delay(leaving, 1, f"{name}_moving")
        changing = beat.valid | moving if window.choices > 1 else Const(1, 1)
    if len(amounts) > 1:
        codes = lane_bits(np.append(made, 0)[:, None], (len(amounts) - 1).bit_length())
        move = path.words(leaving, codes, f"{name}_moves")[0]
    register = path.when(changing, f"{name}_cells")
    for index in np.flatnonzero(sources.any(axis=0)).tolist():
        value = beat.values[(index + first) % count]
        if len(used := np.flatnonzero(sources[1:, index])):
            origins = (index + np.where(sources[1:, index], amounts, amounts[used[0]])) % count
            moved = [cells[origin] for origin in origins.tolist()]
            taken = select(moved, move) if len(used) > 1 else moved[0]
            value = Mux(beat.valid, value, taken) if sources[0, index] else taken
        register.update(cells[index], value)
    return list(cells)
