"""Inputs aimed at the tests and the entries of scanning RAMs."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hwnn.layers.scan.kernels import addresses, as_streams
from hwnn.layers.scan.layer import NO_CHANNEL, Scan
from hwnn.network.base import Network
from hwnn.network.coverage import Coverage

COUNTED = True  # `verify` says how many of these entries it read
MOST_STEPS = 1 << 19  # in all vectors of a group: each takes up to thousands of cycles
TRIES = 3


class Canvas:
    """Windows whose readings are pinned down one aim at a time; the rest stay random."""

    def __init__(self, network: Network, random: np.random.Generator, most: int) -> None:
        self.random = random
        self.tops = network.step_coder.top_codes.tolist()
        shape = max(1, min(most, MOST_STEPS // network.steps)), network.steps
        self.codes = random.integers(np.add(self.tops, 1), size=(*shape, len(self.tops)))
        self.pinned = np.zeros(self.codes.shape, bool)
        self.used = 1  # the windows in play, which grow only when an aim finds no room

    def aim(self, tests: list[list[int]], margins: list[int], steps: np.ndarray) -> None:
        """At one of the `steps`, make each test's level pass its threshold by its margin."""
        for attempt in range(TRIES + 1):
            self.used = min(len(self.codes), self.used + (attempt == TRIES))
            row = self.used - 1 if attempt % 2 else int(self.random.integers(self.used))
            step = int(steps[self.random.integers(len(steps))])
            places = [((step - a, c), (step - b, o)) for c, a, o, b, _ in tests]
            taps = [tap for pair in places for tap in pair if tap[1] != NO_CHANNEL]
            if not any(self.pinned[row][tap] for tap in taps):
                for (first, second), test, margin in zip(places, tests, margins, strict=True):
                    self._set(row, first, second, test[4] + margin)
                return

    def _set(self, row: int, first: tuple[int, int], second: tuple[int, int], level: int) -> None:
        codes, pinned, top = self.codes[row], self.pinned[row], self.tops[first[1]]
        if second[1] != NO_CHANNEL:
            if pinned[first] and not pinned[second]:
                codes[second] = min(max(codes[first] - level, 0), self.tops[second[1]])
            elif not pinned[second]:
                codes[second] = min(codes[second], max(top - level, 0))
            pinned[second], level = True, level + codes[second]
        if not pinned[first]:
            codes[first], pinned[first] = min(max(level, 0), top), True

    def vectors(self) -> np.ndarray:
        return self.codes[: self.used].reshape(self.used, -1)


def aimed(
    network: Network, index: int, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    if index:
        return {}
    scan, edges = network.layers[0], Canvas(network, random, most // 4)
    for tests, reach in zip(scan.tests.tolist(), scan.reaches, strict=True):
        for test in tests:
            for margin in 0, 1:
                edges.aim([test], [margin], scan.grid.visits(reach)[:, 0])
    # Noise of every strength and around every level reads most entries with no aiming.
    rough = Canvas(network, random, min(most // 4, 8 << scan.address_bits))
    count, tops = len(rough.codes), np.array(rough.tops)
    strength = tops ** -random.random((count, 1, 1))
    levels = random.random((count, 1, len(tops))) * (1 - strength) * tops
    noise = np.rint(levels + rough.codes * strength).astype(np.int64).reshape(count, -1)
    coverage = Coverage(network, [index])
    noise = coverage.telling(noise)
    coverage.news(edges.vectors())

    missed = Canvas(network, random, most // 2)
    unread = np.argwhere(coverage.unread_in(index).reshape(scan.rams, -1))
    room = missed.codes[:, :, 0].size // scan.address_bits
    for ram, entry in random.permutation(unread)[: min(room, 4 * most)].tolist():
        visits = scan.grid.visits(scan.reaches[ram])
        steps = visits[visits[:, 1] == entry >> scan.address_bits, 0]
        if len(steps):
            margins = [entry >> bit & 1 for bit in range(scan.address_bits)]
            missed.aim(scan.tests[ram].tolist(), margins, steps)
    return {"thresholds": edges.vectors(), "noise": noise, "entries": missed.vectors()}


def wanted(layer: Scan) -> np.ndarray:
    return np.ones(layer.entries[..., 0].size, bool)


def entries(layer: Scan, values: Any) -> Iterator[np.ndarray]:
    streams = as_streams(values, layer.grid.channels)
    for ram, (tests, reach) in enumerate(zip(layer.tests, layer.reaches, strict=True)):
        steps, regions = layer.grid.visits(reach).astype(np.int64).T
        tables = ram * layer.grid.regions + regions
        yield (tables << layer.address_bits) + addresses(streams, tests)[:, steps]


def redrawn(network: Network, random: np.random.Generator) -> Network:
    """Another model that a reloadable core of this one holds."""
    scan = network.last
    drawn = random.integers(1 << scan.entry_bits, size=scan.entries.shape)
    return network.with_last(entries=drawn)
