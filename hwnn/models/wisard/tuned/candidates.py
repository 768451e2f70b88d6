"""The input bits that RAMs may choose from, and what each costs."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.inputs.cuts import find_cuts
from hwnn.netlist.part_counts import input_bit_luts
from hwnn.targets import with_lut_size

MOST_THRESHOLDS = 96
FEWEST_FOR_CUTS = 8  # with fewer thresholds each, features are too many for one to decide a class
MOST_CATEGORIES = 1024


class Candidates(NamedTuple):
    """The tests that may become input bits, and the LUTs that each one's comparator takes."""

    features: np.ndarray
    values: np.ndarray
    luts: np.ndarray


def find_candidates(
    coder: Coder, codes: np.ndarray, labels: np.ndarray, wanted: int, lut_size: int
) -> Candidates:
    """About `wanted` tests in all, from a sample of training codes; never none."""
    each = int(np.clip(wanted // codes.shape[1], 1, MOST_THRESHOLDS))
    # Half the weight is even over rows and half over classes, so rare classes get thresholds.
    sizes = np.bincount(labels)
    weights = 1 / len(labels) + 1 / (sizes[labels] * np.count_nonzero(sizes))
    found, fabric = [], with_lut_size(lut_size)[0].fabric
    for feature, column in enumerate(np.ascontiguousarray(codes.T)):
        width, mass = int(coder.widths[feature]), np.bincount(column, weights)
        seen = np.flatnonzero(mass)
        if len(seen) < 2:
            continue
        if feature in coder.categories:
            common = seen[np.argsort(-mass[seen], kind="stable")][:MOST_CATEGORIES]
            luts = input_bit_luts(width, 0, True, fabric)
            found += [(feature, value, luts) for value in common[: 1 if len(seen) == 2 else None]]
        else:
            values = thresholds(seen, mass[seen], each)
            if each >= FEWEST_FOR_CUTS and len(seen) > each + 1:
                # Thresholds by quantile could pass a place where the class changes outright.
                cuts = find_cuts(column, labels).sharp()
                gaps = zip(cuts.below.tolist(), cuts.above.tolist(), strict=True)
                values = sorted({*values, *(roundest(low + 1, high) for low, high in gaps)})
            for value in values:
                found.append((feature, value, input_bit_luts(width, int(value), False, fabric)))
    # If nothing varies, a free top bit stands in.
    return Candidates(*np.array(found or [(0, 1 << coder.widths[0] - 1, 0)], np.int64).T)


def thresholds(seen: np.ndarray, mass: np.ndarray, count: int) -> list[int]:
    """Up to `count` cuts between the rising values `seen`, each the roundest of its stretch."""
    if len(seen) <= count + 1:
        edges = seen
    else:
        # The root keeps one common value, such as a background, from taking most thresholds.
        shares = np.cumsum(np.sqrt(mass))
        shares = (shares - shares[0]) / (shares[-1] - shares[0])
        edges = seen[np.unique(np.searchsorted(shares, np.linspace(0, 1, count + 1)))]
    return [roundest(int(low) + 1, int(high)) for low, high in pairwise(edges)]


def roundest(low: int, high: int) -> int:
    """The number from `low` to `high` with most low zeros, whose comparator is the smallest."""
    zeros = ((low - 1) ^ high).bit_length() - 1
    return high >> zeros << zeros
