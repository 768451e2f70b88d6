"""Inputs that make faults show, generated from the network alone."""

from typing import NamedTuple

import numpy as np

from hwnn.netlist.fabric import Fabric
from hwnn.netlist.one_clock import lower
from hwnn.network.base import Network
from hwnn.network.coverage import Coverage
from hwnn.network.heads import leads
from hwnn.network.search import close_calls, covering, offspring
from hwnn.protocol.beats import Interface
from hwnn.verify.cell_vectors import CellEntries, cell_entries

MOST_VECTORS = 20_000
SOUGHT_FOR_EACH, FEWEST_SOUGHT = 4, 128  # some to spare, so that the best can be chosen
STUCK_TRIES = 8  # of which the surest is kept, since a close call would raise the flag anyway
MOST_MIXTURES = 8000
MOST_CODES = 1 << 24  # in all generated vectors together
MOST_READS = 1 << 23  # of entries, in the search for those of deep layers


class Logic(NamedTuple):
    """How a one-clock core was lowered."""

    interface: Interface
    fabric: Fabric
    ways: int


def generate(
    network: Network, logic: Logic | None = None, played: int | None = None
) -> dict[str, np.ndarray]:
    """Groups of codes, by what they aim at. Within a group, the most telling come first.

    If only so many will be `played`, the searches are cut down to match.
    """
    random = np.random.default_rng(0)
    top = network.coder.top_codes.astype(np.int64)
    sought = MOST_VECTORS if played is None else max(FEWEST_SOUGHT, SOUGHT_FOR_EACH * played)
    most = min(sought, MOST_VECTORS, MOST_CODES // len(top))
    groups = {
        "range ends": np.vstack([0 * top, top, random.integers(0, 2, (14, len(top))) * top]),
        "random": random.integers(0, top + 1, (32, len(top))),
    }
    modules, unreached = [layer.module("vectors") for layer in network.layers], []
    for index, module in enumerate(modules):
        groups |= (aimed := module.aimed(network, index, random, most))
        if not aimed and hasattr(module, "wanted"):
            unreached.append(index)
    groups = {name: codes.astype(network.coder.code_type) for name, codes in groups.items()}

    def pool() -> np.ndarray:
        return np.vstack(list(groups.values()))

    # No input can be worked out for a layer far from the codes, so its entries are searched for.
    if (coverage := Coverage(network, unreached)).unread:
        tried = MOST_READS // max(layer.row_cells() for layer in network.layers)
        groups["deep entries"] = covering(network, pool(), random, coverage.news, most // 8, tried)
    if len(network.classes) > 1:
        groups["ties"] = close_calls(network, pool(), random, most // 8)
    if network.watches:
        groups["stuck channels"] = _stuck(network, pool(), random)
    if hasattr(modules[-1], "bred"):
        groups |= modules[-1].bred(network, pool(), random, most // 8)
    if logic:
        tables = CellEntries(lower(network, *logic), logic.interface)
        groups["LUT entries"] = cell_entries(network, tables, pool(), random, most // 8)
    return groups


def _stuck(network: Network, pool: np.ndarray, random: np.random.Generator) -> np.ndarray:
    """For each watched channel, a row in which it stands still, and one where it just moves."""
    windows = pool[random.integers(len(pool), size=(len(network.watched), 2, STUCK_TRIES))]
    for channel, own in zip(network.watched, windows, strict=True):
        steps = own.reshape(2, STUCK_TRIES, network.steps, -1)[..., channel]
        steps[:] = steps[..., :1]
        steps[1, :, 0] ^= 1
    scores = network.evaluate(windows.reshape(-1, pool.shape[1])).scores
    surest = leads(scores, network.classes).reshape(-1, STUCK_TRIES).argmax(axis=1)
    return windows.reshape(len(surest), STUCK_TRIES, -1)[np.arange(len(surest)), surest]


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
