"""Check a reloadable core's word port, and its learning, in a simulation of their own.

Another model of the same shape is written, asked and taught, at full speed and then under stress
after a reset; its words are read back each time; and then the built model is written again.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from hwnn.compiler.circuit import Circuit
from hwnn.errors import CheckFailed
from hwnn.layers.rams.learning import taught
from hwnn.network.base import Answers, Network
from hwnn.sim.player import DRAIN, ENDS, LAST, READ, RESET, STALL, WRITE
from hwnn.verify.judge import Judge
from hwnn.verify.script import Script, Sent, script_bytes

MOST_ROWS = 1000
MOST_REPEATS = 18  # of one lesson, back to back: it saturates four bits
LESSONS = 12  # distinct rows in each run
STREAMED_ROWS = 8
READ_CYCLES = 4


@dataclass(frozen=True)
class Reloaded:
    """How much went through the word port while it was checked."""

    written: int  # words
    answers: int
    taught: int  # rows
    read: int  # words


def check_reloading(
    circuit: Circuit,
    timing: dict[str, int],
    codes: np.ndarray,
    play: Callable[[bytes], str],
    inner_scores: bool = True,
) -> Reloaded:
    """`play` runs a script and gives its trace. `codes` are the vectors of the built model."""
    random = np.random.default_rng(0)
    other = circuit.network.last.module("vectors").redrawn(circuit.network, random)
    if other.least_lead:
        other = replace(other, least_lead=2 * other.least_lead + 1)
    scenario = _Scenario(circuit, random)
    # The other model may bleach far longer, so it gets only as many cycles as the built one took.
    codes = codes[random.permutation(len(codes))[:MOST_ROWS]]
    raises = other.evaluate(codes).raises
    allowed = circuit.network.evaluate(codes).raises.sum() + 8 * len(codes)
    codes = codes[np.argsort(raises, kind="stable")][
        : max(8, (np.cumsum(np.sort(raises)) <= allowed).sum())
    ]

    scenario.reset()
    scenario.write(other)
    scenario.ask(codes, 0)
    scenario.teach(codes, 0)
    scenario.reset()
    scenario.ask(codes[-8:], STALL)
    scenario.teach(codes, STALL)
    scenario.write(circuit.network)
    scenario.ask(codes[random.permutation(len(codes))[:32]], STALL)
    return scenario.judge(timing, play, inner_scores)


class _Scenario:
    """A script, and beside it what the golden model says must happen."""

    def __init__(self, circuit: Circuit, random: np.random.Generator) -> None:
        assert circuit.interface.words is not None
        self.circuit, self.words, self.random = circuit, circuit.interface.words, random
        self.network = circuit.network
        self.rows: list[np.ndarray] = []
        self.records: list[np.ndarray] = []
        self.runs: list[list[Sent]] = []
        self.golden: list[Answers] = []
        self.names: list[str] = []
        self.learned: list[bool] = []
        self.read_back: list[np.ndarray] = []
        self.written = 0

    def _add(self, flags: int, side: int = 0, idle: int = 0) -> None:
        row = np.zeros((1, 2 + self.circuit.interface.bus_bits // 8 + 4), np.uint8)
        row[0, :2], row[0, -4:] = (idle, flags), list(side.to_bytes(4, "little"))
        self.rows.append(row)

    def _port(self, flags: int, data: np.ndarray) -> None:
        addresses = self.words.addresses().astype("<u4")[:, None].view(np.uint8)
        self.records.append(np.hstack([addresses, data]))
        self._add(flags, len(data))

    def _packed(self) -> np.ndarray:
        return self.words.pack(self.circuit.contents_for(self.network))

    def reset(self) -> None:
        self._add(RESET | DRAIN, idle=READ_CYCLES if self.runs else 0)
        self.runs.append([])

    def write(self, network: Network) -> None:
        """Straight after samples, which the port must let finish on the old words."""
        self.network = network
        self._port(WRITE, packed := self._packed())
        self.written += len(packed)

    def ask(self, codes: np.ndarray, flags: int, user: int = 0, *, malformed: bool = False) -> None:
        interface, first = self.circuit.interface, len(self.names)
        if interface.hop:  # a stream has just begun, with a reset or a write
            stream = interface.stream_of(codes[:STREAMED_ROWS])
            samples, codes = interface.step.pack(stream), interface.stream_windows(stream)
        else:
            samples = interface.pack(codes)
        rows = np.pad(samples, ((0, 0), (0, 0), (2, 4)))
        rows[:, :, 0] = self.random.integers(3, size=rows.shape[:2]) if flags & STALL else 0
        rows[:, :, 1] = flags
        ends = slice(interface.steps - 1, None, interface.hop) if interface.hop else slice(None)
        rows[ends, -1, 1] |= ENDS if malformed else LAST | ENDS
        rows[:, -1, -4:] = list(user.to_bytes(4, "little"))
        self.rows.append(rows.reshape(-1, rows.shape[2]))
        self.golden.append(self.network.evaluate(codes))
        sent = Sent.without_tlast(0, self.circuit.interface) if malformed else Sent(0)
        self.runs[-1] += [sent._replace(vector=first + row) for row in range(len(codes))]
        after = (
            f"after a reload and {sum(self.learned)} rows learned"
            if self.words.learns
            else "after a reload"
        )
        self.names += [f"sample {first + row} {after}" for row in range(len(codes))]
        learns = bool(user & 1) and user >> 1 < len(self.network.classes) and not sent.malformed
        self.learned += [learns] * len(codes)
        if learns:
            self.network = taught(self.network, codes, np.array([user >> 1]))

    def teach(self, codes: np.ndarray, flags: int) -> None:
        if not self.words.learns:
            return
        classes = len(self.network.classes)
        for number in range(max(LESSONS, min(classes, 4 * LESSONS))):
            row, label = codes[[self.random.integers(len(codes))]], -number % classes
            for _ in range(MOST_REPEATS if number == 0 else 1 + number % 2):
                self.ask(row, flags, 1 | label << 1)
            self.ask(row, flags, label << 1)
            if number % 4 == 3:  # neither a malformed sample nor an unknown label is learned
                self.ask(row, flags, 1 | label << 1, malformed=True)
                self.ask(row, flags, (2 << self.words.label_bits) - 1)
        self.ask(row, flags, 1)
        self.read_back.append(packed := self._packed())
        self._port(READ, np.roll(packed, 1, axis=0))  # a read that wrote would show

    def judge(
        self, timing: dict[str, int], play: Callable[[bytes], str], inner_scores: bool
    ) -> Reloaded:
        interface, learning = self.circuit.interface, timing.get("learning_cycles", 0)
        latencies = timing["latency_cycles"], timing["worst_latency_cycles"] + learning
        content = script_bytes(
            interface, np.vstack(self.rows), *latencies, np.vstack(self.records), self.random
        )
        trace = play(content)
        golden = Answers(*map(np.concatenate, zip(*self.golden, strict=True)))
        judge = Judge(interface, timing, golden, self.names.__getitem__, inner_scores=inner_scores)
        judge.judge(Script(content, self.runs), trace, learning * np.array(self.learned))

        read = [int(line.split()[2], 16) for line in trace.splitlines() if line.startswith("W")]
        due = [int.from_bytes(word.tobytes(), "little") for part in self.read_back for word in part]
        if len(read) != len(due):
            raise CheckFailed(f"mem_rvalid answered {len(read):,} of {len(due):,} reads.")
        addresses = np.tile(self.words.addresses(), len(self.read_back))
        for address, seen, expected in zip(addresses.tolist(), read, due, strict=True):
            if seen != expected:
                region, place = divmod(address, 1 << self.words.place_bits)
                raise CheckFailed(
                    f"Mismatch after learning: mem_rdata is {seen:#x} for word {place} of "
                    f"{self.words.regions[region].name}, expected {expected:#x}."
                )
        return Reloaded(self.written, len(self.names), sum(self.learned), len(read))
