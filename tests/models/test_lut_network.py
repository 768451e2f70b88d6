import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.base import clone

import hwnn
from hwnn import InputError

CLASSES = ["b", "a", "c"]


def arrays(seed, sizes=(12, 6), scale=1.0):
    rng, inputs, layers = np.random.default_rng(seed), 20, []
    for count in sizes:
        size = int(rng.integers(2, 7))
        layers.append(
            (rng.integers(inputs, size=(count, size)), rng.random((count, 1 << size)) < 0.5)
        )
        inputs = count
    return (scale * rng.normal(size=(4, 5))).astype(np.float32), layers


def plain_answers(X, thresholds, layers):
    bits = (X[:, :, None] > thresholds).reshape(len(X), -1)
    for wiring, tables in layers:
        addresses = bits[:, wiring] @ (1 << np.arange(wiring.shape[1]))
        bits = tables[np.arange(len(tables)), addresses]
    return np.array(CLASSES)[bits.reshape(len(X), len(CLASSES), -1).sum(axis=2).argmax(axis=1)]


@settings(max_examples=30)
@given(st.integers(0, 2**32), st.sampled_from([(6,), (12, 6), (9, 7, 3)]))
def test_it_answers_as_the_arrays_do_on_and_beside_every_threshold(seed, sizes):
    thresholds, layers = arrays(seed, sizes)
    rng = np.random.default_rng(seed)
    X = thresholds[np.arange(4), rng.integers(5, size=(60, 4))]
    X = np.nextafter(X, X + rng.integers(-1, 2, X.shape).astype(np.float32))
    X[0, 0] = np.nan
    model = hwnn.from_tables(thresholds, layers, CLASSES)
    assert (model.predict(X) == plain_answers(X, thresholds, layers)).all()


@pytest.mark.parametrize(("kind", "low"), [("int4", -8), ("uint4", 0)])
def test_with_an_input_type_thresholds_may_lie_past_the_words(kind, low):
    thresholds, layers = arrays(1, scale=12)
    X = np.random.default_rng(0).integers(low, low + 16, (400, 4))
    model = hwnn.from_tables(thresholds, layers, CLASSES, kind)
    assert (model.predict(X) == plain_answers(X, thresholds, layers)).all()


def test_it_saves_builds_verifies_is_proved_and_enters_a_study(tmp_path):
    thresholds, layers = arrays(2, scale=900)
    X = np.random.default_rng(0).integers(-2048, 2048, (90, 4))
    y = plain_answers(X, thresholds, layers)
    hwnn.save(hwnn.from_tables(thresholds, layers, CLASSES, "int12"), tmp_path / "dwn.pkl")
    model = hwnn.load(tmp_path / "dwn.pkl")
    assert clone(model).fit(X, np.roll(y, 1)).score(X, y) == 1
    build = hwnn.build(model, out=tmp_path / "core")
    assert build.verify(X, rows=20, simulator="icarus") and build.prove()
    study = hwnn.compare((X, y), {"dwn": model}, runs=2, workers=1, out=tmp_path / "study")
    assert study.set_index("model")["accuracy"]["dwn"] == 1


THRESHOLDS, ((WIRING, TABLES),) = arrays(0, (6,))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"thresholds": THRESHOLDS.ravel()}, r"shape \[features, thresholds a feature\]"),
        ({"layers": (WIRING, TABLES)}, r"layers\[0\] must be a pair"),
        ({"layers": [(TABLES, WIRING)]}, r"\[LUTs, n\] and \[LUTs, 2\*\*n\], in that order"),
        ({"layers": [(WIRING + 19, TABLES)]}, "from 0 to 19"),
        ({"layers": [(WIRING, TABLES - 0.5)]}, "the first column lowest"),
        ({"classes": 4}, "6 LUTs cannot be split into 4 equal groups"),
        ({"classes": ["a", "a"]}, "distinct labels"),
    ],
)
def test_wrong_arrays_are_told_what_was_expected(given, message):
    usual = {"thresholds": THRESHOLDS, "layers": [(WIRING, TABLES)], "classes": CLASSES}
    with pytest.raises(InputError, match=message):
        hwnn.from_tables(**usual | given)
