"""The table reads that a scan core makes at each step."""

from typing import NamedTuple

import numpy as np

from hwnn.layers.scan.layer import NO_CHANNEL, Scan
from hwnn.protocol.bits import to_bits


class Lookup(NamedTuple):
    """A RAM's entry for the step that came `lag` steps ago, to add to the scores or take off."""

    ram: int
    lag: int = 0
    region: int | None = None  # else that of the newest step
    leaves: bool = False

    def tests(self, scan: Scan) -> np.ndarray:
        """The RAM's tests, with their lags counted from the newest step."""
        tests = np.array(scan.tests[self.ram])
        tests[:, 1] += self.lag
        tests[:, 3] += self.lag * (tests[:, 2] != NO_CHANNEL)
        return tests

    def reach(self, scan: Scan) -> int:
        """The first step at which all that it reads has arrived."""
        return self.lag + int(scan.reaches[self.ram])

    def table(self, scan: Scan) -> np.ndarray:
        """The bits [entries, sums × entry bits] that it may read."""
        regions = slice(None) if self.region is None else self.region
        entries = scan.entries[self.ram, regions].reshape(-1, scan.sums)
        return to_bits(entries, scan.entry_bits)


def lookups(scan: Scan, sliding: bool) -> list[list[Lookup]]:
    """For each table, its reads.

    A window that starts anew reads each RAM once. In one that slides, a step enters each region and
    another leaves it, so the scores are always those of the last window.
    """
    if not sliding:
        return [[Lookup(ram)] for ram in range(scan.rams)]
    steps = scan.grid.steps
    cuts = [*scan.grid.column_cuts.tolist(), steps]
    return [
        [Lookup(ram, steps - end, region), Lookup(ram, steps - first, region, leaves=True)]
        for ram, reach in enumerate(scan.reaches.tolist())
        for region, end in enumerate(cuts[1:])
        if (first := max(cuts[region], reach)) < end
    ]
