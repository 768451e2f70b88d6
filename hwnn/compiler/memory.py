"""Plan and price the `memory` architecture."""

import heapq
from collections.abc import Iterator
from functools import partial

import numpy as np

from hwnn.compiler.candidate import Candidate
from hwnn.compiler.logic import encoder_cost
from hwnn.compiler.perfect_hash import HIGHEST_LOAD, bucket_bits, hashed_lane
from hwnn.compiler.target import COMFORTABLE_SHARE, Target
from hwnn.gateware.lane import Lane, LaneShape
from hwnn.gateware.memory_core import MemoryLayout, MemoryPlan
from hwnn.network import cost
from hwnn.network.cost import Cost
from hwnn.network.ram import RamNetwork
from hwnn.wire.bits import from_bits, to_bits

ADVICE = (
    "Train with a smaller tuple_size, bits_per_feature or counter_bits, with mapping=shared, "
    "or with a fixed bleaching threshold"
)
LONGEST_DIRECT_KEY = 24
MOST_STEPS = 256  # a wider multiplexer would not meet the clock


def candidates(network: RamNetwork, target: Target) -> Iterator[Candidate]:
    """From a lane for each table to a lane for each class."""
    entries, largest_count = [], 1
    for table in range(len(network.mapping)):
        stored = _stored(network, table)[1]
        entries.append(len(stored))
        largest_count = max(largest_count, int(stored.max(initial=0)))
    tables = int(network.rams_per_class.max())
    for steps in sorted({-(-tables // lanes) for lanes in _lane_counts(tables)}):
        if steps <= MOST_STEPS:
            layout = _layout(network, target, steps, entries, largest_count)
            stages = _stages(layout, target)
            yield Candidate("memory", layout.timing, stages, partial(_plan, layout), ADVICE)


def default(options: list[Candidate], target: Target) -> Candidate:
    """Of those that fit comfortably, the best trade: size counts twice as much as latency."""

    def merit(candidate: Candidate) -> tuple[float, float]:
        crowding = max(target.share(candidate.cost), COMFORTABLE_SHARE)
        return crowding, target.size(candidate.cost)[1] ** 2 * candidate.timing.latency

    return min(options, key=merit)


def _lane_counts(tables: int) -> set[int]:
    return {
        *range(1, min(tables, 8) + 1),
        *np.geomspace(1, tables, 16).round().astype(int).tolist(),
    }


def _stored(network: RamNetwork, table: int) -> tuple[np.ndarray, np.ndarray]:
    """The entries that can ever vote: their counts, or just their votes under a fixed threshold."""
    addresses, counters = network.tables.entries(table)
    votes = counters >= network.bleaching.threshold
    voting = votes.any(axis=1)
    values = counters * votes if network.bleaching.dynamic else votes.view(np.uint8)
    return addresses[voting], values[voting]


def _layout(
    network: RamNetwork, target: Target, steps: int, entries: list[int], largest_count: int
) -> MemoryLayout:
    groups: dict[int, list[int]] = {}
    for table in range(len(entries)):
        groups.setdefault(0 if network.owners is None else network.owners[table], []).append(table)
    columns = len(network.classes) if network.owners is None else 1
    key_bits = network.tuple_size + (steps - 1).bit_length()
    lanes = tuple(
        _lane_shape(
            target,
            tables,
            sum(entries[table] for table in tables),
            steps << network.tuple_size,
            key_bits,
            columns * largest_count.bit_length(),
        )
        for group in groups.values()
        for tables in _balance(group, entries, steps)
    )
    return MemoryLayout(network, target.lut_size, steps, lanes, largest_count)


def _balance(tables: list[int], entries: list[int], steps: int) -> list[tuple[int, ...]]:
    """Deal the tables, largest first, each to the emptiest lane that has a step left."""
    lanes: list[list[int]] = [[] for _ in range(-(-len(tables) // steps))]
    open_lanes = [(0, 0, lane) for lane in range(len(lanes))]
    for table in sorted(tables, key=lambda table: -entries[table]):
        load, count, lane = heapq.heappop(open_lanes)
        lanes[lane].append(table)
        if count + 1 < steps:
            heapq.heappush(open_lanes, (load + entries[table], count + 1, lane))
    return [tuple(sorted(lane)) for lane in lanes]


def _lane_shape(
    target: Target, tables: tuple[int, ...], entries: int, keys: int, key_bits: int, value_bits: int
) -> LaneShape:
    options = []
    if key_bits <= LONGEST_DIRECT_KEY:
        options.append(LaneShape(tables, target.store(keys, value_bits), None))
    least_depth = max(16, int(entries / HIGHEST_LOAD) + 4)
    whole = 1 << (least_depth - 1).bit_length()
    for grain in (whole // 16, whole // 8, whole // 4, whole):
        depth = -(-least_depth // grain) * grain
        # Homes stay below the depth, so no two share a slot; the tag must also hold the bucket.
        home_bits = min(depth.bit_length() - 1, key_bits - bucket_bits(entries))
        if home_bits > 0:
            words = target.store(depth, value_bits + key_bits - home_bits)
            displacements = target.store(1 << bucket_bits(entries), words.address_bits)
            options.append(LaneShape(tables, words, displacements, home_bits))
    options = options or [LaneShape(tables, target.store(keys, value_bits), None)]
    return min(
        reversed(options),  # of equal costs the deepest, which is quickest to fill
        key=lambda lane: target.size(cost.total(_lane_costs(lane, key_bits, target))),
    )


def _lane_costs(lane: LaneShape, key_bits: int, target: Target) -> tuple[Cost, Cost]:
    """The cost of a lane's memories, and of its hash."""
    memories = target.store_cost(lane.words)
    if lane.displacements is None:
        return memories, Cost()
    home_bits, size = lane.home_bits, target.lut_size
    mixing, tag_bits = home_bits + lane.displacements.address_bits, key_bits - home_bits
    mix = sum(cost.gate_luts(1 + (key_bits - row) // 2, size) for row in range(mixing))
    hashing = Cost(
        mix + lane.words.address_bits + cost.gate_luts(2 * tag_bits + 1, size),
        key_bits + tag_bits + 1,
    )
    return memories + target.store_cost(lane.displacements), hashing


def _stages(layout: MemoryLayout, target: Target) -> dict[str, Cost]:
    network, size = layout.network, target.lut_size
    classes, width, dynamic = (
        len(network.classes),
        network.score_fields.width,
        network.bleaching.dynamic,
    )
    key_bits = network.tuple_size + (layout.steps - 1).bit_length()
    lanes = [_lane_costs(lane, key_bits, target) for lane in layout.lanes]
    selecting = [Cost(cost.mux_luts(len(lane.tables), size), 1) for lane in layout.lanes]
    vote = Cost(cost.compare_luts(layout.counter_bits + 1, size) if dynamic else 0, 1)
    score_stages = target.scores * (cost.argmax_cycles(classes) + dynamic)
    sequencer = Cost(8 + layout.counter_bits * dynamic + (layout.steps - 1).bit_length(), 12)
    return {
        "encoder": encoder_cost(network, size),
        "addresses": cost.total(selecting) * network.tuple_size
        + cost.total(lane[1] for lane in lanes),
        "tables": cost.total(lane[0] for lane in lanes),
        "votes": vote * sum(layout.lanes_per_class),
        "popcounts": cost.popcount_cost(layout.lanes_per_class, size)
        + Cost(layout.steps > 1, 1) * (classes * width),
        "argmax": cost.argmax_cost(classes, width, size, ties=dynamic)
        + Cost(ff=classes * width * score_stages),
        "handshake": cost.handshake_cost(layout.timing.latency - layout.steps) + sequencer,
    }


def _plan(layout: MemoryLayout) -> MemoryPlan:
    return MemoryPlan(layout, tuple(_fill(layout, shape) for shape in layout.lanes))


def _fill(layout: MemoryLayout, shape: LaneShape) -> Lane:
    network, step_bits = layout.network, (layout.steps - 1).bit_length()
    addresses, counts = zip(*(_stored(network, table) for table in shape.tables), strict=True)
    steps = np.repeat(np.arange(len(addresses), dtype=np.uint64), list(map(len, addresses)))
    fields = np.column_stack([np.concatenate(addresses), steps])
    keys = to_bits(fields, np.array([network.tuple_size, step_bits]))
    values = to_bits(np.concatenate(counts), layout.counter_bits)
    if shape.displacements is not None:
        return hashed_lane(shape, keys, values)
    words = np.zeros((shape.words.depth, shape.words.width), np.uint8)
    words[from_bits(keys, keys.shape[1])[:, 0]] = values
    return Lane(shape, words)
