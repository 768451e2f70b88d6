"""Inputs aimed at a scanning network's tests and entries."""

import numpy as np

from hwnn.arithmetic import ceil_div
from hwnn.network.scan.network import NO_CHANNEL, ScanNetwork

MOST_STEPS = 1 << 19  # in all vectors of a group: each takes up to thousands of cycles
TRIES = 3


class Canvas:
    """Windows whose readings are pinned down one aim at a time; the rest stay random."""

    def __init__(self, network: ScanNetwork, random: np.random.Generator, most: int) -> None:
        self.network, self.random = network, random
        self.tops = network.step_coder.top_codes.tolist()
        shape = max(1, min(most, MOST_STEPS // network.grid.steps)), network.grid.steps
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


def scan_vectors(
    network: ScanNetwork, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    edges = Canvas(network, random, most // 4)
    for tests, reach in zip(network.tests.tolist(), network.reaches, strict=True):
        for test in tests:
            for margin in 0, 1:
                edges.aim([test], [margin], network.grid.visits(reach)[:, 0])
    # Noise of every strength and around every level reads most entries with no aiming.
    rough = Canvas(network, random, min(most // 4, 8 << network.address_bits))
    count, tops = len(rough.codes), np.array(rough.tops)
    strength = tops ** -random.random((count, 1, 1))
    levels = random.random((count, 1, len(tops))) * (1 - strength) * tops
    noise = np.rint(levels + rough.codes * strength).astype(np.int64).reshape(count, -1)
    noise = _telling(network, noise)

    entries = Canvas(network, random, most // 2)
    unread = np.argwhere(~entries_read(network, np.vstack([edges.vectors(), noise])))
    room = entries.codes[:, :, 0].size // network.address_bits
    for ram, entry in random.permutation(unread)[: min(room, 4 * most)].tolist():
        visits = network.grid.visits(network.reaches[ram])
        steps = visits[visits[:, 1] == entry >> network.address_bits, 0]
        if len(steps):
            margins = [entry >> bit & 1 for bit in range(network.address_bits)]
            entries.aim(network.tests[ram].tolist(), margins, steps)
    return {"thresholds": edges.vectors(), "noise": noise, "entries": entries.vectors()}


def _telling(network: ScanNetwork, codes: np.ndarray) -> np.ndarray:
    """The rows that read an entry that no earlier one does, those with the most such first."""
    news = np.zeros(len(codes), np.int64)
    for ram in range(network.rams):
        read = network.entries_read(codes, ram)
        firsts = np.full(network.entries[0, ..., 0].size, len(codes))
        firsts[read[::-1]] = np.arange(len(codes))[::-1, None]
        news += np.bincount(firsts, minlength=len(codes) + 1)[:-1]
    return codes[np.argsort(-news, kind="stable")[: np.count_nonzero(news)]]


def entries_read(network: ScanNetwork, codes: np.ndarray) -> np.ndarray:
    """[RAMs, entries]: whether any of the rows reads each."""
    from hwnn.network.scan.kernels import addresses, as_streams

    read = np.zeros((network.rams, network.grid.regions, 1 << network.address_bits), bool)
    codes = codes.astype(network.coder.code_type, copy=False)
    for part in np.array_split(codes, ceil_div(codes.size, 1 << 20)):
        streams = as_streams(part, network.grid.channels)
        for ram, (tests, reach) in enumerate(zip(network.tests, network.reaches, strict=True)):
            steps, regions = network.grid.visits(reach).T
            read[ram, regions, addresses(streams, tests)[:, steps]] = True
    return read.reshape(network.rams, -1)


def entries_hit(network: ScanNetwork, codes: np.ndarray) -> tuple[int, int]:
    read = entries_read(network, codes)
    return int(read.sum()), read.size
