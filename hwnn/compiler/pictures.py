"""A WiSARD's mental images, as plain values for a page or a figure."""

from math import ceil, isqrt, sqrt
from typing import Any

import numpy as np

from hwnn.layers.rams.counters import BloomTables
from hwnn.layers.rams.layer import Rams
from hwnn.layers.rams.mental_images import bit_counts
from hwnn.layers.tests.layer import Tests
from hwnn.network.base import Network

MOST_CLASSES = 40
MOST_CELLS = 4096
MOST_NAMED = 63  # more cells than this are taken for a picture
SHADES = 10
UNREAD = "."


def mental_pictures(network: Network) -> dict[str, Any] | None:
    """One text for each class, with a character for each number or category.

    A digit says what share of the class's counts have that cell's bits set. The cells have
    `names`, or else lie in rows of `width`.
    """
    if not network.is_chain(Tests, Rams) or isinstance(network.last.tables, BloomTables):
        return None  # a Bloom filter keeps no addresses to trace back
    if not network.classes:
        return None
    coder, features = network.coder, network.layers[0].features
    sizes = np.array([len(coder.categories.get(j, " ")) for j in range(len(coder.widths))])
    categorical = np.isin(features, list(coder.categories))
    within = np.where(categorical, np.minimum(network.layers[0].values, sizes[features] - 1), 0)
    cells, count = (np.cumsum(sizes) - sizes)[features] + within, int(sizes.sum())
    colour = count > 3 * MOST_NAMED and not coder.categories and _is_square(count / 3)
    if colour:  # channels last
        cells, count = cells // 3, count // 3
    picture = count > MOST_NAMED and not coder.categories
    shown = min(count, MOST_CELLS if picture else 2 * MOST_NAMED)

    def text(lit: np.ndarray, read: np.ndarray) -> str:
        lit, read = (np.bincount(cells, part, count)[:shown] for part in (lit, read))
        shades = np.minimum(SHADES * lit // np.maximum(read, 1), SHADES - 1).astype(int)
        return "".join(np.where(read > 0, shades.astype(str), UNREAD))

    lit, read = bit_counts(network)
    return {
        "classes": list(network.classes[:MOST_CLASSES]),
        "shades": list(map(text, lit[:MOST_CLASSES], read)),
        "names": None if picture else _names(network)[:shown],
        "width": ceil(sqrt(count)),
        "partial": shown < count or len(network.classes) > MOST_CLASSES,
    }


def _is_square(count: float) -> bool:
    return isqrt(int(count)) ** 2 == count


def _names(network: Network) -> list[str]:
    coder = network.coder
    names = coder.names or [f"feature {j}" for j in range(len(coder.widths))]
    return [
        name if value is None else f"{name} = {value}"
        for j, name in enumerate(names)
        for value in coder.categories.get(j, [None])
    ]
