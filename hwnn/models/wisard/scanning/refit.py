"""Learn a scanning WiSARD's entries again, under the front end, tests and bias that it has."""

from collections.abc import Callable
from typing import Any

import numpy as np

from hwnn.layers.scan.layer import Scan
from hwnn.models.wisard.scanning.features import ADDRESS_BITS
from hwnn.models.wisard.scanning.images import ImageTrainer
from hwnn.models.wisard.scanning.problem import Examples, Trained
from hwnn.models.wisard.scanning.signals import solved
from hwnn.models.wisard.scanning.spectra import SpectrumTrainer, suits_descent


class _Images(ImageTrainer):
    """Is given its grid in place of a sizing."""

    def _lay_out(self, sizing: Any) -> None:
        self.grid = sizing


class _Spectra(_Images, SpectrumTrainer):
    """The same for frames of bands, which then need no layout."""


def retrained(
    scan: Scan,
    seen: Examples,
    framed: bool,
    random: np.random.Generator,
    passes: tuple[int | None, bool],
    progress: Callable[[float], None],
) -> Trained:
    """By the method that a first fit would use. `seen` are the rows that the RAMs slide over.

    A circuit fixes the classes' bias, so the entries make up for it. A regressor's is in its units.
    """
    bits, bias, grid = int(scan.entry_bits), scan.bias if seen.has_classes else None, scan.grid
    # Descent needs a grid that starts where all RAMs fit, and ridge regression the usual addresses.
    descends = grid.row_cuts[0] > 0 and suits_descent(seen, 0)
    if not grid.is_image or (framed and not descends and scan.address_bits == ADDRESS_BITS):
        return solved(seen, grid, list(scan.tests), range(bits, bits + 1), random, progress, bias)
    kind: Any = _Spectra if framed else _Images
    trainer = kind(seen, *((None, grid) if framed else (grid,)), random, *passes)
    return trainer.descend(np.array(scan.tests), bits, progress, bias=bias)
