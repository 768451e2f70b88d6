import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn import InputError
from hwnn.study import thesis
from hwnn.study.datasets import Dataset, find_sources, read
from hwnn.study.splits import Split, resample

labels = st.lists(st.integers(0, 4), min_size=6, max_size=80).map(np.array)
quick = settings(max_examples=60)


def dataset(y):
    return Dataset("d", np.zeros((len(y), 1)), y)


@quick
@given(labels, st.integers(2, 6), st.booleans())
def test_folds_test_every_row_once_and_share_each_class_out(y, folds, stratified):
    data = dataset(y)
    parts = [split.rows(data) for split in resample(data, 1, folds, None, plain=not stratified)]
    assert sorted(np.concatenate([test for _, test in parts])) == list(range(len(y)))
    assert all(sorted([*train, *test]) == list(range(len(y))) for train, test in parts)
    counts = np.array([np.bincount(y[test], minlength=5) for _, test in parts])
    assert np.ptp(counts if stratified else counts.sum(axis=1), axis=0).max() <= 1


@quick
@given(labels, st.integers(0, 9))
def test_a_hold_out_trains_on_every_class_in_proportion(y, run):
    count = max(5, 2 * len(y) // 3)
    train, test = Split(run=run, training_rows=count).rows(dataset(y))
    assert len(train) == count and sorted([*train, *test]) == list(range(len(y)))
    assert set(y[train]) == set(y)
    assert abs(np.bincount(y[train]) - np.bincount(y) * count / len(y)).max() < 3


def test_runs_and_seeds_give_other_rows_and_other_models():
    splits = [Split(seed, run, 50) for seed in (0, 1) for run in (0, 1)]
    assert len({tuple(split.rows(dataset(np.arange(99) % 3))[1]) for split in splits}) == 4
    assert len({split.model_seed for split in splits}) == 4


def test_a_folder_pairs_its_training_and_test_files(tmp_path):
    (tmp_path / "a_train.csv").write_text("x,c,y\n1,u,0\n2,v,1\n5,u,0\n4,v,1\n")
    (tmp_path / "a_test.csv").write_text("y,c,x\n1,w,7\n0,u,9\n")
    for name in ("b.csv", "b.data", "README.md", ".hidden"):
        (tmp_path / name).touch()
    sources = find_sources(tmp_path)
    assert [source.name for source in sources] == ["a", "b", "b (2)"]
    data = read(sources[0])
    assert (data.training_rows, data.y.tolist()) == (4, [0, 1, 0, 1, 1, 0])
    assert data.X["x"].tolist()[4:] == [7, 9] and data.X["c"].dtype == "category"
    assert list(data.files) == ["a_train.csv", "a_test.csv"]


def test_an_npz_brings_its_own_test_rows(tmp_path):
    x, y = np.arange(40).reshape(20, 2), np.arange(20) % 2
    np.savez(tmp_path / "d.npz", x_train=x[:15], y_train=y[:15], x_test=x[15:], y_test=y[15:])
    data = read(*find_sources(tmp_path / "d.npz"))
    assert data.training_rows == 15 and (x == data.X).all() and (data.y == y).all()


def test_the_hash_follows_every_value_and_name():
    X, y = pd.DataFrame({"a": [1.0, 2, 3], "b": list("uvu")}), np.array([0, 1, 0])
    variants = [(X, y), (X, 1 - y), (X.assign(b=list("uvv")), y), (X.rename(columns=str.upper), y)]
    assert len({Dataset("d", *each).digest for each in variants}) == 4
    assert Dataset("other", X.copy(), y.copy()).digest == Dataset("d", X, y).digest


@pytest.mark.parametrize(
    ("files", "message"),
    [
        (["mine.csv"], "mine is not one of the thesis's sets.* leave out --protocol"),
        (["adult_train.csv"], "adult is two files, named adult_train and adult_test"),
        (["satimage.csv"], "satimage is two files"),
        (["iris_train.csv", "iris_test.csv"], "iris is one file"),
        (["iris.csv", "iris.data"], "Two files are called iris"),
    ],
)
def test_the_protocol_says_which_files_it_takes(files, message):
    with pytest.raises(InputError, match=message):
        thesis.recognised(find_sources(files))


def test_the_protocol_drops_incomplete_rows_on_each_side_of_an_official_split():
    X = pd.DataFrame({"a": [1, np.nan, 3, 4, np.nan, 6]})
    data = thesis.prepared(Dataset("adult", X, np.arange(6), training_rows=4))
    assert (data.y.tolist(), data.training_rows) == ([0, 2, 3, 5], 3)
    assert len(thesis.prepared(Dataset("mushroom", X, np.arange(6)))) == 6
