import pytest

from hwnn.data import Options, read_rows, read_training, score
from hwnn.errors import InputError
from tests.data.samples import NAMES, ROWS, assert_is_sample, cells, text

FEATURES = [row[:-1] for row in ROWS]


@pytest.fixture
def schema(write):
    return read_training(write(text())).schema


def test_columns_match_by_name_in_any_order_and_case(write, schema):
    names = ["note", "Kind", "COLOUR", "Mass (g)", "length "]
    path = write(text([["ok", *row[::-1]] for row in ROWS], names))
    assert_is_sample(read_rows(path, schema, labelled=True))


@pytest.mark.parametrize("trained_names", [NAMES, None])
@pytest.mark.parametrize("names", [NAMES, None])
@pytest.mark.parametrize("width", [3, 4])
@pytest.mark.parametrize("count", [1, 30])
def test_with_or_without_names_and_labels(write, trained_names, names, width, count):
    schema = read_training(write(text(ROWS, trained_names))).schema
    path = write(text([row[:width] for row in ROWS[:count]], names and names[:width]))
    assert cells(read_rows(path, schema)) == FEATURES[:count]


def test_the_training_files_layout_is_remembered(write):
    schema = read_training(write(text([[f"r{n}", *r] for n, r in enumerate(ROWS)], None))).schema
    for line in ("r7,1.5,990,red,a", "r7,1.5,990,red", "1.5,990,red,a", "1.5,990,red"):
        assert cells(read_rows(write(line), schema)) == [[1.5, 990, "red"]]


def test_a_label_trained_first_is_found_at_either_end(write):
    schema = read_training(write("1,0.5,2\n2,7.5,1\n"), Options(label=[0])).schema
    for content in ("1,0.5,2", "0,0.5,2", "?,0.5,2", "0.5,2,1", "a,b,y\n0.5,2,1", "0.5,2"):
        assert cells(read_rows(write(content), schema)) == [[0.5, 2]]


def test_a_category_that_looks_numeric_stays_a_category(write):
    schema = read_training(write("a,b,y\n007,TRUE,p\nx,maybe,q\n")).schema
    assert cells(read_rows(write("a,b\n007,TRUE\n?,TRUE\n"), schema)) == [
        ["007", "TRUE"],
        [None, "TRUE"],
    ]


def test_no_row_is_dropped_and_odd_cells_are_named(write, schema):
    table = read_rows(write("?,?,?,?\n2,,pink,\n3,1,RED,zebra\n"), schema)
    assert cells(table) == [[None, None, None], [2, None, "pink"], [3, 1, "red"]]
    assert table.missing_cells == 4
    assert "not seen in training: 'pink' in column 2" in " ".join(table.notes)


def test_test_labels_are_respelled_or_named(write, schema):
    table = read_rows(write("1,2,red,a.\n1,2,red,b\n1,2,red,c\n1,2,red,?\n"), schema, labelled=True)
    assert table.notes == (
        "Not scored: 1 row with no label.",
        "Counted as wrong: 1 row with no training label ('c').",
        "Read 'a.' as 'a' in column 3.",
    )
    assert score(table, ["a", "b", "a"]) == {"accuracy": 2 / 3, "unknown_labels": ["c"]}


def test_numeric_labels_match_by_value(write):
    schema = read_training(write("0.5,+1\n0.7,-1\n")).schema
    assert read_rows(write("0.5,1\n0.5,-1.0\n"), schema, labelled=True).y.tolist() == ["+1", "-1"]


def test_rmse(write):
    path = write("x,y\n1,10\n2,20\n")
    table = read_rows(path, read_training(path, regression=True).schema, labelled=True)
    assert score(table, [[11], [13]]) == {"rmse": 5}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("length,colour,kind\n1,red,a\n", "lacks 1 of the model's columns: 'mass_g'"),
        ("length,length,mass_g,colour\n1,2,3,red\n", "Several of its columns are called 'length'"),
        ("1,2\n", "2 columns, but the model takes 3 features"),
        ("1,2,red\n", "no label column"),
        ("1,2,red,x\n", r"None of its labels \('x'"),
        ("1,2,red,a\n1,heavy,red,a\n", "row 2 has 'heavy' in column 1"),
    ],
)
def test_refusals(write, schema, content, message):
    with pytest.raises(InputError, match=message):
        read_rows(write(content), schema, labelled=True)
