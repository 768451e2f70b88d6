"""Where the `memory` architecture keeps each table, and the cycles that it then takes."""

from dataclasses import dataclass

from hwnn.cores.memory.lane import LaneShape
from hwnn.cores.memory.learning import write_delay
from hwnn.gateware.argmax import argmax_cycles
from hwnn.gateware.plan import Timing
from hwnn.gateware.popcount import popcount_cycles
from hwnn.layers.rams.counters import BloomTables
from hwnn.network.base import Network


@dataclass(frozen=True, eq=False)
class MemoryLayout:
    """Where the tables go. It is all that cost and timing need, and is quick to work out."""

    network: Network
    lut_size: int
    steps: int
    lanes: tuple[LaneShape, ...]
    largest_count: int  # 1 under a fixed threshold, where a word holds votes, not counts
    reloadable: bool = False
    learning: bool = False

    @property
    def holds_counts(self) -> bool:
        return self.learning or self.network.last.bleaching.dynamic

    @property
    def filters(self) -> BloomTables | None:
        tables = self.network.last.tables
        return tables if isinstance(tables, BloomTables) else None

    @property
    def turns(self) -> int:
        """The cycles of a step: one for each hash of a Bloom filter."""
        return 1 if self.filters is None else len(self.filters.hashes)

    @property
    def round_cycles(self) -> int:
        return self.steps * self.turns

    @property
    def settling_cycles(self) -> int:
        """From a cycle of the learning round to its write."""
        return 1 + self.read_cycles + write_delay(self.turns)

    @property
    def counter_bits(self) -> int:
        return self.largest_count.bit_length()

    def classes_of(self, lane: LaneShape) -> range:
        if self.network.last.owners is None:
            return range(len(self.network.classes))
        owner = int(self.network.last.owners[lane.tables[0]])
        return range(owner, owner + 1)

    @property
    def lanes_per_class(self) -> list[int]:
        counts = [0] * len(self.network.classes)
        for lane in self.lanes:
            for index in self.classes_of(lane):
                counts[index] += 1
        return counts

    @property
    def read_cycles(self) -> int:
        return 2 if self.filters or any(lane.displacements for lane in self.lanes) else 1

    @property
    def count_cycles(self) -> int:
        return popcount_cycles(set(self.lanes_per_class), self.lut_size)

    @property
    def timing(self) -> Timing:
        rule, classes = self.network.last.bleaching, len(self.network.classes)
        # Beside these: a cycle each to vote, to accumulate and to leave.
        cycles = self.round_cycles
        latency = cycles + self.read_cycles + self.count_cycles + argmax_cycles(classes) + 3
        learning = self.learning * (cycles + self.settling_cycles + (not rule.dynamic))
        if not rule.dynamic:
            return Timing(latency, cycles, learning=learning)
        lowest = 1 if self.reloadable else rule.threshold
        most_raises = max(0, self.largest_count + 1 - lowest) if classes > 1 else 0
        return Timing(latency + 1, latency + 1, cycles, most_raises, learning)
