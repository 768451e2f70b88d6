"""Between a RAM network's counters and the words of the `memory` architecture."""

from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.cores.memory.engine import THRESHOLD, MemoryPlan
from hwnn.cores.memory.lane import Lane, LaneShape
from hwnn.cores.memory.layout import MemoryLayout
from hwnn.cores.memory.perfect_hash import HIGHEST_LOAD, hashed_lane, refilled_lane
from hwnn.errors import DoesNotFit, InputError
from hwnn.layers.rams.counters import BloomTables, counter_type
from hwnn.layers.rams.learning import with_counters
from hwnn.network.base import Network
from hwnn.protocol.bits import from_bits, to_bits
from hwnn.protocol.words import Contents

MOST_COUNTER_BITS = 16  # bleaching takes a round for each count that a counter could hold
MOST_WORD_BITS = 8192


def stored(network: Network, table: int, learning: bool) -> tuple[np.ndarray, np.ndarray]:
    """The entries that matter: their counts, or just their votes under a fixed threshold."""
    tables = network.last.tables
    if isinstance(tables, BloomTables):
        addresses = np.arange(tables.counters.shape[1], dtype=np.uint64)
        counters = tables.counters[table]
    else:
        addresses, counters = tables.entries(table)
    if learning:
        return addresses, counters
    votes = counters >= network.last.bleaching.threshold
    voting = votes.any(axis=1)
    values = counters * votes if network.last.bleaching.dynamic else votes.view(np.uint8)
    return addresses[voting], values[voting]


def address_bits(network: Network) -> int:
    """Of one table's words, where it has one for each address."""
    if isinstance(network.last.tables, BloomTables):
        return network.last.tables.counters.shape[1].bit_length() - 1
    return network.last.tuple_size


def whole_tables(network: Network, reloadable: bool) -> bool:
    """Whether there is a word for every address, whatever the words hold today."""
    return network.last.tables.storage == "bloom" or (reloadable and network.last.tables.fixed_size)


def with_room(network: Network, learning: bool) -> Network:
    if learning and (network.last.worths or network.last.biases or not network.is_argmax):
        raise InputError(
            "Only a classifier whose RAMs count rows learns on the chip. Use --reloadable, and "
            "load each new model."
        )
    if learning and network.last.tables.storage == "sparse":
        raise InputError(
            "Sparse tables cannot learn on the chip: they have no room for new addresses. "
            "Train with table=bloom, or with table=dense and small tuples."
        )
    width = network.last.counter_bits if learning or network.last.bleaching.dynamic else 1
    if width > MOST_COUNTER_BITS or width * network.last.tables.counters.shape[-1] > MOST_WORD_BITS:
        raise InputError(
            f"A reloadable core has counters of at most {MOST_COUNTER_BITS} bits, and words of at "
            f"most {MOST_WORD_BITS:,}. Train with a smaller counter_bits."
        )
    return network


def fixed_parts(plan: MemoryPlan, network: Network) -> dict[str, Any]:
    return fixed_of_rams(network, plan.layout.holds_counts)


def fixed_of_rams(network: Network, holds_counts: bool) -> dict[str, Any]:
    rule, described = network.last.bleaching, network.describe()
    return {
        "table": described["storage"],
        "tuple_size": network.last.tuple_size,
        "number of encoded bits": described["encoded_bits"],
        "filter_size": described.get("filter_size"),
        "number of hashes": described.get("hashes"),
        "bleaching": described["bleaching"],
        "rule for ties": (int(rule.stop_score), bool(rule.empty_round_stands)),
        "counter_bits": int(network.last.counter_bits) if holds_counts else 0,
        "thresholds": np.stack([network.layers[0].features, network.layers[0].values]),
        **({"sets of codes": repr(network.layers[0].sets)} if network.layers[0].sets else {}),
        "mapping": (network.last.mapping, network.last.owners),
        "hidden tables": network.layers[1:-1],
        "number of outputs": int(network.last.sums),
        "worths of votes": network.last.worths,
        "use of biases": "yes" if network.last.biases else "no",
        "hashes": getattr(network.last.tables, "hashes", None),
    }


def filled(layout: MemoryLayout) -> MemoryPlan:
    return MemoryPlan(layout, tuple(_fill(layout, shape) for shape in layout.lanes))


def require_sum_bits(network: Network, held: int) -> None:
    if (needed := network.last.sum_bits) > held:
        raise InputError(
            f"The model's biases make sums of {needed} bits, and the circuit holds {held}. "
            "Build it anew."
        )


def refilled(plan: MemoryPlan, built: Network, network: Network) -> MemoryPlan:
    """The same circuit with another network's counters."""
    require_sum_bits(network, plan.layout.sum_bits)
    layout = replace(plan.layout, network=network)
    return MemoryPlan(layout, tuple(_fill(layout, lane.shape, lane) for lane in plan.lanes))


def read_back(plan: MemoryPlan, contents: Contents, template: Network) -> Network:
    """The network that a learning core's words hold."""
    layout = plan.layout
    counters = np.zeros(
        template.last.tables.counters.shape, counter_type(template.last.counter_bits)
    )
    for number, lane in enumerate(layout.lanes):
        counts = from_bits(contents[f"lane{number}"], layout.counter_bits)
        counters[list(lane.tables)] = counts.reshape(len(lane.tables), *counters.shape[1:])
    threshold = int(from_bits(contents[THRESHOLD], layout.counter_bits + 1)[0, 0])
    rule = template.last.bleaching
    if threshold != min(rule.threshold, layout.largest_count + 1):
        rule = replace(rule, threshold=threshold)
    return with_counters(template, counters).with_last(bleaching=rule)


def _fill(layout: MemoryLayout, shape: LaneShape, built: Lane | None = None) -> Lane:
    network, step_bits = layout.network, (layout.steps - 1).bit_length()
    entries = (stored(network, table, layout.learning) for table in shape.tables)
    addresses, counts = zip(*entries, strict=True)
    steps = np.repeat(np.arange(len(addresses), dtype=np.uint64), list(map(len, addresses)))
    fields = np.column_stack([np.concatenate(addresses), steps])
    keys = to_bits(fields, np.array([address_bits(network), step_bits]))
    values = to_bits(np.concatenate(counts).astype(np.uint32), layout.counter_bits)
    if shape.displacements is None:
        words = np.zeros((shape.words.depth, shape.words.width), np.uint8)
        words[from_bits(keys, keys.shape[1])[:, 0]] = values
        return Lane(shape, words)
    if built is None:
        return hashed_lane(shape, keys, values, salted=layout.reloadable)
    room = int(shape.words.depth * HIGHEST_LOAD)
    if len(keys) <= room and (lane := refilled_lane(built, keys, values)):
        return lane
    raise DoesNotFit(
        f"The model's sparse tables have outgrown this build: {len(keys):,} entries cannot be "
        f"placed in a memory that holds at most {room:,}. Build this model with --reloadable, or "
        "train with table=bloom, whose size never changes."
    )
