"""Inputs that make faults show, generated from the network alone."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from hwnn.netlist.fabric import Fabric
from hwnn.netlist.one_clock import lower
from hwnn.network.base import Network
from hwnn.network.layered.network import LayeredNetwork
from hwnn.network.ram.network import RamNetwork
from hwnn.network.scan.network import ScanNetwork
from hwnn.protocol.beats import Interface
from hwnn.verify.bleached_vectors import bleached_entries
from hwnn.verify.bred_vectors import close_calls, offspring
from hwnn.verify.cell_vectors import Tables, cell_entries
from hwnn.verify.layered_vectors import layered_vectors
from hwnn.verify.ram_vectors import ram_vectors
from hwnn.verify.scan_vectors import scan_vectors

MOST_VECTORS = 20_000
MOST_MIXTURES = 8000
MOST_CODES = 1 << 24  # in all generated vectors together

# By network type: (network, random generator, most vectors) -> groups of codes, by name.
AIMED: dict[type[Network], Callable[[Any, np.random.Generator, int], dict[str, np.ndarray]]] = {
    RamNetwork: ram_vectors,
    LayeredNetwork: layered_vectors,
    ScanNetwork: scan_vectors,
}


class Logic(NamedTuple):
    """How a one-clock core was lowered."""

    interface: Interface
    fabric: Fabric
    ways: int


def generate(network: Network, logic: Logic | None = None) -> dict[str, np.ndarray]:
    """Groups of codes, by what they aim at. Within a group, the most telling come first."""
    random = np.random.default_rng(0)
    top = network.coder.top_codes.astype(np.int64)
    most = min(MOST_VECTORS, MOST_CODES // len(top))
    groups = {
        "range ends": np.vstack([0 * top, top, random.integers(0, 2, (14, len(top))) * top]),
        "random": random.integers(0, top + 1, (32, len(top))),
        **AIMED[type(network)](network, random, most),
    }
    groups = {name: codes.astype(network.coder.code_type) for name, codes in groups.items()}
    if len(network.classes) > 1:
        groups["ties"] = close_calls(network, np.vstack(list(groups.values())), random, most // 8)
        if isinstance(network, RamNetwork) and network.bleaching.dynamic:
            pool = np.vstack(list(groups.values()))
            groups["bleached entries"] = bleached_entries(network, pool, random, most // 8)
    if logic:
        tables = Tables(lower(network, *logic), logic.interface)
        pool = np.vstack(list(groups.values()))
        groups["LUT entries"] = cell_entries(network, tables, pool, random, most // 8)
    return groups


def mixtures(network: Network, groups: dict[str, np.ndarray], count: int) -> np.ndarray:
    """Vectors of the groups, crossed with one another and nudged."""
    random, parts = np.random.default_rng(1), [codes for codes in groups.values() if len(codes)]
    pool = np.vstack([codes[random.integers(len(codes), size=256)] for codes in parts])
    return offspring(
        network, pool, random, min(count, MOST_MIXTURES, MOST_CODES // 16 // pool.shape[1])
    )


def thin(groups: dict[str, np.ndarray], most: int) -> dict[str, np.ndarray]:
    """At most `most` vectors, shared evenly among the groups."""
    kept = {}
    for number, name in enumerate(sorted(groups, key=lambda name: len(groups[name]))):
        kept[name] = groups[name][: most // (len(groups) - number)]
        most -= len(kept[name])
    return {name: kept[name] for name in groups}
