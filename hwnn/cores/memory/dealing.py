"""Which tables share a lane. Folders of report format 1 rely on this staying as it is."""

import heapq

from hwnn.arithmetic import ceil_div
from hwnn.cores.memory.words import stored
from hwnn.cores.target import Target
from hwnn.network.base import Network


def contents_of(network: Network, target: Target) -> tuple[list[int], int]:
    """Each table's entries, and the largest count that a word must hold."""
    entries, largest_count = [], 1
    for table in range(len(network.last.mapping)):
        counts = stored(network, table, target.learning)[1]
        entries.append(len(counts))
        largest_count = max(largest_count, int(counts.max(initial=0)))
    if target.learning or (target.reloadable and network.last.bleaching.dynamic):
        largest_count = (1 << network.last.counter_bits) - 1
    return entries, largest_count


def deal(
    network: Network, entries: list[int], headroom: float, steps: int
) -> list[tuple[int, ...]]:
    """The tables of each lane. Those of different sums or worths never share one."""
    rams, groups = network.last, dict[tuple[int, int], list[int]]()
    for table, key in enumerate(zip(rams.first_sums, rams.vote_worths, strict=True)):
        groups.setdefault(key, []).append(table)
    room = [int(headroom * count) for count in entries]
    return [tables for group in groups.values() for tables in _balance(group, room, steps)]


def _balance(tables: list[int], entries: list[int], steps: int) -> list[tuple[int, ...]]:
    """Give the tables, largest first, each to the emptiest lane that has a step left."""
    lanes: list[list[int]] = [[] for _ in range(ceil_div(len(tables), steps))]
    open_lanes = [(0, 0, lane) for lane in range(len(lanes))]
    for table in sorted(tables, key=lambda table: -entries[table]):
        load, count, lane = heapq.heappop(open_lanes)
        lanes[lane].append(table)
        if count + 1 < steps:
            heapq.heappush(open_lanes, (load + entries[table], count + 1, lane))
    return [tuple(sorted(lane)) for lane in lanes]
