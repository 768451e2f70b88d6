"""Noise whose rows are related in several ways. No model can beat chance on new rows of it."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.signal import lfilter
from scipy.spatial.distance import cdist


def labels(random, count, each):
    return (random.permutation(count) % 2).repeat(each)


def families(random, count, each, width, jitter):
    X = random.normal(size=(count, width)).repeat(each, axis=0)
    return X + random.normal(0, jitter, X.shape), labels(random, count, each)


def shuffled(random, X, y):
    order = random.permutation(len(y))
    return X[order], y[order]


def changed_texts(random):
    X = random.integers(5, size=(200, 12)).repeat(5, axis=0)
    X = np.where(random.random(X.shape) < 0.1, random.integers(5, size=X.shape), X)
    return shuffled(random, np.array(list("abcde"))[X], labels(random, 200, 5))


def steady_texts(random):
    """Runs in which most rows are copies, and the rest differ in a cell or two."""
    X = random.integers(5, size=(200, 12)).repeat(5, axis=0)
    X = np.where(random.random(X.shape) < 0.012, random.integers(5, size=X.shape), X)
    return np.array(list("abcde"))[X], labels(random, 200, 5)


def windows(random):
    X = sliding_window_view(random.normal(size=(100, 80)), 32, axis=1)[:, ::4]
    return X.reshape(-1, 32), labels(random, 100, X.shape[1])


def scaled_windows(random):
    X, y = windows(random)
    return (X - X.mean(axis=1, keepdims=True)) / X.std(axis=1, keepdims=True), y


def drift(random):
    return lfilter([1], [1, -0.9], random.normal(size=(2000, 6)), axis=0), labels(random, 100, 20)


def interpolated(random, rare, made, width=10):
    """A rare class, filled up as SMOTE does it and saved with three decimals."""
    X = random.normal(size=(2 * rare + made, width))
    nearest = cdist(X[:rare], X[:rare]).argsort(axis=1)[:, 1:6]
    own = random.integers(rare, size=made)
    other = nearest[own, random.integers(5, size=made)]
    more = X[own] + random.random((made, 1)) * (X[other] - X[own])
    y = np.concatenate([np.arange(len(X)) < rare, np.ones(made)]).astype(int)
    return np.vstack([X, more]).round(3), y


def runs_then_copies(random):
    parts = families(random, 80, 8, 10, 0.6), shuffled(random, *families(random, 200, 3, 10, 0.02))
    return tuple(map(np.concatenate, zip(*parts, strict=True)))


def twice(X, y):
    return np.vstack([X, X]), np.append(y, y)


SORTS = {
    "copies": lambda random: shuffled(random, *families(random, 400, 2, 10, 0)),
    "near copies": lambda random: shuffled(random, *families(random, 300, 3, 10, 0.05)),
    "loose copies": lambda random: shuffled(random, *families(random, 200, 5, 20, 0.4)),
    "changed texts": changed_texts,
    "steady texts": steady_texts,
    "runs": lambda random: families(random, 150, 8, 8, 0.6),
    "drift": drift,
    "windows": windows,
    "shuffled windows": lambda random: shuffled(random, *windows(random)),
    "scaled windows": scaled_windows,
    "interpolated": lambda random: shuffled(random, *interpolated(random, 260, 240)),
    "runs, then copies": runs_then_copies,
    "runs, twice": lambda random: twice(*families(random, 120, 6, 8, 0.6)),
    "windows, twice": lambda random: shuffled(random, *twice(*windows(random))),
}
