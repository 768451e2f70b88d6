"""A `memory` plan from what a build folder keeps of it. No price plays a part."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hwnn.cores.memory.dealing import contents_of, deal
from hwnn.cores.memory.engine import MemoryPlan
from hwnn.cores.memory.lane import Lane, LaneShape
from hwnn.cores.memory.layout import MemoryLayout
from hwnn.cores.memory.words import filled, refilled, whole_tables
from hwnn.cores.target import Target
from hwnn.limits import SPARSE_HEADROOMS
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.targets.store import Store


def restore(
    network: Network, target: Target, interface: Interface, stored: dict[str, Any]
) -> MemoryPlan:
    shapes = tuple(
        LaneShape(
            tuple(lane["tables"]),
            Store(**lane["words"]),
            lane["displacements"] and Store(**lane["displacements"]),
            lane["home_bits"],
            lane["short"],
        )
        for lane in stored["lanes"]
    )
    layout = MemoryLayout.of(network, target, stored["steps"], shapes, stored["largest_count"])
    if not target.reloadable:
        return filled(layout)
    # A running board has these hashes in its logic, so they are kept and not searched for again.
    lanes = tuple(
        Lane(shape, np.zeros(0), **{name: _matrix(rows) for name, rows in kept["hashes"].items()})
        for shape, kept in zip(shapes, stored["lanes"], strict=True)
    )
    return refilled(MemoryPlan(layout, lanes), network, network)


def _matrix(rows: list[str]) -> Any:
    return np.array([list(map(int, row)) for row in rows], np.uint8)


def recovered(network: Network, target: Target, report: Any) -> Iterator[MemoryPlan]:
    """The regions of the word port give each memory's shape, and so each lane's."""
    steps, regions = report["plan"]["steps"], report["interface"]["words"]["regions"]
    stores = {name: target.ram(depth, width) for name, depth, width in regions}
    entries, largest_count = contents_of(network, target)
    value_bits = network.last.tables.counters.shape[-1] * largest_count.bit_length()
    key_bits = network.last.tuple_size + (steps - 1).bit_length()
    whole = whole_tables(network, True)
    for headroom in (1,) if whole else SPARSE_HEADROOMS:
        shapes = []
        for number, tables in enumerate(deal(network, entries, headroom, steps)):
            words, hashed = stores[f"lane{number}"], stores.get(f"lane{number}_hash")
            home_bits = value_bits + key_bits - words.width if hashed else 0
            shapes.append(
                LaneShape(tables, words, hashed, home_bits, whole and len(tables) < steps)
            )
        yield filled(MemoryLayout.of(network, target, steps, shapes, largest_count))
