"""The `logic` architecture: each RAM is a Boolean function, and a sample enters every clock."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Mux, Value

from hwnn.gateware.argmax import argmax
from hwnn.gateware.bleaching import is_decided
from hwnn.gateware.encoder import input_bits
from hwnn.gateware.memories import constant_words
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.plan import Engine, Plan, Timing
from hwnn.gateware.popcount import popcount
from hwnn.netlist.cost import argmax_cycles, popcount_cycles
from hwnn.network.ram.network import RamNetwork
from hwnn.protocol.bits import to_bits

WIDEST_TRUTH_TABLE = 8  # past this tuple size, a RAM matches its stored addresses one by one


@dataclass(frozen=True, eq=False)
class LogicPlan(Plan):
    architecture = "logic"

    network: RamNetwork
    lut_size: int
    thresholds: tuple[int, ...]  # one for each bleaching round; all run side by side

    @property
    def count_cycles(self) -> int:
        return popcount_cycles(set(self.network.rams_per_class), self.lut_size)

    @property
    def timing(self) -> Timing:
        choosing = argmax_cycles(len(self.network.classes)) + argmax_cycles(len(self.thresholds))
        return Timing(latency=2 + self.count_cycles + choosing, interval=1)

    def votes(self, table: int) -> tuple[np.ndarray, np.ndarray]:
        """A table's stored addresses, and their votes [rounds * columns, entries]."""
        addresses, counters = self.network.tables.entries(table)
        votes = np.concatenate([threshold <= counters.T for threshold in self.thresholds])
        voting = votes.any(axis=0)
        return addresses[voting], votes[:, voting]

    def engine(self) -> Engine:
        return LogicEngine(self)

    def describe(self) -> dict[str, Any]:
        return {"lut_size": self.lut_size, "parallel_rounds": len(self.thresholds)}


class LogicEngine(Engine):
    def __init__(self, plan: LogicPlan) -> None:
        super().__init__(plan.network)
        self._plan = plan

    def elaborate(self, platform: Any) -> Module:
        m = Module()
        plan, network = self._plan, self._plan.network
        pipe = self.pipeline(m)
        # Between samples the encoder holds still, and so does all that follows it.
        taking = Pipeline(m, pipe.wire(pipe.advance & self.sample.valid, "taking"))
        bits = input_bits(taking, network, self.feature_codes(), plan.lut_size)
        addresses = [
            pipe.wire(Cat(bits[bit] for bit in positions), f"address_{table}")
            for table, positions in enumerate(network.mapping.tolist())
        ]
        small = network.tuple_size <= WIDEST_TRUTH_TABLE
        table_votes = (self._read_truth_tables if small else self._match_entries)(pipe, addresses)

        rounds = []
        for number in range(len(plan.thresholds)):
            votes: list[list[Value]] = [[] for _ in network.classes]
            for table, by_round in enumerate(table_votes):
                for column, vote in enumerate(by_round[number]):
                    votes[column if network.owners is None else network.owners[table]].append(vote)
            rounds.append(self._round(pipe, votes, f"round{number}"))

        latency, payload = plan.timing.latency, self.answer.payload
        m.d.comb += [
            Cat(payload.outputs, payload.scores).eq(self._final_round(pipe, rounds)),
            payload.malformed.eq(pipe.delay(self.sample.payload.malformed, latency, "malformed")),
            self.answer.valid.eq(pipe.delay(self.sample.valid, latency, "valid")),
            self.sample.ready.eq(pipe.advance),
        ]
        return m

    def _by_round(self, votes: list[Value]) -> list[list[Value]]:
        columns = len(votes) // len(self._plan.thresholds)
        return [votes[start : start + columns] for start in range(0, len(votes), columns)]

    def _read_truth_tables(self, pipe: Pipeline, addresses: list[Value]) -> list[list[list[Value]]]:
        """Votes by table, round and column. Each word of the init files is one truth table."""
        truth_tables = []
        for table, address in enumerate(addresses):
            stored, votes = self._plan.votes(table)
            truth_tables.append(np.zeros((len(votes), 1 << len(address)), np.uint8))
            truth_tables[-1][:, stored] = votes
        words = iter(constant_words(pipe.m, "rams", np.concatenate(truth_tables)))
        return [
            self._by_round([next(words).bit_select(address, 1) for _ in functions])
            for address, functions in zip(addresses, truth_tables, strict=True)
        ]

    def _match_entries(self, pipe: Pipeline, addresses: list[Value]) -> list[list[list[Value]]]:
        """Votes by table, round and column. Bit i of every word belongs to stored entry i: first
        comes one word for each address bit, then one for each vote."""
        table_votes = []
        for table, address in enumerate(addresses):
            stored, votes = self._plan.votes(table)
            planes = np.concatenate([to_bits(stored[:, None], len(address)).T, votes])
            planes = planes if len(stored) else np.zeros((len(planes), 1), np.uint8)
            words = constant_words(pipe.m, f"ram{table}", planes)
            hits: Value = Const(-1, planes.shape[1])
            for bit, plane in zip(address, words, strict=False):
                hits &= Mux(bit, plane, ~plane)
            hits = pipe.wire(hits, f"hits_{table}")
            table_votes.append(
                self._by_round([(hits & mask).any() for mask in words[len(address) :]])
            )
        return table_votes

    def _round(self, pipe: Pipeline, votes: list[list[Value]], name: str) -> tuple[Value, ...]:
        """One bleaching round's answer, whether it decides, and whether any class scored."""
        plan, network = self._plan, self._plan.network
        scores = []
        for index, bits in enumerate(votes):
            bits = pipe.register_bits(bits, f"{name}_votes{index}")
            scores.append(
                popcount(pipe, bits, plan.lut_size, plan.count_cycles, f"{name}_class{index}")
            )
        winner = argmax(
            pipe, scores, f"{name}_argmax", ties=len(plan.thresholds) > 1, lut_size=plan.lut_size
        )
        width = network.score_fields.width
        packed = Cat(Cat(score, Const(0, width))[:width] for score in scores)
        packed = pipe.delay(packed, argmax_cycles(len(scores)), f"{name}_scores")
        return (
            Cat(winner.position, packed),
            is_decided(network.bleaching, winner),
            winner.score.any(),
        )

    def _final_round(self, pipe: Pipeline, rounds: list[tuple[Value, ...]]) -> Value:
        """The answer of the first round that ends the bleaching loop."""
        if len(rounds) == 1:
            return rounds[0][0]
        stops_before_empty = not self._plan.network.bleaching.empty_round_stands
        field = []
        for (answer, decided, _), following in zip(rounds, [*rounds[1:], None], strict=True):
            if following is not None and stops_before_empty:
                decided |= ~following[2]
            field.append((answer, decided))
        for level in range(argmax_cycles(len(rounds))):
            pairs = [field[start : start + 2] for start in range(0, len(field), 2)]
            field = [
                (
                    pipe.register(
                        Mux(pair[0][1], pair[0][0], pair[-1][0]), f"final{level}_{number}"
                    ),
                    pipe.register(pair[0][1] | pair[-1][1], f"ends{level}_{number}"),
                )
                for number, pair in enumerate(pairs)
            ]
        return field[0][0]
