import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from hwnn.errors import InputError
from hwnn.inputs import columns
from hwnn.inputs.coder_fit import fit_coder


def column(values):
    return np.array(values)[:, None]


@pytest.mark.parametrize(
    ("values", "bits", "codes"),
    [
        ([0, 1], 1, [0, 1]),
        ([3, 15], 4, [3, 15]),
        ([0.0, 255.0], 8, [0, 255]),
        ([1, 60000], 16, [1, 60000]),
        ([-5, 0, 10], 4, [0, 5, 15]),
        ([100000, 100003], 2, [0, 3]),
        ([0.5, 1.0, 3.0], 8, [0, 51, 255]),
        ([0, 200000, 1000000], 8, [0, 51, 255]),
    ],
)
def test_width_is_the_narrowest_that_keeps_integers(values, bits, codes):
    coder = fit_coder(column(values))
    assert coder.widths.tolist() == [bits]
    assert coder.encode(column(values))[:, 0].tolist() == codes


def test_missing_takes_the_median_and_the_rest_clips():
    coder = fit_coder(column([0, 2, 3, 4, 7, np.nan, np.inf]))
    assert coder.encode(column([np.nan, np.inf, -np.inf, 9, -1]))[:, 0].tolist() == [3, 7, 0, 7, 0]
    assert coder.encode(column([-300, 300, 256]))[:, 0].tolist() == [0, 7, 7]
    assert coder.encode([[None], ["?"], [" 4 "], [pd.NA]])[:, 0].tolist() == [3, 3, 4, 3]


@pytest.mark.parametrize("rows", [20, 1000])
def test_one_outlier_costs_no_detail_and_stays_apart(rows):
    values = column([*np.linspace(0.1, 1, rows), 1e12])
    codes = fit_coder(values).encode(values)[:, 0]
    assert (codes[0], codes[-2], codes[-1]) == (0, 240, 255)


def test_a_heavy_tail_gets_more_bits():
    values = np.random.default_rng(0).lognormal(sigma=2.5, size=(2000, 1))
    low, high = np.percentile(fit_coder(values).encode(values), [25, 75])
    assert high - low >= 15


def test_categories_have_one_spelling_and_codes_for_missing_and_unseen():
    coder = fit_coder([[1, "b"], [2, None], [3, "a"]], categorical_features=[0])
    assert coder.categories == {0: ("1", "2", "3"), 1: ("?", "a", "b")}
    rows = [[2.0, np.nan], ["2", " a"], ["2.0", "?"], [9, "z"]]
    assert coder.encode(rows).tolist() == [[1, 0], [1, 1], [1, 0], [3, 3]]


def test_frames_match_by_name():
    frame = pd.DataFrame(
        {"n": pd.array([1, None, 3], "Int64"), "c": pd.Categorical([7, 8, 7]), "t": list("xyx")}
    )
    coder = fit_coder(frame)
    shuffled = frame[["t", "c", "n"]].assign(extra=pd.Timestamp(0))
    with pytest.raises(InputError, match="Column 'extra' holds values of type datetime"):
        fit_coder(shuffled)
    assert coder.encode(shuffled).tolist() == [[1, 0, 0], [2, 1, 1], [3, 0, 0]]
    with pytest.raises(InputError, match="lacks 1 of the model's columns: 'c'"):
        coder.encode(frame[["n", "t"]])
    with pytest.raises(InputError, match="numeric column 'n' holds the text 'one'"):
        coder.encode(frame.assign(n=["one", 2, 3]))


def test_a_typing_error_does_not_turn_numbers_into_categories():
    with pytest.raises(InputError, match="column 0 holds the text '1o'"):
        fit_coder([[value] for value in [*range(40), "1o"]])


def test_given_ranges_outlast_the_first_rows():
    coder = fit_coder([[0.0, 1.0]], feature_ranges=[(0, 1), (0, 255)])
    assert coder.encode([[0.2, 200]]).tolist() == [[51, 200]]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"input_bits": 17}, "from 1 to 16, got 17"),
        ({"feature_ranges": (3, 1)}, r"low < high.*got \(3, 1\)"),
        ({"feature_ranges": {"z": (0, 1)}}, "feature_ranges names 'z'"),
        ({"categorical_features": [2]}, "categorical_features names 2"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(InputError, match=message):
        fit_coder([[1, 2]], **options)


@pytest.mark.filterwarnings("error")
@settings(max_examples=200)
@given(arrays(np.float64, st.tuples(st.integers(1, 12), st.just(2))), st.sampled_from(["auto", 3]))
def test_any_floats_give_codes_in_range_and_in_order(X, bits):
    coder = fit_coder(X, input_bits=bits)
    codes = coder.checked(coder.encode(X))
    for values, own in zip(X.T, codes.T.astype(int), strict=True):
        known = ~np.isnan(values)
        assert (np.diff(own[known][np.argsort(values[known])]) >= 0).all()


@pytest.mark.parametrize("mixed", [False, True])
def test_a_large_frame_is_not_copied_and_codes_as_a_small_one(mixed, monkeypatch):
    rng = np.random.default_rng(0)
    parts = {name: rng.integers(200, size=3000) for name in "abc"}
    if mixed:
        words = np.array(["red", "blue", None])[parts["a"] % 3]
        parts |= {"kind": pd.Categorical(words), "text": pd.array(words, "string")}
        parts["code"] = pd.Categorical(np.where(parts["b"] % 5, parts["b"] % 5, np.nan))
    frame = pd.DataFrame(parts, copy=False)
    expected = fit_coder(frame).encode(frame)
    monkeypatch.setattr(columns, "COPIED_CELLS", 0)
    monkeypatch.setattr(columns, "PACKED_ROWS", 0)
    cells = columns.Columns.of(frame).cells
    assert np.shares_memory(cells[1], parts["b"])
    assert not mixed or isinstance(cells[3], pd.Categorical)
    assert (fit_coder(frame).encode(frame) == expected).all()
