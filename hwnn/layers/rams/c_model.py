"""RAMs in C. Under a fixed threshold only the votes are kept, eight to a byte."""

from typing import Any

from hwnn.layers.rams.counters import BloomTables, SparseTables
from hwnn.layers.rams.layer import Rams
from hwnn.layers.tables.c_model import addressing
from hwnn.network.layer import Values
from hwnn.network.routine import Routine, smallest_type

CODE_BYTES = {"dense": 100, "sparse": 190, "bloom": 190}
BLEACHING_CODE_BYTES = 130


def routine(layer: Rams, inputs: Values) -> Routine:
    wired, stored, rule = addressing(layer.mapping, inputs), layer.tables, layer.bleaching
    counters = stored.counters if rule.dynamic else (stored.counters >= rule.threshold).view("u1")
    tables: dict[str, Any] = wired.tables | {"counter": counters, "first_sum": layer.first_sums}
    if not rule.dynamic:
        tables |= {"worth": layer.vote_worths, "bias": layer.biases}
    if isinstance(stored, SparseTables):
        tables |= {"start": stored.starts, "key": stored.addresses}
    elif isinstance(stored, BloomTables):
        tables["hash"] = stored.hashes
    columns, kind = counters.shape[-1], smallest_type(0, counters.max(initial=0))
    return Routine(
        tables,
        wired.code_bytes
        + CODE_BYTES[stored.storage]
        + (BLEACHING_CODE_BYTES if rule.dynamic else 0),
        wired.values | {"columns": columns, "counter_type": f"{kind}_t"},
        kind.itemsize * columns * (len(stored) if rule.dynamic else 1),
    )
