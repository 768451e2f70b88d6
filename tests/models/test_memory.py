"""One-pass models hold a bounded part of the rows at a time."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest

import hwnn

WIDTHS = {"C": 1.0, "input_bits": 8, "weight_bits": 4, "hidden_bits": 4, "beta_bits": 8}


def peak(work, *arguments):
    tracemalloc.start()
    try:
        work(*arguments)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "model",
    [
        hwnn.WiSARDClassifier(8, 8),
        hwnn.WiSARDClassifier(8, 8, table="bloom", filter_size=64, counter_bits=4, bleaching=1),
        hwnn.ELMClassifier(8, **WIDTHS),
        hwnn.OnlineELMClassifier(8, **WIDTHS),
    ],
    ids=["wisard", "bloom", "elm", "online-elm"],
)
def test_more_rows_take_only_their_class_indices_and_answers(model):
    rng, peaks = np.random.default_rng(0), []
    for rows in (100, 150_000, 450_000):  # the first loads the kernels
        X = pd.DataFrame({str(j): rng.integers(256, size=rows) for j in range(32)}, copy=False)
        y = (X["0"] > 99).to_numpy()
        peaks.append([peak(model.fit, X, y), peak(model.predict, X)])
    assert (np.subtract(peaks[2], peaks[1]) < 8 * 300_000).all()  # a row is 256 bytes
    assert (model.predict(X)[-50:] == model.predict(X[-50:])).all()
