"""Counters, memories and multiplexers for a pipeline that follows a fixed schedule.

Nothing inside the MAC architecture has a handshake. A strobe travels beside the data, counters
count strobes, and the whole circuit stands still while an answer waits to be taken.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from amaranth import Cat, Const, Mux, Signal, Value

from hwnn.cores.mac.beta import BetaPort
from hwnn.gateware.file_memory import FileMemory
from hwnn.gateware.memories import constant_words
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.trees import select
from hwnn.netlist.fabric import Fabric
from hwnn.targets.store import Store

WIDEST_FILE = 2304  # bits: a whole number of block RAMs of any shape
LUT_TABLE_PORTS = 16  # Yosys's time grows with the square of a memory's read ports


class Beat(NamedTuple):
    """Values that count in the cycles when `valid` is high."""

    values: Sequence[Value]
    valid: Value
    flags: Value


def pick_cycles(choices: int) -> int:
    return ((choices - 1).bit_length() + 1) // 2


def split(word: Value, count: int) -> list[Value]:
    width = len(word) // count
    return [word[index * width : (index + 1) * width] for index in range(count)]


class Datapath(Pipeline):
    """A pipeline with the counters, memories and multiplexers that layers are made of."""

    reloading: BetaPort | None = None

    def __init__(self, pipe: Pipeline, fabric: Fabric, store: Callable[[int, int], Store]) -> None:
        super().__init__(pipe.m, pipe.advance)
        self.fabric, self.store = fabric, store

    def when(self, strobe: Value, name: str) -> Pipeline:
        """Registers that move only on `strobe`."""
        return Pipeline(self.m, self.wire(self.advance & strobe, f"{name}_enable"))

    def after(self, beat: Beat, cycles: int, values: Sequence[Value], name: str) -> Beat:
        """`values`, which were made from `beat` in that many cycles."""
        flags = self.delay(Cat(beat.valid, beat.flags), cycles, f"{name}_flags")
        return Beat(values, flags[0], flags[1:])

    def count(self, strobe: Value, period: int, name: str, step: int = 1) -> tuple[Value, Value]:
        """Earlier strobes modulo `period`, times `step`; and whether the next ends a period."""
        if period == 1:
            return Const(0, 1), Const(1, 1)
        count = Signal(range((period - 1) * step + 1), name=name)
        last, moving = Signal(name=f"{name}_last"), self.when(strobe, name)
        moving.update(count, Mux(last, 0, count + step))
        moving.update(last, count == (period - 2) * step)
        return count, last

    def busy(self, start: Value, cycles: int, name: str) -> Value:
        """High for the `cycles - 1` cycles after `start`."""
        if cycles == 1:
            return Const(0, 1)
        busy = Signal(name=name)
        running = self.wire(start | busy, f"{name}_running")
        self.update(busy, running & ~self.count(running, cycles, f"{name}_count")[1])
        return busy

    def words(
        self, strobe: Value, bits: np.ndarray, name: str, block: bool | None = None
    ) -> list[Value]:
        """The next row of `bits` [rows, lanes, width], by lane, in the cycle after each strobe."""
        depth, lanes, width = bits.shape
        if self.reloading and f"{name}_0" in self.reloading.port:
            row = self.reloading.row(self, name, bits, self.count(strobe, depth, f"{name}_at")[0])
            return [self.wire(word, f"{name}_word") for word in split(row, lanes)]
        if depth == 1:
            return constant_words(self.m, name, bits[0])
        if block is None:
            block = self.store(depth, lanes * width).block
        address, flat = self.count(strobe, depth, f"{name}_address")[0], bits.reshape(depth, -1)
        parts = []
        for file, start in enumerate(range(0, lanes * width, WIDEST_FILE)):
            part = flat[:, start : start + WIDEST_FILE]
            parts += self._read(f"{name}_{file}", part, block, [address])
        return [self.wire(word, f"{name}_word") for word in split(Cat(parts), lanes)]

    def look_up(
        self, bits: np.ndarray, addresses: Sequence[Value], block: bool, name: str
    ) -> list[Value]:
        """bits[address] for each address, a cycle later."""
        ports, found = 1 if block else LUT_TABLE_PORTS, []
        for file, start in enumerate(range(0, len(addresses), ports)):
            found += self._read(f"{name}_{file}", bits, block, addresses[start : start + ports])
        return found

    def _read(
        self, name: str, bits: np.ndarray, block: bool, addresses: Sequence[Value]
    ) -> list[Value]:
        self.m.submodules[name] = memory = FileMemory(name, bits, block=block)
        ports = [memory.read_port() for _ in addresses]
        for port, address in zip(ports, addresses, strict=True):
            self.m.d.comb += [port.addr.eq(address), port.en.eq(self.advance)]
        return [port.data for port in ports]

    def in_turn(self, choices: Sequence[Value], strobe: Value, name: str) -> Value:
        """The next choice on each strobe, `pick_cycles` later. Each cycle picks one of four."""
        index = self.count(strobe, len(choices), f"{name}_turn")[0]
        for level in range(pick_cycles(len(choices))):
            choices = [
                self.register(select(choices[start : start + 4], index[:2]), f"{name}_pick{level}")
                for start in range(0, len(choices), 4)
            ]
            if len(index) > 2:
                index = self.delay(index[2:], 1, f"{name}_turn{level}")
        return choices[0]

    def collect(self, beat: Beat, beats: int, name: str) -> Beat:
        """The values of several beats as one, a cycle after the last. One beat takes no time."""
        if beats == 1:
            return beat
        shifting, rows = self.when(beat.valid, name), [beat.values]
        for _ in range(beats):
            rows.append([shifting.register(value, name) for value in rows[-1]])
        values = [value for row in rows[:0:-1] for value in row]
        return self.after(self.last_of(beat, beats, name), 1, values, name)

    def last_of(self, beat: Beat, beats: int, name: str) -> Beat:
        return beat._replace(valid=beat.valid & self.count(beat.valid, beats, f"{name}_beat")[1])

    def first_of(self, strobe: Value, last: Value, name: str) -> Value:
        """Whether the next strobe starts a period, given `last` from `count`."""
        first = Signal(init=1, name=f"{name}_first")
        self.when(strobe, f"{name}_first").update(first, last)
        return first
