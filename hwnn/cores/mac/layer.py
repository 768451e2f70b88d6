"""One layer: sums, accumulators, the multiplier and shift, and the activation."""

from collections.abc import Sequence

import numpy as np
from amaranth import Mux, Shape, Signal, Value

from hwnn.cores.mac.beta import Beta
from hwnn.cores.mac.datapath import Beat, Datapath
from hwnn.cores.mac.dot import Dot, DotInputs
from hwnn.cores.mac.front import Sums, array_sums, lane_bits, window_sums
from hwnn.cores.mac.layout import LayerLayout, Window
from hwnn.cores.mac.sums import add_plus_one, clipped, resized, shape_of
from hwnn.gateware.parts import is_greater
from hwnn.layers.neurons.activations import Lookup


def layer(path: Datapath, layout: LayerLayout, beat: Beat, order: np.ndarray, name: str) -> Beat:
    """`order` [beats, lanes] names the inputs of a streamed layer; others get them all at once."""
    front = layout.front
    working = path.wire(beat.valid | path.busy(beat.valid, front.burst, f"{name}_busy"), name)
    if isinstance(front, Window):
        sums = window_sums(path, layout, beat, working, name)
    else:
        sums = array_sums(path, layout, beat, order, working, name)
    coming = path.delay(working, layout.sum_cycles - 1, f"{name}_coming")
    values, finishing = _accumulate(path, layout, sums, coming, name)
    done = path.delay(finishing, 1, f"{name}_done")
    if layout.scale:
        values = _scale(path, layout, values, finishing, f"{name}_scale")
        done = path.delay(done, layout.scale.cycles + 1, f"{name}_scaled")
    if path.reloading and isinstance(beta := layout.facts.layer.connections, Beta):
        values = path.reloading.shifted(path, values, beta)
    levels = [value.shift_right(int(layout.facts.layer.shift)) for value in values]
    flags = path.when(beat.valid, f"{name}_flag").register(beat.flags, f"{name}_flag")
    return Beat(
        _activate(path, layout, levels, f"{name}_activation"),
        path.delay(done, layout.activation_cycles, f"{name}_valid"),
        path.delay(flags, layout.depth - 1, f"{name}_carried"),
    )


def _accumulate(
    path: Datapath, layout: LayerLayout, sums: Sums, coming: Value, name: str
) -> tuple[list[Value], Value]:
    """Each lane's totals, and a strobe a cycle ahead of them. `coming` is one ahead of the sums."""
    front, facts = layout.front, layout.facts
    shape = shape_of(*facts.sum_range)
    starts = (facts.start[front.order(repeat=True)] - sums.excess)[: layout.start_rows]
    present = path.delay(coming, 1, f"{name}_present")
    if front.chunks == 1:
        return _offset(path, sums.values, starts, coming, shape, f"{name}_bias"), present

    chunk_ends = path.wire(coming & path.count(coming, front.ring, f"{name}_node")[1], name)
    at_last = path.count(chunk_ends, front.chunks, f"{name}_chunk")[1]
    at_first = path.first_of(chunk_ends, at_last, name)
    first = path.delay(at_first, 1, f"{name}_starting")
    finishing = path.delay(coming & at_last, 1, f"{name}_finishing")
    if facts.metric == "linf":
        largest = [_largest(path, value, first, name) for value in sums.values]
        totals = _offset(path, largest, starts, finishing, shape, f"{name}_bias")
        return totals, path.delay(finishing, 1, f"{name}_largest_done")

    surplus = np.where(layout.constant_lanes, 0, front.chunks)  # each addition adds one too many
    words = path.words(coming & at_first, lane_bits(starts - surplus, shape.width), f"{name}_bias")
    turning, totals = path.when(present, f"{name}_turning"), list[Value]()
    for value, start, constant in zip(sums.values, words, layout.constant_lanes, strict=True):
        if constant:
            totals.append(start.as_signed() if shape.signed else start)
            continue
        total = oldest = Signal(shape, name=f"{name}_total", reset_less=True)
        for _ in range(front.ring - 1):
            oldest = turning.register(oldest, f"{name}_ring")
        before = Mux(first, start, oldest.as_unsigned())
        turning.update(total, add_plus_one(value, ~before, shape.width))
        totals.append(total)
    return totals, finishing


def _largest(path: Datapath, value: Value, first: Value, name: str) -> Value:
    largest = Signal(len(value), name=f"{name}_farthest", reset_less=True)
    farther = is_greater(path, path.fabric, value, largest, name)
    path.update(largest, Mux(first | farther, value, largest))
    return largest


def _offset(
    path: Datapath,
    values: Sequence[Value],
    offsets: np.ndarray,
    coming: Value,
    shape: Shape,
    name: str,
) -> list[Value]:
    """The values plus their next row of offsets, a cycle later."""
    words = path.words(coming, lane_bits(offsets, shape.width), name)
    totals = [(value + word)[: shape.width] for value, word in zip(values, words, strict=True)]
    return [path.register(t.as_signed() if shape.signed else t, f"{name}ed") for t in totals]


def _scale(
    path: Datapath, layout: LayerLayout, values: Sequence[Value], coming: Value, name: str
) -> list[Value]:
    """(sum + bias) * m, as (sum + start) * m + (bias - start) * m, whose product is unsigned."""
    facts, dot, nodes = layout.facts, layout.scale, layout.front.order(repeat=True)
    assert dot is not None and facts.multipliers is not None
    factors = np.broadcast_to(facts.multipliers, facts.start.shape)[nodes]
    bits, excess = dot.encode(factors[..., None])
    bits = bits[:1] if len(facts.multipliers) == 1 else bits
    products = [
        DotInputs(path, dot, [value], name).times(word)
        for value, word in zip(values, path.words(coming, bits, name), strict=True)
    ]
    offsets = (facts.layer.bias - facts.start)[nodes] * factors - excess
    coming = path.delay(coming, dot.cycles, f"{name}_coming")
    return _offset(path, products, offsets, coming, shape_of(*facts.scaled_range), f"{name}_bias")


def _activate(path: Datapath, layout: LayerLayout, levels: list[Value], name: str) -> list[Value]:
    activation = layout.facts.layer.activation
    if activation is None:
        return levels
    bits = activation.level_bits
    if isinstance(activation, Lookup) and activation.wrap:
        levels = [resized(level, bits) for level in levels]
    else:
        levels = [clipped(path, level, bits, f"{name}_clipped") for level in levels]
    if not isinstance(activation, Lookup):
        return levels
    dot, fraction_bits = layout.slope, int(activation.fraction_bits)
    indices = [level[fraction_bits:] for level in levels]
    words = path.look_up(table_words(activation, dot), indices, layout.block_table, name)
    if dot is None:
        return words
    width, outputs = activation.bits + fraction_bits, []
    for level, word in zip(levels, words, strict=True):
        fraction = path.delay(level[:fraction_bits], 1, f"{name}_fraction")
        rise = DotInputs(path, dot, [fraction], name).times(word[: dot.word_bits])
        base = path.delay(word[dot.word_bits :], dot.cycles, f"{name}_base")
        outputs.append(path.register((base + rise)[fraction_bits:width], name))
    return list(outputs)


def table_words(table: Lookup, slope: Dot | None) -> np.ndarray:
    """Bits [entries, width]: a value; or a slope, then a value less that slope's excess."""
    if slope is None:
        return lane_bits(table.values[:, None], table.bits)[:, 0]
    slopes, excess = slope.encode(np.diff(table.values)[:, None])
    bases = (table.values[:-1] << int(table.fraction_bits)) - excess
    width = table.bits + int(table.fraction_bits)
    return np.hstack([slopes, lane_bits(bases[:, None], width)[:, 0]])
