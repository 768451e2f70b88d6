"""Inputs that read each entry of each table."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.covering import follows_tests, reading
from hwnn.network.base import Network

COUNTED = True  # `verify` says how many of these entries it read


def aimed(
    network: Network, index: int, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    if not follows_tests(network, index):
        return {}
    tables = network.layers[index]
    every = [np.arange(tables.entries.shape[1], dtype=np.uint64)] * len(tables.wiring)
    return {"hidden entries": reading(network, tables.wiring, every, random, most)}


def wanted(layer: Tables) -> np.ndarray:
    """An entry at an address that the wiring cannot spell is of no interest."""
    unwired = (layer.wiring < 0) @ (1 << np.arange(layer.wiring.shape[1]))
    return (np.arange(layer.entries.shape[1]) & unwired[:, None] == 0).ravel()


def entries(layer: Tables, values: Any) -> Iterator[np.ndarray]:
    yield layer.places(values).T
