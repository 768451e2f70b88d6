"""Design a bank of resonators: where its bands lie, and the shifts that put them there."""

from dataclasses import replace

import numpy as np

from hwnn.layers.frames.layer import (
    MANTISSA_BITS,
    MAX_MAGNITUDE,
    MAX_SHIFT,
    TERMS,
    Frames,
    resonator_bounds,
)

KNEE = 0.175  # of the highest frequency: the mel scale's 700 Hz, for sound sampled at 8 kHz
HIGHEST = 0.94  # of the highest frequency; nearer to it, the filter's gain has no useful bound
TUNING = 0.15  # of the gap between two bands: how far from its place a band may lie
LEAST_MAGNITUDE_SHIFT = 2  # the state's lowest bits hold only the shifts' rounding errors
FLOOR = 0.5  # of the median total; twice as much did as well on held-out speakers


def resonator_bank(
    shape: tuple[int, ...], code_bits: int, frame_steps: int, bands: int, means: bool
) -> Frames:
    """Bands that are evenly spaced below the KNEE, and evenly in their logarithm above it."""
    if not bands:
        return Frames.of_means(shape, code_bits, frame_steps)
    places = np.linspace(0, np.log1p(HIGHEST / KNEE), bands + 1)
    angles = np.pi * KNEE * np.expm1(places)  # in radians a step
    centres, gaps = angles[1:], np.diff(angles)
    # A band's width in radians is about its loss at each step. Half the gap keeps bands apart.
    damping = np.rint(1 - np.log2(gaps)).clip(1, MAX_SHIFT).astype(int)
    signs, shifts = np.zeros((2, bands, TERMS), int)
    for band, (centre, gap, loss) in enumerate(zip(centres, gaps, 0.5**damping, strict=True)):
        near = np.array([centre, min(np.pi, centre + TUNING * gap)])
        wanted, tolerated = np.sqrt(2 - loss - 2 * np.sqrt(1 - loss) * np.cos(near))
        rest = wanted
        for term in range(TERMS):
            if term and abs(rest) <= tolerated - wanted:
                break
            shifts[band, term] = np.abs(0.5 ** np.arange(MAX_SHIFT + 1) - abs(rest)).argmin()
            signs[band, term] = np.sign(rest)
            rest -= signs[band, term] * 0.5 ** shifts[band, term]
    _, total = resonator_bounds(signs, shifts, damping, code_bits, frame_steps)
    drop = max(LEAST_MAGNITUDE_SHIFT, int(total / (MAX_MAGNITUDE - frame_steps)).bit_length())
    return Frames(shape, code_bits, frame_steps, means, signs, shifts, damping, drop)


def floored(layer: Frames, frames: np.ndarray) -> Frames:
    """With a floor under the usual level of these frames of bands alone.

    A logarithm makes as much of the noise in a pause as of the sounds, and a floor flattens it.
    """
    median = int(np.median(frames))
    exponent = max(0, (median >> MANTISSA_BITS) - 1)
    total = median - (exponent << MANTISSA_BITS) << exponent
    return replace(layer, floor=int(min(FLOOR * total, MAX_MAGNITUDE - layer.largest)))
