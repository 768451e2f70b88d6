"""Where the `memory` architecture keeps each table, and the cycles that it then takes."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

from hwnn.cores.memory.lane import LaneShape
from hwnn.cores.memory.learning import write_delay
from hwnn.cores.memory.parts import round_part
from hwnn.cores.target import Target
from hwnn.gateware.plan import Timing
from hwnn.layers.rams.counters import BloomTables
from hwnn.netlist.fabric import Fabric
from hwnn.netlist.parts import Part, head_part, sum_part
from hwnn.network.base import Network


@dataclass(frozen=True, eq=False)
class MemoryLayout:
    """Where the tables go. It is all that cost and timing need, and is quick to work out."""

    network: Network
    fabric: Fabric
    sum_bits: int  # of the network that was built; one that is loaded later may need fewer
    steps: int
    lanes: tuple[LaneShape, ...]
    largest_count: int  # 1 under a fixed threshold, where a word holds votes, not counts
    reloadable: bool = False
    learning: bool = False

    @classmethod
    def of(
        cls, network: Network, target: Target, steps: int, lanes: Iterable[LaneShape], largest: int
    ) -> "MemoryLayout":
        fabric, features = target.family.fabric, (target.reloadable, target.learning)
        return cls(network, fabric, network.last.sum_bits, steps, tuple(lanes), largest, *features)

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
            return range(self.network.last.sums)
        owner = int(self.network.last.owners[lane.tables[0]])
        return range(owner, owner + 1)

    @cached_property
    def vote_worths(self) -> list[tuple[int, ...]]:
        """For each sum, the worth of the vote of each lane that serves it."""
        worths: list[list[int]] = [[] for _ in range(self.network.last.sums)]
        for lane in self.lanes:
            for index in self.classes_of(lane):
                worths[index].append(int(self.network.last.vote_worths[lane.tables[0]]))
        return list(map(tuple, worths))

    @cached_property
    def count_parts(self) -> dict[tuple[int, ...], Part]:
        """The adders of one step's votes, by their worths. All take the same cycles."""
        parts = {worths: sum_part(self.fabric, worths) for worths in self.vote_worths}
        cycles = max(part.cycles for part in parts.values())
        return {worths: part.taking(cycles) for worths, part in parts.items()}

    @property
    def head(self) -> Part:
        network, rule = self.network, self.network.last.bleaching
        if rule.dynamic:
            return round_part(self.fabric, network.score_fields, int(rule.stop_score))
        return head_part(self.fabric, network.readout)

    @property
    def read_cycles(self) -> int:
        return 2 if self.filters or any(lane.displacements for lane in self.lanes) else 1

    @property
    def count_cycles(self) -> int:
        return self.count_parts[self.vote_worths[0]].cycles

    @property
    def timing(self) -> Timing:
        rule, classes = self.network.last.bleaching, len(self.network.classes)
        # Beside these: a cycle each to vote, to accumulate and to leave.
        cycles = self.round_cycles
        latency = cycles + self.read_cycles + self.count_cycles + self.head.cycles + 3
        learning = cycles + self.settling_cycles + (not rule.dynamic) if self.learning else 0
        if not rule.dynamic:
            return Timing(latency, cycles, learning=learning)
        lowest = 1 if self.reloadable else rule.threshold
        most_raises = max(0, self.largest_count + 1 - lowest) if classes > 1 else 0
        return Timing(latency + 1, latency + 1, cycles, most_raises, learning)
