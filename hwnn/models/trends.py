"""Sum a window's frames into a few trends: the level, slope and bend of its principal channels."""

import numpy as np

from hwnn.arithmetic import signed_powers
from hwnn.layers.frames.layer import Frames
from hwnn.layers.neurons.activations import Clip
from hwnn.layers.neurons.connections import Dense
from hwnn.layers.neurons.layer import Neurons

FRAMES = range(6, 33)  # fewer leave too little beside three trends to tell the noise by
MOST_COMPONENTS = 8  # each gives three features, and the point of trends is that they are few
LEAST_POWER = 2  # of a component, over that of noise alone
LEAST_NOISE = 0.3  # that of a mean's own rounding
WEIGHT_BITS, WEIGHT_DIGITS = 7, 3  # of a channel's weight; each digit takes cycles and memory
MOST_GAIN_BITS = 6  # that lift a faint trend to the others' range, and keep its weights legal
BITS, FILLED = 8, 0.9  # of a trend's code; and the share of its range that training may cover
OUTLYING = 0.01  # the share of rows, at each end, that a trend's range may leave out


def trends(front: Frames, codes: np.ndarray) -> Neurons | None:
    """The layer that gives them, fitted to some windows. None unless the frames are of means.

    Channels that drift together, as a machine wears, are averaged so that their noise falls.
    """
    if front.bands or front.frames not in FRAMES:
        return None
    shapes, frames = _polynomials(front.frames), front.apply(codes)
    components = _components(frames.reshape(-1, *front.output_shape).astype(np.float64), shapes)
    # Whole numbers in both factors keep a slope's weights summing to 0, so no level leaks into it.
    weights = np.kron(shapes, components)
    low, high = np.quantile(frames @ weights.astype(np.float64), [OUTLYING, 1 - OUTLYING], axis=0)
    excess = np.ceil(np.log2((high - low + 1) / (FILLED * (1 << BITS)))).astype(np.int64)
    shift = max(0, int(excess.max()))
    gains = 1 << np.minimum(shift - excess, MOST_GAIN_BITS)
    bias = (1 << BITS + shift - 1) - np.rint((low + high) / 2).astype(np.int64) * gains
    return Neurons(Dense(weights * gains), bias, None, shift, Clip(BITS))


def _polynomials(frames: int) -> np.ndarray:
    """[frames, 3]: Chebyshev's discrete orthogonal polynomials, in their least whole numbers."""
    time = 2 * np.arange(frames) - (frames - 1)
    shapes = np.column_stack([time**0, time, 3 * time**2 - (frames**2 - 1)])
    return shapes // np.gcd.reduce(shapes)


def _components(windows: np.ndarray, shapes: np.ndarray) -> np.ndarray:
    """[channels, components]: the directions in which the trends stand out from the noise."""
    basis = shapes / np.linalg.norm(shapes, axis=0)
    fitted = basis.T @ windows
    freedom = len(windows) * (len(basis) - basis.shape[1])
    noise = np.sqrt(np.square(windows - basis @ fitted).sum(axis=(0, 1)) / freedom) + LEAST_NOISE
    scaled = ((fitted - fitted.mean(axis=0)) / noise).reshape(-1, len(noise))
    _, sizes, directions = np.linalg.svd(scaled, full_matrices=False)
    count = np.clip(np.count_nonzero(sizes**2 > LEAST_POWER * len(scaled)), 1, MOST_COMPONENTS)
    wanted = (directions[:count] / noise).T
    largest = wanted[np.abs(wanted).argmax(axis=0), np.arange(count)]
    return np.vectorize(_shortened)(np.rint(wanted / largest * (1 << WEIGHT_BITS)).astype(int))


def _shortened(weight: int) -> int:
    return sum(sign << place for sign, place in signed_powers(int(weight))[-WEIGHT_DIGITS:])
