import gzip
import io
import struct
import tracemalloc
import zipfile
from urllib.error import URLError

import numpy as np
import openpyxl
import pandas as pd
import pytest
from sklearn import datasets
from sklearn.utils import Bunch

from hwnn.data import files, read_rows, read_training
from hwnn.errors import InputError
from tests.data.samples import NAMES, ROWS, assert_is_sample, cells

FRAME = pd.DataFrame(ROWS, columns=NAMES)
IMAGES = np.arange(36, dtype=np.uint8).reshape(6, 2, 3)
LABELS = np.array([2, 10, 2, 10, 2, 10], np.uint8)


def npz(**arrays):
    out = io.BytesIO()
    np.savez_compressed(out, **arrays)
    return out.getvalue()


def idx(array):
    return struct.pack(f">HBB{array.ndim}I", 0, 8, array.ndim, *array.shape) + array.tobytes()


def test_xlsx_takes_the_fullest_sheet_wherever_its_table_lies(tmp_path):
    book = openpyxl.Workbook()
    book.active.append(["Notes"])
    page = book.create_sheet("Data")
    for row in [[], ["Survey"], [], NAMES, *ROWS]:
        page.append([None, *row])
    book.save(tmp_path / "book.xlsx")
    table = read_training(tmp_path / "book.xlsx")
    assert_is_sample(table)
    assert "worksheet, 'Data'" in table.summary()


def test_parquet_keeps_declared_categories_and_drops_the_index(write):
    assert_is_sample(read_training(write(FRAME.set_axis(range(90, 0, -3)).to_parquet())))
    frame = pd.DataFrame({"a": pd.Categorical(["7", "8"]), "b": pd.array([1, None]), "y": [0, 1]})
    assert cells(read_training(write(frame.to_parquet()))) == [["7", 1], ["8", None]]


def test_arff(write):
    table = read_training(
        write(
            "% about\r\n@RELATION my data\r\n@attribute 'a b' REAL\r\n@attribute n {1,2}\r\n"
            "@attribute class {NA,'x, y'}\r\n@data\r\n% note\r\n1.5,2,NA\r\n?,1,'x, y'\r\n"
        )
    )
    assert cells(table) == [[1.5, "2"], [None, "1"]]
    assert (table.schema.names, table.y.tolist()) == (("a b", "n"), ["NA", "x, y"])


def test_keel_names_its_output(write):
    table = read_training(
        write(
            "@relation k\n@attribute Class{-1.0, 1.0}\n@attribute A real[0.0, 9.0]\n"
            "@attribute B integer [1, 5]\n@inputs A, B\n@outputs Class\n@data\n"
            "-1.0, 0.5, 3\n1.0, <null>, 4\n"
        )
    )
    assert (cells(table), table.y.tolist()) == ([[0.5, 3], [None, 4]], [-1, 1])


def test_libsvm_rows_take_the_models_width_and_first_index(write):
    table = read_training(write("# note\n+1 1:0.5 3:2 \n-1 2:-1e-1\n-1\n"))
    assert cells(table) == [[0.5, 0, 2], [0, -0.1, 0], [0, 0, 0]]
    assert table.y.tolist() == ["+1", "-1", "-1"]
    assert cells(read_rows(write("1 2:4\n"), table.schema)) == [[0, 4, 0]]
    from_zero = read_training(write("1 0:5 2:2\n2 1:1\n")).schema
    assert cells(read_rows(write("1 1:4\n"), from_zero)) == [[0, 4, 0]]


def test_npz_trains_on_its_first_pair_and_predicts_its_second(write):
    path = write(npz(x_train=IMAGES, y_train=LABELS, x_test=IMAGES[:2] + 1, y_test=LABELS[:2]))
    table = read_training(path)
    assert (table.X.dtype, table.schema.classes) == (np.uint8, ("2", "10"))
    assert table.X.tolist() == IMAGES.reshape(6, 6).tolist()
    assert read_rows(path, table.schema).X[:, 0].tolist() == [1, 7]


@pytest.mark.parametrize("y", [[0, 1] * 3, [[0.0], [1.0]] * 3, [[1, 0], [0, 1]] * 3])
def test_npz_with_x_and_y_alone(write, y):
    table = read_training(write(npz(X=IMAGES, y=y)))
    assert table.y.tolist() == [0, 1] * 3
    assert read_rows(write(npz(x=IMAGES)), table.schema).X.shape == (6, 6)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (npz(a=IMAGES), "holds the arrays 'a'"),
        (npz(x=IMAGES, y=LABELS[:3]), "6 rows, but labels of shape"),
        (npz(x=IMAGES, y=LABELS.astype(object)), "pickled objects"),
        (npz(x=IMAGES, y=LABELS)[:-30], "damaged or cut short"),
        (FRAME.to_parquet()[:-30], "damaged or cut short"),
        (idx(IMAGES), "labels are missing"),
        ("@relation r\n@attribute a {x}\n@data\ny\n", "not valid ARFF"),
        ("1 2000000000:1\n", "limit of 2,048 MiB"),
    ],
    ids=range(8),
)
def test_refusals(write, content, message):
    with pytest.raises(InputError, match=message):
        read_training(write(content))


def test_idx_finds_its_labels(write):
    write(idx(LABELS), "train-labels-idx1-ubyte")
    table = read_training(write(gzip.compress(idx(IMAGES)), "train-images-idx3-ubyte.gz"))
    assert (table.X.tolist(), table.y.tolist()) == (IMAGES.reshape(6, 6).tolist(), LABELS.tolist())


def test_gzip_past_the_limit_is_refused_without_being_held(write):
    path = write(gzip.compress(bytes(1 << 24), 1) * ((files.MAX_GZIP_BYTES >> 24) + 1))
    tracemalloc.start()
    try:
        with pytest.raises(InputError, match="limit of 512 MiB"):
            read_training(path)
        assert tracemalloc.get_traced_memory()[1] < 200 << 20
    finally:
        tracemalloc.stop()


def test_an_archive_past_the_limit_is_refused_by_its_stated_size(tmp_path):
    with zipfile.ZipFile(tmp_path / "big.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", b"small")
        archive.filelist[0].file_size = files.MAX_UNPACKED_BYTES + 1
    with pytest.raises(InputError, match="limit of 2,048 MiB"):
        read_training(tmp_path / "big.npz")


def test_bundled_sets():
    table = read_training("sklearn:digits")
    X, y = datasets.load_digits(return_X_y=True)
    assert np.array_equal(table.X, X) and np.array_equal(table.y, y)
    assert read_training("sklearn:linnerud", regression=True).y.shape == (20, 3)
    with pytest.raises(InputError, match=r"Choose from .*iris"):
        read_training("sklearn:irises")


def test_openml_goes_through_scikit_learn(monkeypatch):
    def fetch(as_frame, name=None, data_id=None):
        if name != "survey" and data_id != 61:
            raise URLError("no route")
        return Bunch(frame=FRAME[["kind", *NAMES[:-1]]], data=FRAME[NAMES[:-1]])

    monkeypatch.setattr(datasets, "fetch_openml", fetch)
    assert_is_sample(read_training("openml:survey"))
    assert_is_sample(read_training("openml:61"))
    with pytest.raises(InputError, match=r"openml:other: Cannot fetch.*no route"):
        read_training("openml:other")
