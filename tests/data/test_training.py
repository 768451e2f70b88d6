import pytest

from hwnn.data import Options, read_training
from hwnn.errors import InputError
from tests.data.samples import NAMES, ROWS, assert_is_sample, cells, text


def labelled(labels):
    return text([[row / 2, label] for row, label in enumerate(labels)], ["x", "y"])


@pytest.mark.parametrize(
    ("typed", "read"),
    [
        (["10", "2"], [10, 2]),
        (["1.0", "2", "1"], [1, 2, 1]),
        (["1.200000000000000000e+01", "0.000000000000000000e+00"], [12, 0]),
        (["+1", "-1"], ["+1", "-1"]),
        (["007", "7"], ["007", "7"]),
        (["é", "日本"], ["é", "日本"]),
        (["NA", "EU", "None", "?", ""], ["NA", "EU", "None"]),
        (["1", "NA", "2"], [1, 2]),
        (["True", "False"], ["True", "False"]),
        (["a"] * 10 + ["A"], ["a"] * 10 + ["A"]),
        (["yes"] * 10 + ["Yes."], ["yes"] * 11),
    ],
)
def test_labels(write, typed, read):
    assert read_training(write(labelled(typed))).y.tolist() == read


@pytest.mark.parametrize("label", ["y", " Y", "0", 0, "-2"])
def test_a_label_in_another_column_stays_as_typed(write, label):
    for typed in (["007", "+1"], ["NA", "None"]):
        path = write(text([[name, 1.5] for name in typed], ["y", "x"]))
        assert read_training(path, Options(label=[label])).y.tolist() == typed


def test_the_summary(write):
    path = write(
        text([[f"r{n}", *row] for n, row in enumerate(ROWS)], ["who", *NAMES]) + "z,1,2,,\n"
    )
    assert read_training(path).summary().splitlines() == [
        f"Read {path}: 30 rows, 2 numeric and 1 categorical features, 0 missing cells.",
        "Label: column 'kind', 2 classes ('a', 'b').",
        "Left out 1 row with no label. Left out column 'who': an id (--keep uses it).",
    ]


@pytest.mark.parametrize(
    ("name", "make"),
    [("n", lambda n: n + 1), ("patient_id", lambda n: n * n * 31), ("code", lambda n: f"P{n}")],
)
def test_ids_are_left_out_unless_kept(write, name, make):
    path = write(text([[make(n), *row] for n, row in enumerate(ROWS)], [name, *NAMES]))
    assert_is_sample(read_training(path))
    assert read_training(path, Options(keep=[name])).schema.names[0] == name


def test_a_doubtful_id_is_kept_and_named(write):
    path = write(text([[n * n * 31, *row] for n, row in enumerate(ROWS)], None))
    assert "Kept column 0, which may be an id" in read_training(path).summary()
    assert_is_sample(read_training(path, Options(ignore=[0])), named=False)


@pytest.mark.parametrize("step", [17, 0.37])
def test_a_measurement_is_no_class(write, step):
    path = write(text([[n % 3, 1.5, n * step] for n in range(40)], None))
    with pytest.raises(InputError, match=r"measurement.*--label 0 has 3 values.*--regression"):
        read_training(path)
    assert read_training(path, regression=True).y == pytest.approx([n * step for n in range(40)])
    assert read_training(path, Options(label=[0])).schema.classes == ("0", "1", "2")


def test_several_targets(write):
    table = read_training(write("a,b,c\n1,2,3\n4,5,?\n"), Options(label="ac"), regression=True)
    assert (cells(table), table.y.tolist()) == ([[2]], [[1, 3]])


def test_a_wrong_label_or_target_is_named(write):
    with pytest.raises(InputError, match=r"--label 'size' is none of its columns.*'length'"):
        read_training(write(text()), Options(label=["size"]))
    with pytest.raises(InputError, match="row 1 has 'a' in column 'kind'"):
        read_training(write(text()), regression=True)


@pytest.mark.parametrize(
    "labels", [["1.1", "1.10", "2.5"], ["+1", "-1"], ["007", "010"], ["true", "false"]]
)
def test_labels_that_repeat_stay_as_typed(tmp_path, labels):
    rows = [f"{row % 7 / 2},{labels[row % len(labels)]}\n" for row in range(90)]
    (tmp_path / "t.csv").write_text("".join(["x,class\n", *rows]))
    assert list(read_training(tmp_path / "t.csv").y[: len(labels)]) == labels
