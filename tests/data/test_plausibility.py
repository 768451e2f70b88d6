"""The header and the label that are assumed, beside the other readings."""

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris

from hwnn.data import Options, read_rows, read_training
from hwnn.errors import InputError
from tests.data.samples import cells, text

X, y = load_iris(return_X_y=True)
WORDS = np.array(["setosa", "versicolor", "virginica"])[y]
seeded = settings(suppress_health_check=list(HealthCheck), max_examples=40)


def csv(*columns, names=None):
    return text(np.column_stack([np.asarray(c).astype(str) for c in columns]).tolist(), names)


def counts(seed, rows=150):
    """Small whole numbers that follow the class."""
    return np.random.default_rng(seed).integers(1, 6, (rows, 4)) + 3 * np.resize(y, rows)[:, None]


@pytest.mark.parametrize("names", ["400 410 420 430", "4000 3990.5 3981 3971.5", "1 2 3 4"])
def test_numbers_over_unlike_numbers_are_names(write, names):
    table = read_training(write(csv(X, WORDS, names=[*names.split(), "species"])))
    assert (len(table), table.schema.names) == (150, tuple(names.split()))


def test_a_doubtful_first_row_is_asked_about(write):
    path = write("428.9,90.5,731.2,12.5,fire\n" + csv(X, WORDS))
    with pytest.raises(InputError, match="--header or --no-header"):
        read_training(path)
    assert len(read_training(path, Options(header=False))) == 151


def test_an_extreme_first_row_is_data_if_its_class_comes_again(write):
    rare = "400,500,600,700,fire\n"
    assert len(read_training(write(rare + csv(X, WORDS) * 2 + rare))) == 302


@seeded
@given(st.integers(0, 149), st.booleans(), st.booleans())
def test_an_ordinary_first_row_is_data(write, first, whole, words):
    columns = (counts(first) if whole else X, WORDS if words else y)
    assert len(read_training(write(csv(*(np.roll(c, -first, 0) for c in columns))))) == 150


@pytest.mark.parametrize("names", [None, ["kind", "a", "b", "c", "d"]])
@pytest.mark.parametrize("label", [WORDS, y])
def test_a_label_in_front_of_counts_is_not_learnt_from(write, names, label):
    path = write(csv(label, counts(0), names=names))
    with pytest.raises(InputError, match=r"looks more like the label.*--label 0 .*--label 4"):
        read_training(path)
    assert len(read_training(path, Options(label=[0])).schema.classes) == 3
    assert len(read_training(path, Options(label=[4])).schema.classes) == 11


@pytest.mark.parametrize("features", [X, X[np.random.default_rng(0).permutation(150)]])
def test_a_label_before_a_rank(write, features):
    rank = np.random.default_rng(0).integers(22, size=150)
    with pytest.raises(InputError, match=r"--label 5 \(with --ignore 6"):
        read_training(write(csv(np.resize(["tcp", "udp"], 150), features, WORDS, rank)))


@pytest.mark.parametrize("regression", [False, True])
def test_a_column_called_target_outweighs_the_last_place(write, regression):
    path = write(csv(y, X, y % 2, names=["Target", *"abcde"]))
    with pytest.raises(InputError, match="'Target' looks more like the label"):
        read_training(path, regression=regression)


@pytest.mark.parametrize("classes", [2, 3])
def test_a_one_hot_label_does_not_leak(write, classes):
    path, places = write(csv(X, np.eye(classes, dtype=int)[y % classes])), range(4, 4 + classes)
    with pytest.raises(InputError, match=r"one-hot.*--label 4 --label 5"):
        read_training(path)
    assert read_training(path, Options(label=places)).y.tolist() == (y % classes).tolist()
    path = write(path.read_text().removesuffix("\n")[:-1] + "?\n")
    with pytest.raises(InputError, match="one-hot"):
        read_training(path)
    assert len(read_training(path, Options(label=places))) == 149


@seeded
@given(st.integers(0, 999), st.sampled_from([2, 3, 10, 26]), st.booleans(), st.booleans())
def test_numbered_classes_stay_the_label_beside_a_category(write, seed, classes, first, related):
    random = np.random.default_rng(seed)
    labels = random.integers(classes, size=300)
    numbers = (random.normal(size=(classes, 5))[labels] * 3 + random.normal(size=(300, 5))).round(2)
    colour = np.array(["red", "blue"])[labels % 2 if related else random.integers(2, size=300)]
    columns = (colour, numbers) if first else (numbers, colour)
    assert read_training(write(csv(*columns, labels))).y.tolist() == labels.tolist()


def test_digits_keep_their_last_column(write):
    pixels, labels = load_digits(return_X_y=True)
    assert read_training(write(csv(pixels[:300, 1:], labels[:300]))).schema.width == 63


@pytest.mark.parametrize("header", ["x\n", ""])
@pytest.mark.parametrize("gap", ["", '""', " "])
def test_an_empty_cell_of_a_single_column_is_a_row(write, header, gap):
    schema = read_training(write(csv(X[:, 2], WORDS, names="xy"))).schema
    table = read_rows(write(f"{header}{gap}\n1.5\n{gap}\n4.5\n6\n\n"), schema)
    assert cells(table) == [[None], [1.5], [None], [4.5], [6]]
    assert len(read_rows(write("x,\n1,\n,\n2,\n"), schema)) == 3
    assert len(read_rows(write("Survey\n\nx\n1\n\n2\n"), schema)) == 3
    assert len(read_rows(write((header + "1\n2\n3\n4\n").replace("\n", "\n\n")), schema)) == 4


@pytest.mark.parametrize("lost", range(4))
def test_a_target_in_place_of_a_feature_is_refused(write, lost):
    scaled, target = X * [1, 10, 100, 1000], X.sum(axis=1).round(1)
    schema = read_training(write(csv(scaled, target)), regression=True).schema
    with pytest.raises(InputError, match="only 3 of the model's 4 features"):
        read_rows(write(csv(np.delete(scaled, lost, 1), target)), schema)
    assert len(read_rows(write(csv(scaled[:9])), schema)) == 9


def test_a_label_in_place_of_a_feature_that_looks_like_one(write):
    scaled = np.column_stack([X[:, :3] * [1, 100, 10000], np.roll(y, 9)])
    schema = read_training(write(csv(scaled, y)), Options(label=[4])).schema
    with pytest.raises(InputError, match="only 3 of the model's 4 features"):
        read_rows(write(csv(scaled[:, 1:], y)), schema)


def test_a_label_in_place_of_a_feature_in_an_array(write, tmp_path):
    schema, short = read_training(write(csv(X, y))).schema, np.column_stack([X[:, 1:], y])
    np.save(tmp_path / "rows.npy", short)
    with pytest.raises(InputError, match=r"only 3 of the model's 4 features.*\.npz"):
        read_rows(tmp_path / "rows.npy", schema)
    np.savez(tmp_path / "rows.npz", x=short)
    assert len(read_rows(tmp_path / "rows.npz", schema)) == 150
