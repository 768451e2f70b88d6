"""Inputs aimed at a front end: tones in its bands, at every strength up to the largest."""

import numpy as np

from hwnn.layers.frames.layer import Frames
from hwnn.network.base import Network

MOST_STEPS = 1 << 18  # in all the vectors: each step takes up to hundreds of cycles
TONES = 64


def aimed(
    network: Network, index: int, random: np.random.Generator, most: int
) -> dict[str, np.ndarray]:
    """Each frame of each channel has a tone of its own, so that few windows try them all."""
    layer: Frames = network.layers[index]
    rows = max(2, min(TONES, most, MOST_STEPS // layer.steps))
    size = rows, layer.frames + 1, 1, layer.channels
    f = np.append((layer.signs * 0.5**layer.shifts).sum(axis=1), 0)
    angles = 2 * np.arcsin(np.abs(f / 2).clip(0, 1))[random.integers(len(f), size=size)]
    waves = np.sin(angles * np.arange(layer.frame_steps)[:, None] + random.uniform(0, 7, size))
    tops = network.step_coder.top_codes.astype(np.int64)
    strength = (2.0 * tops) ** -random.random(size)
    tones = random.random(size) * (1 - strength) + strength * (1 + waves) / 2
    groups = {"tones": tones, "loudest tones": waves[: 1 + rows // 4] > 0}
    windows = (
        each.reshape(len(each), -1, len(tops))[:, -layer.steps :] for each in groups.values()
    )
    return {
        name: np.rint(each * tops).astype(np.int64).reshape(len(each), -1)
        for name, each in zip(groups, windows, strict=True)
    }
