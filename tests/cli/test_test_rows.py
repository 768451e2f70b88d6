import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.data.overlap import copied_rows

RANDOM = np.random.default_rng(0)
X, Y = RANDOM.normal(size=(300, 8)), RANDOM.integers(2, size=300)
TRAIN = "train wisard --set tuple_size=8 --set bits_per_feature=4 --data a.npz -o m.pkl --test"


def save_csv(rows, digits="%.17g"):
    np.savetxt("b.csv", np.column_stack([X, Y])[rows], digits, ",")


@pytest.mark.parametrize("digits", ["%.17g", "%.6g", "%.2f"])
@pytest.mark.parametrize("rows", [slice(200), slice(199, None, -1), slice(3), [5, 5, 9] * 30])
def test_training_rows_get_no_test_score(run, rows, digits):
    np.savez("a.npz", x=X[:200].astype(np.float32), y=Y[:200])
    save_csv(rows, digits)
    result = json.loads(run(TRAIN, "b.csv", "--json").out)
    assert "test_accuracy" not in result and result["training_accuracy"] > 0.6
    assert "Test accuracy" not in run(TRAIN, "b.csv").out


def test_only_the_new_rows_are_scored(run):
    np.savez("a.npz", x=X[:200], y=Y[:200])
    save_csv(slice(100, 300))
    result = json.loads(run(TRAIN, "b.csv", "--json").out)
    assert (result["test_rows"], result["test_rows_in_training"]) == (100, 100)
    assert result["test_accuracy"] == hwnn.load("m.pkl").score(X[200:], Y[200:])


def test_a_study_scores_no_training_row():
    from hwnn.study.datasets import Source, read

    with pytest.raises(hwnn.InputError, match="are its training rows"):
        hwnn.compare((X, Y), ["wisard"], test=(X[::-1], Y[::-1]))
    assert len(read(Source("noise", (X[:200], Y[:200]), (X[100:], Y[100:])))) == 300


@settings(max_examples=60)
@given(st.integers(0, 999), st.integers(2, 9), st.integers(1, 8), st.integers(5, 400))
def test_honest_samples_of_coarse_data_may_share_rows(seed, levels, width, rows):
    features = np.random.default_rng(seed).integers(levels, size=(500 + rows, width))
    labels = features.sum(axis=1) % 2
    assert not copied_rows(features[:500], labels[:500], features[500:], labels[500:], False).any()


def test_clipped_columns_are_named_and_counted(trained):
    Path("new.csv").write_text("size,shape,kind\n9000,u,NA\n-70,v,007\n10,u,007\n")
    done = trained("predict --model m.pkl --data new.csv --json")
    assert json.loads(done.out)["clipped"] == {"size": 2}
    tested = trained("train wisard --data rows.csv --test new.csv -o m.pkl --json")
    assert json.loads(tested.out)["test_clipped"] == {"size": 2}
    trained("build --model m.pkl -o b")
    for each in (done, tested, trained("encode b --data new.csv")):
        assert "of 3 rows: 2 in feature 'size'" in each.err
    assert "Clipped" not in trained("predict --model m.pkl --data rows.csv").err
