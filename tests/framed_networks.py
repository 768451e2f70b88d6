"""Random networks behind a front end, and the front end's definition in plain Python."""

from dataclasses import replace
from math import prod

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.layers.distance.layer import Distance
from hwnn.layers.frames.bank import resonator_bank
from hwnn.layers.frames.chains import frame_coder, with_frames
from hwnn.layers.neurons.activations import Clip
from hwnn.layers.neurons.connections import Dense
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.rams.layer import Rams
from hwnn.layers.scan.grid import Grid
from hwnn.layers.scan.layer import Scan
from hwnn.layers.tests.layer import Tests
from hwnn.network.base import Network


def random_frames(seed, **fixed):
    rng = np.random.default_rng(seed)

    def pick(name, *choices):
        return fixed.get(name, int(rng.choice(choices)))

    bands, frame_steps = pick("bands", 0, 1, 2, 3), pick("frame_steps", 2, 3, 4, 5)
    steps = frame_steps * pick("frames", 2, 3) + int(rng.integers(2))
    shape, means = (steps, pick("channels", 1, 1, 2)), bool(pick("means", 0, 1))
    layer = resonator_bank(shape, pick("code_bits", 3, 8, 12, 16), frame_steps, bands, means)
    return replace(layer, floor=(seed % 2 == 0) * (5 << layer.code_bits - 2))


def random_framed(seed, rest, **fixed):
    """`rest` is "scan", "rams", "mixed" or "distance". Thresholds lie among the values."""
    layer, rng = random_frames(seed, **fixed), np.random.default_rng(seed)
    count = prod(layer.shape)
    coder = replace(Coder.identity(np.full(count, layer.code_bits)), row_shape=layer.shape)
    coder = replace(coder, signed_features=tuple(range(count * (seed % 2))))
    values = layer.apply(rng.integers(1 << layer.code_bits, size=(8, count))).astype(int)
    shape, inputs = layer.output_shape, values.shape[1]
    mix = None
    if rest == "mixed":  # whose sums pass both ends of their range
        weights = rng.integers(-40, 41, (inputs, 4)) * (np.arange(4) != seed % 5)
        shift = max(0, int(np.ptp(values @ weights, axis=0).max()).bit_length() - 4)
        bias = (4 << shift) - np.median(values @ weights, axis=0).astype(int)
        mix = Neurons(Dense(weights), bias, None, shift, Clip(3))
        values, inputs = mix.apply(values).astype(int), mix.nodes
    if rest == "scan":
        tests = np.zeros((2, 3, 5), int)
        tests[..., [0, 2]] = rng.integers(shape[-1], size=(2, 3, 2))
        tests[..., [1, 3]] = rng.integers(prod(shape[:-1]) // 2 + 1, size=(2, 3, 2))
        grid = Grid.even(shape, (1, 2))
        entries = rng.integers(8, size=(2, grid.regions, 8, 2))
        layers = (Scan(grid, tests, entries, 3, np.zeros(2, int)),)
    elif rest in ("rams", "mixed"):
        features = np.arange(inputs)
        mapping = np.resize(rng.permutation(inputs), (6, 3))
        rams = Rams.of_luts(2, mapping, np.arange(6) // 3, rng.random((6, 8)) < 0.5)
        layers = Tests(features, np.sort(values, axis=0)[4]), rams
    else:
        weights = rng.integers(-9, 10, (3, inputs // shape[0])) * (np.arange(3) < 2)[:, None]
        residuals = values.reshape(8, shape[0], -1).sum(axis=1) @ weights.T
        shift = max(0, int(np.ptp(residuals, axis=0).max()).bit_length() - 4)
        entries = rng.integers(1, 50, 8)
        layers = (Distance(shape[0], weights, -residuals[0], shift, entries, int(entries.max())),)
    return with_frames(coder, layer, Network(frame_coder(layer, mix), ("a", "b"), layers), mix)


def oracle_frames(layer, row):
    """The manual's definition, with none of hwnn's code. Also gives the largest number met."""
    (steps, channels), size, out, largest = layer.shape, layer.frame_steps, [], 0
    for start in range(steps % size, steps, size):
        frames = [
            [int(x) for x in row[start * channels + c :: channels][:size]] for c in range(channels)
        ]
        out += [sum(frame) >> (size - 1).bit_length() for frame in frames if layer.means]
        for signs, shifts, damping in zip(layer.signs, layer.shifts, layer.damping, strict=True):
            terms = list(zip(signs.tolist(), shifts.tolist(), strict=True))
            for frame in frames:
                low, band, total = 16 * frame[0], 0, layer.floor
                for x in frame[1:]:
                    high = 16 * x - low
                    band += sum(s * (high >> k) for s, k in terms) - (band >> int(damping))
                    low += sum(s * (band >> k) for s, k in terms)
                    total += abs(band >> layer.magnitude_shift)
                    largest = max(largest, abs(high), abs(band), abs(low), total)
                extra = max(0, total.bit_length() - 4)
                out.append(8 * extra + (total >> extra))
    return out, largest
