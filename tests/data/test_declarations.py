"""What a format says of itself is obeyed, or refused by name."""

import io
import sys

import numpy as np
import pytest
from scipy import sparse
from scipy.io import savemat
from sklearn import datasets
from sklearn.utils import Bunch

from hwnn.data import Options, read_rows, read_training
from hwnn.errors import InputError
from tests.data.samples import cells

X, Y = np.arange(24.0).reshape(6, 4), np.array([1, 2, 1, 2, 1, 2])
ARFF = "@relation r\n@attribute a numeric\n@attribute c {p,q}\n@data\n"
TS = "# About\n@problemName P\n@univariate false\n@classLabel true Up down\n@data\n"


def mat(**variables):
    out = io.BytesIO()
    savemat(out, variables)
    return out.getvalue()


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("version https://git-lfs.github.com/spec/v1\noid sha256:ab\nsize 12\n", "git lfs pull"),
        ("/annex/objects/SHA256E-s12--ab.csv\n", "git annex get"),
        (ARFF + "1,p,{5}\n2,q\n", "instance weights, from 1 to 5"),
        (ARFF + "{0 1, 1 p}, {0.5}\n{0 2, 1 q}, {2}\n", "instance weights"),
        (ARFF.replace("numeric", "relational\n@attribute t real\n@end a"), "a is relational"),
        (b"MATLAB 7.3 MAT-file, Platform: GLNXA64" + bytes(600), r"v7\.3.*'-v7'"),
        (mat(a=X, b=X, c=Y), "holds the arrays 'a', 'b', 'c'"),
        (mat(x=X, y=Y)[:-20], "damaged or cut short"),
        (TS + "1,2:3,4:Up\n1,2,3:4,5,6:Up\n", "Line 7 has 3 steps of 2 channels, but the first"),
        (TS + "1,2:3:Up\n", "Line 6 has channels of 1 to 2 steps"),
        (TS + "1,x:Up\n", "Line 6 has a value that is no number"),
        ("@timeStamps true\n" + TS + "(0,1),(5,2):Up\n", "time stamps"),
        (TS.replace("true Up down", "false") + "1,2\n", "declares no labels"),
    ],
    ids=range(13),
)
def test_refusals(write, content, message):
    with pytest.raises(InputError, match=message):
        read_training(write(content))


def test_equal_weights_change_nothing(write):
    assert cells(read_training(write(ARFF + "1,p,{2}\n% note\n3,q, {2.0}\n"))) == [[1], [3]]


@pytest.mark.parametrize(("count", "order"), [(2, slice(None)), (-2, slice(None, None, -1))])
def test_mekas_labels_are_never_features(write, count, order):
    attributes = ["sea {0,1}", "sun {0,1}", "a numeric"][order]
    head = f"@relation 'S: -C {count} -split 2'\n" + "".join(
        f"@attribute {a}\n" for a in attributes
    )
    path = write(head + "@data\n" + "\n".join(row[order] for row in ["1,1,5", "0,1,6", "0,0,7"]))
    with pytest.raises(InputError, match=r"2 label columns.*--label"):
        read_training(path)
    table = read_training(path, Options(label=["sun"]))
    for rows in (table, read_rows(path, table.schema, labelled=True)):
        assert (cells(rows), list(map(int, rows.y))) == ([[5], [6], [7]], [1, 1, 0])


@pytest.mark.parametrize("listed", ["", ", unlabeled"])
def test_keels_unlabeled_rows_and_undeclared_inputs_are_left_out(write, listed):
    head = f"@relation k\n@attribute A real[0,9]\n@attribute B real\n@attribute C {{p,q{listed}}}\n"
    rows = "@inputs A\n@outputs C\n@data\n1, 7, p\n2, 7, unlabeled\n3, 8, q\n"
    table = read_training(write(head + rows))
    assert (cells(table), table.y.tolist()) == ([[1], [3]], ["p", "q"])


@pytest.mark.parametrize(
    "variables",
    [
        {"x": X, "y": Y},
        {"X": X.T, "Y": Y[:, None] * 1.0},
        {"fea": sparse.csc_array(X), "gnd": Y},
        {"x_train": X, "y_train": Y.astype(str).astype(object), "x_test": X[:1], "y_test": Y[:1]},
        {"table": np.column_stack([X, Y])},
    ],
)
def test_mat(write, variables):
    table = read_training(write(mat(**variables)))
    assert (cells(table), table.y.tolist()) == (X.tolist(), Y.tolist())
    assert table.holds_test_rows == ("x_test" in variables)


def test_ts_rows_go_step_by_step_with_channels_last(write, tmp_path):
    table = read_training(write((TS + "1,2,3:4,5,6:Up\n7,?,9:0,1,2:down\n").replace("\n", "\r\n")))
    assert cells(table) == [[1, 4, 2, 5, 3, 6], [7, 0, None, 1, 9, 2]]
    assert (table.y.tolist(), table.row_shape) == (["Up", "down"], (3, 2))
    np.savez(tmp_path / "w.npz", x=table.X.reshape(2, 3, 2), y=[0, 1])
    assert read_training(tmp_path / "w.npz").row_shape == (3, 2)
    assert cells(read_rows(tmp_path / "w.npz", table.schema)) == cells(table)
    with pytest.raises(InputError, match=r"shape \(2, 3\), but the model's had \(3, 2\)"):
        read_rows(write(TS + "1,2:3,4:5,6:Up\n"), table.schema)


def test_ts_targets(write):
    path = write("@problemname p\n@targetlabel true\n@data\n1,2:0.5\n3,4:7.25\n")
    assert read_training(path, regression=True).y.tolist() == [0.5, 7.25]


def test_a_sparse_openml_set(monkeypatch):
    def fetch(name, as_frame):
        if as_frame is True:
            raise ValueError("Sparse ARFF datasets cannot be loaded with as_frame=True.")
        return Bunch(frame=None, data=sparse.csr_matrix(X), target=Y.astype(str).astype(object))

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    table = read_training("openml:thin")
    assert (cells(table), table.y.tolist()) == (X.tolist(), Y.tolist())


def test_parquet_asks_for_its_package(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "pyarrow", None)
    with pytest.raises(InputError, match="needs pyarrow"):
        read_training(write(b"PAR1" + bytes(20)))
