"""Inputs for a distance. Its residuals lie behind a front end, so its entries are searched for."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hwnn.layers.distance.layer import Distance
from hwnn.network.base import Network

COUNTED = True  # `verify` says how many of these entries it read


def aimed(
    network: Network, index: int, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    return {}


def wanted(layer: Distance) -> np.ndarray:
    return np.ones(len(layer.entries), bool)


def entries(layer: Distance, values: Any) -> Iterator[np.ndarray]:
    yield layer.sizes(values)


def redrawn(network: Network, random: np.random.Generator) -> Network:
    """Another model that a reloadable core of this one holds: the residuals turn round."""
    layer = network.last
    weights, biases = -layer.weights[::-1], -layer.biases[::-1]
    return network.with_last(weights=weights, biases=biases, bar=layer.top_score - layer.bar)
