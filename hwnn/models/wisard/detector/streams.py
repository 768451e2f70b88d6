"""A detector of windows: the Mahalanobis distance of a window's bands from those of normal ones."""

from dataclasses import replace

import numpy as np
from scipy import linalg
from sklearn.covariance import ledoit_wolf

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.kernels.chunks import some_rows
from hwnn.layers.distance.layer import MAX_WEIGHT, MOST_FEATURES, Distance
from hwnn.layers.frames.bank import resonator_bank
from hwnn.layers.frames.layer import Frames
from hwnn.models.budget import LutBudget
from hwnn.models.related.splitter import FOLDS, Splitter
from hwnn.models.windows import Codes, framed
from hwnn.models.wisard.detector.training import ANOMALY, NORMAL
from hwnn.network.base import Network

FRAMES, BANDS = 2.0, 32  # long frames resolve the bands best, and two allow a hop of half a window
USUAL_FEATURES = 256  # the weights grow with the square of this, so many channels get fewer bands
STEPS_A_SIGMA, SIZES = 4, 128  # a residual is read in quarters of its spread, and up to 32 spreads
LEAST_LOG_SPREAD = 0.3  # about that of a logarithm's own rounding
WEIGHT_ERROR = 0.1  # one step of a weight moves its residual by at most this many spreads
FEWER_BANDS = 0.75  # after a detector that was too large
SPREAD_ROWS = 256


def train(
    coder: Coder,
    front: Frames,
    codes: Codes,
    splitter: Splitter,
    budget: LutBudget,
    false_alarms: float,
    seed: int,
    may_shrink: bool,
) -> Network:
    """With `may_shrink`, bands go until the detector fits its budget."""

    def with_bands(bands: int) -> Frames:
        return resonator_bank(front.shape, front.code_bits, front.frame_steps, bands, True)

    def detector() -> Network:
        layer = fitted(front, codes, splitter, false_alarms, seed)
        return Network(coder, (str(ANOMALY), str(NORMAL)), (front, layer))

    def shrink(luts: float) -> None:
        nonlocal front
        if not may_shrink or front.bands < 2:
            room = f"takes {luts:,.0f} LUTs" if np.isfinite(luts) else "does not fit the board"
            raise InputError(f"With {front.bands} band(s) the detector {room}. Give it more room.")
        front = with_bands(int(FEWER_BANDS * front.bands))

    if may_shrink:
        front = with_bands(max(1, min(front.bands, USUAL_FEATURES // front.channels - 1)))
    if front.channels * (1 + front.bands) > MOST_FEATURES:
        raise InputError(f"Channels × (bands + 1) must be at most {MOST_FEATURES:,}. Give fewer.")
    return budget.fit(detector, shrink)


def fitted(
    front: Frames,
    codes: Codes,
    splitter: Splitter,
    false_alarms: float,
    seed: int,
    like: Distance | None = None,
) -> Distance:
    """The bar is set on scores of windows that were held out with all that are related to them.

    The result loads into a reloadable circuit of the layer that it is to be `like`.
    """
    folds = [f for f in splitter.folds(FOLDS, np.random.default_rng(seed)) if min(map(len, f))]
    if not folds:
        raise InputError("A detector needs several windows that share no steps. Record for longer.")
    windows = codes[some_rows(len(codes), SPREAD_ROWS)].reshape(-1, *front.shape)
    swings, frames = np.median(windows.std(axis=1), axis=0), framed(front, codes)
    scores = [_distance(front, frames[a], swings, like).apply(frames[b])[:, 1] for a, b in folds]
    ordered = np.sort(np.concatenate(scores))
    # A new normal window falls below the k-th lowest of n with a chance of k / (n + 1).
    lowest = ordered[max(0, int(false_alarms * (len(ordered) + 1)) - 1)]
    return replace(_distance(front, frames, swings, like), bar=max(0, int(lowest) - 1))


def _distance(
    front: Frames, frames: np.ndarray, swings: np.ndarray, like: Distance | None
) -> Distance:
    """Each residual is what the features before it leave unexplained of one feature.

    The covariance is shrunk as Ledoit and Wolf do. A channel's mean is taken to vary at least as
    much as the channel `swings` within a window, so that an offset smaller than that is no alarm.
    """
    sums = frames.reshape(len(frames), front.frames, -1).sum(axis=1, dtype=np.float64)
    floors = np.full(sums.shape[1], LEAST_LOG_SPREAD * np.sqrt(front.frames))
    floors[: front.channels] = 1 + swings * front.frames
    spreads = np.hypot(sums.std(axis=0), floors)
    shrunk = ledoit_wolf(sums / spreads)[0] if len(sums) > 1 else 0
    root = np.linalg.cholesky(shrunk + np.diag(np.square(floors / spreads)))
    whitening = linalg.solve_triangular(root, np.diag(STEPS_A_SIGMA / spreads), lower=True)
    # Each feature's weights are multiples of a power of two, so few of their digits are set.
    places = np.floor(np.log2(STEPS_A_SIGMA * WEIGHT_ERROR / spreads)).astype(int)
    shift = int(like.shift) if like else max(0, -int(places.min()))
    squares = np.arange(SIZES).cumsum()  # half of each size's square, at the middle of its step
    while True:
        places = np.maximum(places, -shift)
        weights = np.rint(whitening * 2.0**-places) * 2.0 ** (places + shift)
        weights = weights.clip(-MAX_WEIGHT, MAX_WEIGHT).astype(np.int64)
        biases = np.rint(-weights @ sums.mean(axis=0)).astype(np.int64)
        layer = Distance(front.frames, weights, biases, shift, squares)
        if like is None or layer.digits <= like.digit_room:
            return layer
        places += 1
