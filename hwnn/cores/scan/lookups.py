"""The table reads that a scan core makes at each step."""

from typing import NamedTuple

import numpy as np

from hwnn.network.scan.network import NO_CHANNEL, ScanNetwork
from hwnn.protocol.bits import to_bits


class Lookup(NamedTuple):
    """A RAM's entry for the step that came `lag` steps ago, to add to the scores or take off."""

    ram: int
    lag: int = 0
    region: int | None = None  # else that of the newest step
    leaves: bool = False

    def tests(self, network: ScanNetwork) -> np.ndarray:
        """The RAM's tests, with their lags counted from the newest step."""
        tests = np.array(network.tests[self.ram])
        tests[:, 1] += self.lag
        tests[:, 3] += self.lag * (tests[:, 2] != NO_CHANNEL)
        return tests

    def reach(self, network: ScanNetwork) -> int:
        """The first step at which all that it reads has arrived."""
        return self.lag + int(network.reaches[self.ram])

    def table(self, network: ScanNetwork) -> np.ndarray:
        """The bits [entries, classes × entry bits] that it may read."""
        regions = slice(None) if self.region is None else self.region
        entries = network.entries[self.ram, regions].reshape(-1, len(network.classes))
        return to_bits(entries, network.entry_bits)


def lookups(network: ScanNetwork, sliding: bool) -> list[list[Lookup]]:
    """For each table, its reads.

    A window that starts anew reads each RAM once. In one that slides, a step enters each region and
    another leaves it, so the scores are always those of the last window.
    """
    if not sliding:
        return [[Lookup(ram)] for ram in range(network.rams)]
    steps = network.grid.steps
    cuts = [*network.grid.column_cuts.tolist(), steps]
    return [
        [Lookup(ram, steps - end, region), Lookup(ram, steps - first, region, leaves=True)]
        for ram, reach in enumerate(network.reaches.tolist())
        for region, end in enumerate(cuts[1:])
        if (first := max(cuts[region], reach)) < end
    ]
