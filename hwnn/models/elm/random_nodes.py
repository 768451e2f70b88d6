"""Random hidden layers over normalised inputs, dense or of ±1 taps, and their integer forms."""

import math
from dataclasses import dataclass

import numpy as np

from hwnn.layers.neurons.connections import Dense, Taps
from hwnn.models.elm.curves import FixedLayer, fixed_layer
from hwnn.models.elm.quantiser import round_plainly

MOST_SPREAD = 2.0  # of a node's sum over the rows: wider, and a sigmoid is little but a sign
USUAL_SPREAD = 1.5
MOST_TAPS = 16
MOST_STEPS = 100  # the circuit takes a cycle for each
FEWEST_KERNELS = 16
BLANK_SHARE = 0.01  # of an image's variance, left outside the scanned region on each side


@dataclass(frozen=True, eq=False)
class Nodes:
    """inputs @ weights + bias, before the activation."""

    weights: np.ndarray  # [inputs, nodes]
    bias: np.ndarray
    taps: Taps | None = None  # if so, the weights are these taps times `tap_weight`
    tap_weight: float = 1.0
    pixels: bool = False  # all inputs share one scale, and a kernel keeps one bias

    def fixed(
        self,
        floats: np.ndarray,
        integers: np.ndarray,
        units: np.ndarray,
        activation: str,
        weight_bits: int,
        hidden_bits: int,
    ) -> FixedLayer:
        """The layer over integer inputs. `floats` and `integers` are one sample in both forms."""
        means = floats.mean(axis=0), integers.mean(axis=0)
        connections: Dense | Taps
        if self.taps is None:
            matrix, step = round_plainly(self.weights * units[:, None], weight_bits)
            connections = Dense(matrix)
        else:
            connections, matrix = self.taps, self.taps.matrix()
            step = self.tap_weight * (float(units[units > 0].mean()) if units.any() else 1.0)
        # Matching the means takes up every offset, and the bulk of the weights' rounding.
        offset = means[0] @ self.weights + self.bias - step * (means[1] @ matrix)
        if self.taps is not None and self.pixels:
            by_step = offset.reshape(-1, self.taps.kernels)
            offset = np.tile(by_step.mean(axis=0), len(by_step))
        return fixed_layer(connections, step, offset, activation, hidden_bits, integers[:256])


def dense_nodes(
    count: int, sample: np.ndarray, rng: np.random.Generator, least_spread: float = 0
) -> Nodes:
    """Weights and biases uniform on [-1, 1], as in the textbook, unless that would saturate.

    Over many inputs the weights shrink, and each node is set on a shoulder of the sigmoid: it is
    an odd function, so nodes centred on it would give the outputs no even terms.
    """
    weights, bias = rng.uniform(-1, 1, (sample.shape[1], count)), rng.uniform(-1, 1, count)
    mean, spread = sample.mean(axis=0), max(math.sqrt(sample.var(axis=0).sum() / 3), 1e-3)
    scale = max(1, least_spread / spread)
    if max(spread, scale * math.sqrt(mean @ mean / 3)) <= MOST_SPREAD:
        return Nodes(weights * scale, bias * scale)
    weights *= min(scale, max(USUAL_SPREAD, least_spread) / spread)
    return Nodes(weights, np.sign(bias) + 2 * bias - mean @ weights)


def sparse_nodes(
    count: int, sample: np.ndarray, rng: np.random.Generator, image_shape: tuple[int, ...] | None
) -> Nodes:
    """A few kernels at many places: a strided convolution on images, and rotations otherwise."""
    inputs = sample.shape[1]
    if image_shape is None:
        most = max(1, min(MOST_STEPS, inputs, count // FEWEST_KERNELS))
        rotations = np.arange(max(steps for steps in range(1, most + 1) if count % steps == 0))
        window = np.arange(inputs)
    else:
        window, rotations = _convolution(count, sample.var(axis=0), image_shape)
    kernels, size = count // len(rotations), min(MOST_TAPS, len(window) // 2 + 1)
    positions = np.array([rng.choice(window, size, replace=False) for _ in range(kernels)])
    if image_shape is None or size < 4:
        signs = rng.choice([-1, 1], positions.shape)
    else:  # as many of each sign, so that a kernel answers to shape and not to brightness
        signs = np.resize([1, -1], size) * rng.choice([-1, 1], (kernels, 1))
    taps = Taps(inputs, positions, signs, rotations)
    matrix = taps.matrix()
    sums = sample[:512] @ matrix
    if image_shape is not None:
        sums = sums.reshape(-1, kernels)
    weight = MOST_SPREAD / (math.sqrt(sums.var(axis=0).mean()) or 1)
    reach = 2.0 if image_shape is None else 0.5
    bias = rng.uniform(-reach, reach, sums.shape[1]) * sums.std(axis=0) - sums.mean(axis=0)
    bias = np.resize(bias * weight, taps.nodes)
    return Nodes(matrix * weight, bias, taps, weight, pixels=image_shape is not None)


def _convolution(
    count: int, variance: np.ndarray, shape: tuple[int, ...]
) -> tuple[np.ndarray, np.ndarray]:
    """The inputs under the first window, and the rotations that scan it over the image."""
    index = np.arange(len(variance)).reshape(*shape[:2], -1)
    energy = variance[index].sum(axis=2)
    steps = max(1, min(MOST_STEPS, count // FEWEST_KERNELS))
    across = min(shape[1], max(math.isqrt(steps), steps // shape[0]))
    height, tops = _scan(energy.sum(axis=1), steps // across)
    width, lefts = _scan(energy.sum(axis=0), across)
    corners = index[np.ix_(tops, lefts)][..., 0].ravel()
    return index[:height, :width].ravel() + corners[0], corners - corners[0]


def _scan(energy: np.ndarray, most: int) -> tuple[int, np.ndarray]:
    """Along one axis: a window's size, and up to `most` evenly spaced starts where pixels vary."""
    length = len(energy)
    share = np.cumsum(energy + 1e-12) / (energy + 1e-12).sum()
    first, last = np.searchsorted(share, [BLANK_SHARE, 1 - BLANK_SHARE])
    useful = last + 1 - first
    size = min(length, max(3, round(length / 4), math.ceil(useful / most)))
    stride = max(1, math.ceil((useful - size) / max(1, most - 1)))
    places = min(most, (length - size) // stride + 1)
    covered = (places - 1) * stride + size
    start = np.clip((first + last + 1 - covered) // 2, 0, length - covered)
    return size, start + stride * np.arange(places)
