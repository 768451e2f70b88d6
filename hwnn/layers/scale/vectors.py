"""Inputs that take each feature through its codes, and past the places where Scale clips."""

import numpy as np

from hwnn.layers.scale.layer import NUMERIC
from hwnn.network.base import Network

MOST_STEPS = 256


def aimed(
    network: Network, index: int, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    if index:
        return {}
    scale, tops = network.layers[0], network.types[0].tops
    count = min(max(2, most // 6), MOST_STEPS, int(tops.max()) + 1)
    sweep = random.permuted(np.linspace(0, tops, count).round().astype(np.int64), axis=0)
    ends = codes_for(network, np.array([[0], [scale.top]]).repeat(len(scale), axis=1))
    return {"input steps": np.vstack([ends - 1, ends + 1, sweep]).clip(0, tops)}


def codes_for(network: Network, outputs: np.ndarray) -> np.ndarray:
    """Codes that a first layer of Scale turns into about these outputs."""
    scale, tops = network.layers[0], network.types[0].tops
    wanted = ((outputs + 0.5) * 2.0**scale.shift - scale.offset) / np.maximum(scale.gain, 1)
    codes = np.zeros((len(outputs), len(tops)), np.int64)
    codes[:, scale.features] = wanted.clip(0, tops[scale.features])
    for feature in np.unique(scale.features[scale.categories != NUMERIC]):
        own = np.flatnonzero((scale.features == feature) & (scale.categories != NUMERIC))
        codes[:, feature] = scale.categories[own][outputs[:, own].argmax(axis=1)]
    return codes
