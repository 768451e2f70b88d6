"""Plan and price the `memory` architecture."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.cores.architecture import Architecture, Candidate, Reloading
from hwnn.cores.memory.dealing import contents_of, deal
from hwnn.cores.memory.lane import LaneShape
from hwnn.cores.memory.layout import MemoryLayout
from hwnn.cores.memory.parts import front_part
from hwnn.cores.memory.perfect_hash import HIGHEST_LOAD, bucket_bits
from hwnn.cores.memory.stored import recovered, restore
from hwnn.cores.memory.words import (
    address_bits,
    filled,
    fixed_parts,
    refilled,
    whole_tables,
    with_room,
)
from hwnn.cores.target import COMFORTABLE_SHARE, Target
from hwnn.gateware.fitted import FITTED
from hwnn.gateware.word_port import word_port_cost
from hwnn.layers.rams.layer import Rams
from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.bits import UNUSED
from hwnn.layers.tests.layer import Tests
from hwnn.limits import SPARSE_HEADROOMS
from hwnn.netlist import cost
from hwnn.netlist.cost import Cost
from hwnn.netlist.parts import greater_part
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.bits import to_bits
from hwnn.targets.store import Store

ADVICE = (
    "Train with a smaller tuple_size, bits_per_feature or counter_bits, with mapping=shared, "
    "or with a fixed bleaching threshold"
)
BLOOM_ADVICE = "Train with a smaller memory_bits, filter_size or counter_bits"
LONGEST_DIRECT_KEY = 24
MOST_STEPS = 256  # a wider multiplexer would not meet the clock
ROOMY_SHARE = 0.9  # reloadable sparse tables get the most headroom that keeps a design within this
LEAST_ROOM = 64  # entries of a reloadable lane


def candidates(
    network: Network, target: Target, interface: Interface | None = None
) -> Iterator[Candidate]:
    """From a lane for each table to a lane for each class."""
    entries, largest_count = contents_of(network, target)
    growing = target.reloadable and not network.last.tables.fixed_size
    advice = BLOOM_ADVICE if network.last.tables.storage == "bloom" else ADVICE
    front, places = front_part(target.family.fabric, network, as_synthesised=True)
    tables = int(network.last.rams_per_class.max())
    encoder = front.cost + Cost(ff=max(places.values()))
    for headroom in SPARSE_HEADROOMS if growing else (1,):
        options = []
        for steps in sorted({ceil_div(tables, lanes) for lanes in _lane_counts(tables)}):
            if steps <= MOST_STEPS:
                layout = _layout(network, target, steps, entries, headroom, largest_count)
                stages = stage_costs(layout, target, encoder)
                options += [
                    Candidate("memory", layout.timing, stages, partial(filled, layout), advice)
                ]
        if min(target.share(option.cost) for option in options) <= ROOMY_SHARE:
            break
    yield from options


def default(options: list[Candidate], target: Target) -> Candidate:
    """Of those that fit comfortably, the best trade: size counts twice as much as latency."""
    # Reloadable tables take much the same blocks in any design, which would hide the rest.
    common = Cost(bram=-min(option.cost.bram for option in options) if target.reloadable else 0)

    def merit(candidate: Candidate) -> tuple[float, float]:
        crowding = max(target.share(candidate.cost), COMFORTABLE_SHARE)
        return crowding, target.size(candidate.cost + common)[1] ** 2 * candidate.timing.latency

    return min(options, key=merit)


def _lane_counts(tables: int) -> set[int]:
    return {
        *range(1, min(tables, 8) + 1),
        *np.geomspace(1, tables, 16).round().astype(int).tolist(),
    }


def _layout(
    network: Network,
    target: Target,
    steps: int,
    entries: list[int],
    headroom: float,
    largest_count: int,
) -> MemoryLayout:
    columns = network.last.sums if network.last.owners is None else 1
    key_bits = network.last.tuple_size + (steps - 1).bit_length()
    value_bits = columns * largest_count.bit_length()
    whole = whole_tables(network, target.reloadable)

    def shape(tables: tuple[int, ...]) -> LaneShape:
        if whole:
            words = _store(target, len(tables) << address_bits(network), value_bits)
            return LaneShape(tables, words, None, short=len(tables) < steps)
        room = sum(int(headroom * entries[table]) for table in tables)
        count = max(room, LEAST_ROOM) if target.reloadable else room
        return _lane_shape(
            target, tables, count, steps << network.last.tuple_size, key_bits, value_bits
        )

    lanes = map(shape, deal(network, entries, headroom, steps))
    return MemoryLayout.of(network, target, steps, lanes, largest_count)


def _store(target: Target, depth: int, width: int) -> Store:
    return target.ram(depth, width) if target.reloadable else target.store(depth, width)


def _lane_shape(
    target: Target, tables: tuple[int, ...], entries: int, keys: int, key_bits: int, value_bits: int
) -> LaneShape:
    options = []
    if key_bits <= LONGEST_DIRECT_KEY:
        options.append(LaneShape(tables, _store(target, keys, value_bits), None))
    least_depth = max(16, int(entries / HIGHEST_LOAD) + 4)
    whole = 1 << (least_depth - 1).bit_length()
    for grain in (whole // 16, whole // 8, whole // 4, whole):
        depth = ceil_div(least_depth, grain) * grain
        # Homes stay below the depth, so no two share a slot; the tag must also hold the bucket.
        home_bits = min(depth.bit_length() - 1, key_bits - bucket_bits(entries))
        if home_bits > 0:
            words = _store(target, depth, value_bits + key_bits - home_bits)
            displacements = _store(target, 1 << bucket_bits(entries), words.address_bits)
            options.append(LaneShape(tables, words, displacements, home_bits))
    options = options or [LaneShape(tables, _store(target, keys, value_bits), None)]
    return min(
        reversed(options),  # of equal costs the deepest, which is quickest to fill
        key=lambda lane: target.size(cost.total(_lane_costs(lane, key_bits, target))),
    )


def _lane_costs(lane: LaneShape, key_bits: int, target: Target) -> tuple[Cost, Cost]:
    """The cost of a lane's memories, and of its hash."""
    memories = target.store_cost(lane.words)
    if lane.displacements is None:
        return memories, Cost()
    if not (lane.words.block or lane.words.ram_style):
        memories = replace(memories, lut=FITTED["tagged words"] * memories.lut)
    home_bits, size = lane.home_bits, target.lut_size
    mixing, tag_bits = home_bits + lane.displacements.address_bits, key_bits - home_bits
    mix = sum(cost.gate_luts(1 + (key_bits - row) // 2, size) for row in range(mixing))
    hashing = Cost(
        mix + lane.words.address_bits + 1 + FITTED["tag match"] * tag_bits,
        key_bits + tag_bits + 1,
    )
    if target.reloadable:
        salting = cost.gate_luts(2 + (key_bits - mixing) // 2, size)
        hashing += Cost(salting, 1) * home_bits
    return memories + target.store_cost(lane.displacements), hashing


def stage_costs(layout: MemoryLayout, target: Target, encoder: Cost) -> dict[str, Cost]:
    network, size = layout.network, target.lut_size
    rams, dynamic = network.last, network.last.bleaching.dynamic
    key_bits = rams.tuple_size + (layout.steps - 1).bit_length()
    lanes = [_lane_costs(lane, key_bits, target) for lane in layout.lanes]
    filled_shares = (rams.mapping != UNUSED).mean(axis=1)  # a padded address bit costs nothing
    addresses = _bloom_hash_cost(layout) * len(lanes)
    for lane, (_, hashing) in zip(layout.lanes, lanes, strict=True):
        selecting = Cost(_selecting_luts(len(lane.tables), size), 1) * network.last.tuple_size
        addresses += (selecting + hashing) * float(filled_shares[list(lane.tables)].mean())
    vote = Cost(ff=1)
    if layout.holds_counts:
        vote += greater_part(layout.fabric, layout.counter_bits).cost + Cost(1)
    if layout.turns > 1:
        vote += Cost(1, 1)
    sums = Cost(ff=rams.sums * layout.sum_bits)
    accumulates = layout.round_cycles > 1 or (rams.biases and layout.reloadable)
    a_bit = 1 if target.family.arithmetic.shared_luts else 2  # to start a sum anew, and to add
    adding = Cost(a_bit * sums.ff if accumulates else 0)
    head = layout.head.cost if target.scores else layout.head.cost_without("scores")
    flags = 2 * (layout.timing.latency - layout.round_cycles)  # that travel with a sample
    sequencer = Cost(6 + (layout.steps - 1).bit_length(), 12 + flags)
    if dynamic:
        head += sums if target.scores else Cost()
        sequencer += Cost(layout.counter_bits + 12)
    stages = {
        "encoder": encoder,
        "addresses": addresses,
        "tables": cost.total(lane[0] for lane in lanes),
        "votes": vote * sum(map(len, layout.vote_worths)),
        "popcounts": cost.total(layout.count_parts[own].cost for own in layout.vote_worths)
        + sums
        + adding,
        "head": head,
        "handshake": sequencer,
    }
    if layout.reloadable:
        stores = [store for lane in layout.lanes for store in (lane.words, lane.displacements)]
        widths = [store.width for store in stores if store] + [layout.sum_bits] * len(rams.biases)
        depth = max(lane.words.depth for lane in layout.lanes)
        stages["word port"] = word_port_cost(widths, depth, size, reads=layout.learning)
        stages["word port"] += sums if rams.biases else Cost()
    if layout.learning:
        stages["learning"] = cost.total(_learning_cost(layout, lane) for lane in layout.lanes)
    return stages


def _selecting_luts(tables: int, lut_size: int) -> float:
    """One address bit. Past one LUT, Yosys packs a multiplexer less tightly than it could."""
    fewest = cost.mux_luts(tables, lut_size)
    return fewest * FITTED[f"multiplexer of LUT{lut_size}s"] if fewest > 1 else fewest


def _bloom_hash_cost(layout: MemoryLayout) -> Cost:
    """Of one lane."""
    if layout.filters is None:
        return Cost()
    bits, size = address_bits(layout.network), layout.fabric.lut_size
    terms = to_bits(layout.filters.hashes.reshape(-1, 1), bits).reshape(layout.turns, -1, bits)
    luts = sum(cost.gate_luts(int(count), size) for count in terms.sum(axis=1).ravel())
    return Cost(luts + bits * cost.mux_luts(layout.turns, size), bits)


def _learning_cost(layout: MemoryLayout, lane: LaneShape) -> Cost:
    width, size, classes = layout.counter_bits, layout.fabric.lut_size, len(layout.classes_of(lane))
    place, word = lane.words.address_bits, lane.words.width
    counting = width * (cost.mux_luts(classes, size) + (3 if layout.turns > 1 else 1)) + 2
    choosing = 2 * place + word * (2 + (size < 6 and classes > 1))
    waiting = (layout.turns + 1) * ((word if classes > 1 else 0) + place + width) + place + width
    return Cost(counting + choosing + 10, waiting)


def takes(network: Network, target: Target) -> bool:
    """RAMs, behind layers so shallow that they are worked out as a sample arrives."""
    return network.is_chain(Tests, *[Tables] * (len(network.layers) - 2), Rams)


ARCHITECTURE = Architecture(
    takes=takes,
    candidates=candidates,
    default=default,
    restore=restore,
    reloading=Reloading(fixed_parts, refilled, with_room, recovered),
)
