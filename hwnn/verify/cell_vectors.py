"""Inputs that read each entry of each LUT of a one-clock core, while an answer depends on it.

Adders and the argmax have entries that only rare votes reach, and that the network does not show.
"""

from collections.abc import Iterator
from functools import cache

import numba
import numpy as np
from numpy import uint64

from hwnn.netlist.builder import MUX, XOR
from hwnn.netlist.cells import Chain, Netlist, Table
from hwnn.netlist.functions import Bit, Function, combine
from hwnn.netlist.shell import SCORES
from hwnn.network.base import Network
from hwnn.network.search import covering
from hwnn.protocol.beats import Interface
from hwnn.protocol.bits import to_bits

MOST_LOOKUPS = 1 << 26  # in the whole search
SIGHTINGS = 2  # of each entry, since faults on paths that meet again may cancel


class CellEntries:
    """Logic as nothing but truth tables, and how often each entry has shown."""

    def __init__(self, logic: Netlist, interface: Interface) -> None:
        self.interface, self.nets = interface, logic.next_net
        functions, outputs = zip(*self._functions(logic), strict=True)
        self.sizes = np.array([len(function.inputs) for function in functions])
        self.inputs = np.zeros((len(functions), self.sizes.max()), np.int64)
        for own, function in zip(self.inputs, functions, strict=True):
            own[: len(function.inputs)] = [net >> 1 for net in function.inputs]
        self.outputs, self.starts = np.array(outputs) >> 1, np.cumsum([0, *1 << self.sizes])
        self.entries = np.concatenate([_entries(len(f.inputs), f.truth) for f in functions])
        self.sightings = np.zeros(len(self.entries), np.uint8)
        self.words = np.array(logic.inputs["words"]) >> 1
        ports = ["outputs", *([SCORES] if interface.scores_on_port else [])]
        self.answers = [net >> 1 for port in ports for net in logic.outputs[port]]

    def _functions(self, logic: Netlist) -> Iterator[tuple[Function, Bit]]:
        yield Function.of(0), 0
        for cell in logic.cells:
            if isinstance(cell, Table):
                for truth, output in zip(cell.truths, cell.outputs, strict=True):
                    yield Function(cell.inputs, truth), output
            elif isinstance(cell, Chain):
                carry = cell.carry_in
                for (a, b), output in zip(cell.places, cell.outputs, strict=False):
                    passes, addend, carried = range(self.nets, self.nets + 6, 2)
                    self.nets += 6
                    yield combine(XOR, (a, b)), passes
                    yield a, addend
                    yield combine(XOR, (passes, carry)), output
                    yield combine(MUX, (addend, carry, passes)), carried
                    carry = carried
                for output in cell.outputs[len(cell.places) :]:
                    yield Function.of(carry), output

    def news(self, codes: np.ndarray) -> np.ndarray:
        """For each row, how many entries it shows that had not shown often enough."""
        widths = np.array(self.interface.feature_bits)
        signs = np.array(self.interface.signed) << widths - 1
        values, matter = np.zeros((2, self.nets >> 1, len(codes)), np.uint8)
        values[self.words] = to_bits(codes ^ signs.astype(codes.dtype), widths).T
        matter[self.answers] = 1
        addresses = np.zeros((len(self.sizes), len(codes)), np.uint16)
        news = np.zeros(len(codes), np.int64)
        wiring = self.inputs, self.sizes, self.outputs, self.starts
        _trace(wiring, self.entries, values, matter, addresses, self.sightings, news)
        return news


@cache
def _entries(inputs: int, truth: int) -> np.ndarray:
    """Each entry's value in bit 0, and above it the inputs that would change that alone."""
    addresses = np.arange(1 << inputs)
    values = np.array([truth >> address & 1 for address in range(1 << inputs)], np.uint32)
    return sum(((values ^ values[addresses ^ 1 << k]) << k + 1 for k in range(inputs)), values)


def cell_entries(
    network: Network, tables: CellEntries, pool: np.ndarray, random: np.random.Generator, batch: int
) -> np.ndarray:
    return covering(network, pool, random, tables.news, batch, MOST_LOOKUPS // len(tables.sizes))


@numba.njit(cache=True)
def _trace(
    wiring: tuple[np.ndarray, ...],
    entries: np.ndarray,
    values: np.ndarray,
    matter: np.ndarray,
    addresses: np.ndarray,
    sightings: np.ndarray,
    news: np.ndarray,
) -> None:
    """Work out the nets' `values`, then back from the answers which of them `matter`."""
    inputs, sizes, outputs, starts = wiring
    rows, changing = uint64(len(news)), np.empty(len(news), np.uint32)
    for table in range(len(sizes)):
        address, own, value = addresses[table], entries[starts[table] :], values[outputs[table]]
        for place in range(sizes[table]):
            read, weight = values[inputs[table, place]], np.uint16(1 << place)
            for row in range(rows):
                address[row] |= weight if read[row] else np.uint16(0)
        for row in range(rows):
            value[row] = own[address[row]] & 1
    for table in range(len(sizes) - 1, -1, -1):
        address, own, shows = addresses[table], entries[starts[table] :], matter[outputs[table]]
        seen = sightings[starts[table] :]
        for row in range(rows):
            changing[row] = own[address[row]] * shows[row]
            if shows[row] & (seen[address[row]] < SIGHTINGS):
                seen[address[row]] += 1
                news[row] += 1
        for place in range(sizes[table]):
            read, bit = matter[inputs[table, place]], np.uint32(2 << place)
            for row in range(rows):
                read[row] |= changing[row] & bit != 0
