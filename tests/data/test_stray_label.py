import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_digits, load_iris, load_wine

from hwnn.data import Options, Schema, read_rows, read_training
from hwnn.errors import InputError
from hwnn.inputs.coder_fit import fit_coder

X, y = load_iris(return_X_y=True)
REFUSAL = r"holds only classes \('0', '1', '2'\).* only 3 of the model's 4 features.* header row"


def csv(*columns, header=""):
    return header + "".join(",".join(map(str, row)) + "\n" for row in np.column_stack(columns))


def trained(write, *columns, header="", **options):
    return read_training(write(csv(*columns, header=header), "t.csv"), Options(**options)).schema


@pytest.mark.parametrize("lost", range(4))
@pytest.mark.parametrize("header", ["", "a,b,c,d,y\n"])
def test_a_label_in_place_of_a_feature_is_refused(write, lost, header):
    schema = trained(write, X, y, header=header)
    for labelled in (False, True):
        with pytest.raises(InputError, match=REFUSAL):
            read_rows(write(csv(np.delete(X, lost, 1), y)), schema, labelled=labelled)


def test_a_model_from_python_goes_by_its_coder(write):
    schema = Schema.of(fit_coder(X), ("0", "1", "2"), None)
    with pytest.raises(InputError, match=REFUSAL):
        read_rows(write(csv(X[:, 1:], y)), schema)
    assert read_rows(write(csv(X)), schema).notes == ()
    assert len(read_rows(write(csv(X[:, 1:], y.clip(1))), schema)) == 150  # all in its range


def test_a_label_trained_first_or_behind_an_id(write):
    with pytest.raises(InputError, match=r"column 0 holds only classes"):
        read_rows(write(csv(y, X[:, 1:])), trained(write, y, X, label=[0]))
    ids = np.arange(150)
    with pytest.raises(InputError, match=REFUSAL):
        read_rows(write(csv(ids, X[:, 1:], y)), trained(write, ids, X, y))


def test_five_rows_are_enough_where_the_feature_was_never_a_class(write):
    wine, labels = load_wine(return_X_y=True)
    with pytest.raises(InputError, match="only 12 of the model's 13 features"):
        read_rows(write(csv(wine[::40, 1:], labels[::40])), trained(write, wine, labels))


def test_words_in_place_of_a_category(write):
    colours, words = np.resize(["red", "blue"], 150), np.array(["no", "yes", "maybe"])[y]
    schema = trained(write, X, colours, words)
    with pytest.raises(InputError, match=r"holds only classes \('maybe', 'no', 'yes'"):
        read_rows(write(csv(X, words)), schema)


@pytest.mark.parametrize("trained_header", ["", "a,b,c,d,y\n"])
def test_a_header_is_the_way_out(write, trained_header):
    schema = trained(write, X, y, header=trained_header)
    table = read_rows(write(csv(X[:, :3], y, header="a,b,c,d\n")), schema)
    assert np.asarray(table.X)[:, 3].tolist() == y.tolist()
    with pytest.raises(InputError, match=r"lacks 1 of|holds only classes"):
        read_rows(write(csv(X[:, :3], y, header="a,b,c,label\n")), schema)


def test_correct_files_pass(write):
    schema = trained(write, X, y)
    for rows in (X, X[:1], np.arange(3)[:, None].repeat(4, 1)):
        assert read_rows(write(csv(rows)), schema).notes == ()
    for rows in (X[np.isin(X[:, 3], (1, 2))], X * [1, 1, 1, 0]):  # a selection; a placeholder
        assert len(read_rows(write(csv(rows)), schema)) == len(rows)
    digits, labels = load_digits(return_X_y=True)
    rows = digits[300:600][digits[300:600, -1] < 10]
    assert read_rows(write(csv(rows)), trained(write, digits[:300], labels[:300])).notes == ()
    # A flag that training never saw raised.
    assert read_rows(write(csv(X, y % 2)), trained(write, X, 0 * y, y)).notes == ()


@settings(suppress_health_check=list(HealthCheck), max_examples=40)
@given(st.integers(0, 1000), st.integers(2, 40), st.integers(0, 4))
def test_no_selection_of_training_rows_is_refused(write, seed, top, most):
    last = np.random.default_rng(seed).integers(top, size=150)
    last[0] = 0
    chosen = last <= most
    table = read_rows(write(csv(X[chosen], last[chosen])), trained(write, X, last, y))
    assert table.X[:, -1].tolist() == last[chosen].tolist()
