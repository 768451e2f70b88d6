import bisect
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.coder_fit import fit_coder
from hwnn.inputs.cuts import find_cuts
from hwnn.inputs.edges import Guide
from tests.signal_families import family


def described_word(feature, x):
    """The rule as `describe_features` words it."""
    if np.isnan(x):
        return feature["missing"]
    if "edges" in feature:
        return bisect.bisect_right(feature["edges"], x)
    lowest = -(1 << feature["bits"] - 1) if feature["signed"] else 0
    scaled = (x - feature["offset"]) * feature["scale"]
    return round(min(max(scaled, lowest), lowest + (1 << feature["bits"]) - 1))


@settings(max_examples=150)
@given(
    st.lists(st.floats(), min_size=1, max_size=6),
    st.integers(0, 2**16),
    st.sampled_from([0, 1e-9, 1, 5, 40]),
    st.sampled_from(["auto", 1, 4, 16]),
)
def test_any_column_gets_a_monotone_code_that_its_description_gives(odd, seed, decades, bits):
    rng = np.random.default_rng(seed)
    values = np.append(
        10 ** rng.normal(0, decades, 80), np.repeat(odd, rng.integers(1, 40, len(odd)))
    )
    values *= rng.choice([-1, 1])
    labels, summed = (values > rng.choice(values)).astype(int), bool(seed & 2)
    guide = Guide(labels, labels[:, None] * 1.0 if seed & 1 else None, summed)
    coder = fit_coder(values[:, None], guide, input_bits=bits)
    (feature,) = json.loads(json.dumps(coder.describe_features(), allow_nan=False))
    asked = np.sort([*values, *feature.get("edges", [])[::16], -np.inf, np.inf, np.nan])
    codes = coder.encode(asked[:, None])[:, 0].astype(int)
    assert codes.tolist() == [described_word(feature, x) for x in asked.tolist()]
    assert (np.diff(codes[~np.isnan(asked)]) >= 0).all()


def test_signed_words_go_unscaled_and_ties_go_to_even():
    frame = pd.DataFrame({"adc": [-2048, -3, 2047, np.nan], "mode": ["a", "b", None, "a"]})
    coder = fit_coder(frame, input_type="int12")
    adc, mode = coder.describe_features()
    assert adc == {
        "name": "adc",
        "bits": 12,
        "signed": True,
        "missing": -3,
        "offset": 0,
        "scale": 1,
    }
    assert mode == {
        "name": "mode", "bits": 2, "signed": False, "missing": 0, "categories": ["?", "a", "b"]
    }  # fmt: skip
    asked = [-5000, -2048, -1.5, -0.5, 0.5 + 2e-16, 1.5, 5000, np.nan]
    codes = coder.encode([[x, "a"] for x in asked])[:, 0].astype(int)
    assert (codes - 2048).tolist() == [-2048, -2048, -2, 0, 1, 2, 2047, -3]
    assert (codes - 2048).tolist() == [described_word(adc, x) for x in asked]
    with pytest.raises(InputError, match="0 to 4095, but column 'adc' holds -2048"):
        fit_coder(frame, input_type="uint12")


@pytest.mark.parametrize("name", ["int17", "uint0", "float32", "12", 12])
def test_an_unknown_word_type_is_refused(name):
    with pytest.raises(InputError, match="input_type must be"):
        fit_coder([[1]], input_type=name)


def test_well_behaved_columns_and_pixels_keep_linear_codes():
    rng = np.random.default_rng(0)
    plain = np.column_stack([rng.normal(size=2000), rng.random(2000), rng.exponential(size=2000)])
    pixels, digits = load_digits(return_X_y=True)
    for X, y in (plain, plain[:, 0] > 0), load_iris(return_X_y=True), (pixels / 16, digits):
        coder = fit_coder(X, Guide(y.astype(int), summed=True))
        assert not coder.edges and coder.widths.max() <= 8
        assert not coder.clipped(X).any()


def test_an_uneven_column_widens_no_other():
    X, y = family("decades", 1000, 1, seed=0)
    coder = fit_coder(X, Guide(y))
    assert list(coder.edges) == [0] and coder.widths.tolist() == [8, 8]


@pytest.mark.parametrize(("name", "least"), [("decades", 250), ("sentinel high", 900)])
def test_rows_in_the_wrong_unit_count_as_clipped(name, least):
    X, y = family(name, 1000, 1, seed=0)
    coder = fit_coder(X, Guide(y))
    assert list(coder.edges) == [0]
    assert coder.clipped(X).tolist() == [np.count_nonzero(X[:, 0] == 999999), 0]
    assert (coder.clipped(X * 1000) > [least, 900]).all()
    assert not coder.clipped([[np.nan, np.nan]]).any()


def test_a_common_sentinel_flattens_no_linear_code():
    X, _ = family("sentinel low", 1000, 0, seed=0)
    assert len(np.unique(fit_coder(X).encode(X))) > 150


@pytest.mark.parametrize("bits", [8, 12])
def test_no_decimal_falls_where_a_code_changes(bits):
    for seed in range(40):
        ends = np.sort(np.random.default_rng(seed).choice(3000, 2, replace=False)) - 500
        X = (np.arange(ends[0], ends[1] + 1) / 10)[:, None]
        coder = fit_coder(X, input_bits=bits)
        assert np.array_equal(coder.encode(X), coder.encode(X.astype(np.float32)))


@pytest.mark.parametrize("trained", [[False, True], ["FALSE", "true"], [0, 1]])
def test_truth_has_one_category_however_it_is_spelt(trained):
    coder = fit_coder(np.array(trained, object)[:, None], categorical_features=[0])
    for asked in [False, True], [0, 1], [0.0, 1.0], ["0", "1"], ["false", "TRUE"]:
        assert coder.encode(np.array(asked, object)[:, None]).tolist() == [[0], [1]]


def test_cuts_fall_between_classes_and_nowhere_in_noise():
    rng = np.random.default_rng(0)
    values = rng.permutation(2000).astype(float)
    cuts = find_cuts(values, (values >= 700).astype(int) + (values >= 1995))
    assert (cuts.below.tolist(), cuts.above.tolist()) == ([699, 1994], [700, 1995])
    assert cuts.sharpness.tolist() == [1, 1]
    assert not len(find_cuts(values, rng.integers(3, size=2000)).below)


@pytest.mark.parametrize("edges", [[2.0, 1.0], [np.nan], [1.0, 2.0, 3.0, 4.0], []])
def test_bad_edges_are_refused(edges):
    zeros = np.zeros(1, int)
    with pytest.raises(InputError, match="ascending edges"):
        Coder(None, zeros + 2, zeros, zeros + 1, zeros, {}, {0: np.array(edges, float)})
