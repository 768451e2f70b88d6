import csv
import gzip
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn.data import Options, read_rows, read_training
from hwnn.errors import InputError
from tests.data.samples import NAMES, ROWS, assert_is_sample, cells, text

CLEAN = text()
HEADER, _, BODY = CLEAN.partition("\n")
QUOTED = [[f'"{cell}"' for cell in row] for row in ROWS]
RESAVED = {
    "clean": CLEAN,
    "semicolons": text(separator=";"),
    "decimal commas": text(separator=";").replace(".", ","),
    "quoted decimal commas": text(QUOTED).replace(".", ","),
    "thousands points": text(separator=";").replace(".", ",").replace(";10", ";1.0"),
    "thousands commas": text(QUOTED).replace('"10', '"1,0'),
    "tabs": text(separator="\t"),
    "pipes": text(separator="|"),
    "spaces": text(separator="   ").replace("dark blue", '"dark blue"'),
    "padded cells": text(separator=" , "),
    "bom and crlf": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "utf-16": CLEAN.encode("utf-16"),
    "cp1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308"),
    "gzip": gzip.compress(CLEAN.encode()),
    "empty rows": "\n" + CLEAN.replace("a\n", "a\n\n  \n,,,\n"),
    "title": "Survey of 2024\n" + CLEAN,
    "padded title": "Survey,,,\n,,,\n" + CLEAN,
    "comments": "# Exported: today\n# By: hand, twice\n" + CLEAN,
    "group names": "Sizes,,Other,\n" + CLEAN,
    "units": f"{HEADER}\ncm,g,,\n{BODY}",
    "separator hint": "sep=;\n" + text(separator=";"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator below the header": f"{HEADER}\n" + BODY.replace("\n", ",\n"),
    "pandas index": text([[n, *row] for n, row in enumerate(ROWS)], ["", *NAMES]),
    "R row names": text([[n + 1, *row] for n, row in enumerate(ROWS)]),
    "totals": CLEAN + f"Total,{sum(row[1] for row in ROWS)},,\n",
}


@pytest.mark.parametrize("way", RESAVED)
def test_a_resaved_file_reads_as_the_clean_one(write, way):
    schema = read_training(write(CLEAN)).schema
    path = write(RESAVED[way])
    assert_is_sample(read_training(path))
    assert_is_sample(read_rows(path, schema, labelled=True))


@pytest.mark.parametrize("title", ["", "|1x3 Cross validator\n"])
def test_no_header(write, title):
    assert_is_sample(read_training(write(title + BODY)), named=False)


def test_runs_of_tabs_align_but_even_tabs_hold_empty_cells(write):
    assert cells(read_training(write("1\t2\ta\n3\t\t4\tb\n5\t6\ta\n"))) == [[1, 2], [3, 4], [5, 6]]
    assert cells(read_training(write("1\t2\ta\n3\t\tb\n"))) == [[1, 2], [3, None]]


@pytest.mark.parametrize(
    ("header", "names"),
    [("0,1,2,3", None), ("400,410,420,kind", ("400", "410", "420")), ("a,b,c,d", ("a", "b", "c"))],
)
def test_numbers_can_be_names(write, header, names):
    table = read_training(write(header + "\n" + "5.5,4,3,1\n6,2,1,0\n" * 3))
    assert (len(table), table.schema.names) == (6, names)


def test_a_table_of_words_with_and_without_names(write):
    body = "x,s,p\nb,y,e\nx,y,e\nb,s,p\n" * 3
    assert read_training(write("cap,top,kind\n" + body)).schema.names == ("cap", "top")
    assert len(read_training(write(body))) == 12
    assert len(read_training(write(body), Options(header=True))) == 11


def test_missing_cells_are_counted_and_none_is_a_category(write):
    table = read_training(write("a,b,y\n1,None,p\n?,NA,q\nNA,low,p\n,,q\n#DIV/0!,low,q\n"))
    assert cells(table) == [[1, "None"], [None, None], [None, "low"], [None, None], [None, "low"]]
    assert table.missing_cells == 6


def test_true_and_false_are_numbers_in_any_case(write):
    assert cells(read_training(write("a,y\nTRUE,p\nfalse,q\n?,p\n"))) == [[1], [0], [None]]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "no data rows"),
        (HEADER + "\n", "no data rows"),
        (CLEAN + "3.5,990\n", "Line 32 has 2 cells"),
        (CLEAN + "3,5,990,red,a\n", "Line 32 has 5 cells"),
        ("3,5,990,red,a\n" + BODY, "Line 1 has 5 cells"),
        ("3.5,990\n" + BODY, "Line 1 has 2 cells"),
        (CLEAN + '3.5,990,red,"a\n', "quote is opened"),
        (CLEAN.replace("2.25", "2..25"), "Data row 4 has '2..25' in column 'length'"),
        (BODY.replace("1.5", "about 1.5", 1), "Data row 1 has 'about 1.5' in column 0"),
        (text([[f"{r[0]} cm", *r[1:]] for r in ROWS]), "'1.5 cm' in column 'length'"),
        ("a;y\n1,234;p\n5;q\n", "'1,234' may be a fraction or thousands"),
        ("a;y\n1.234;p\n5;q\n", "'1.234' may be a fraction or thousands"),
        ("<!DOCTYPE html>\n<html>", "HTML"),
        (bytes(range(256)), "not text"),
        (gzip.compress(CLEAN.encode())[:-20], "damaged or cut short"),
    ],
    ids=range(15),
)
def test_a_bad_file_is_refused_by_name_and_cause(write, content, message):
    with pytest.raises(InputError, match=rf"data\.csv: .*{message}"):
        read_training(write(content))


@pytest.mark.parametrize(("mark", "value"), [(",", 1.234), (".", 1234)])
def test_the_decimal_option_settles_a_doubt(write, mark, value):
    assert cells(read_training(write("a;y\n1,234;p\n5;q\n"), Options(decimal=mark))) == [
        [value],
        [5],
    ]


def test_text_far_down_a_numeric_column_keeps_its_spelling(write):
    table = read_training(write("a,y\n" + "007,p\n" * 300_000 + "x,q\n"), Options(keep=["a"]))
    assert table.schema.categories == {0: ["007", "x"]}


@settings(max_examples=150)
@given(
    rows=st.lists(
        st.tuples(
            st.integers(-9999, 9999).map(lambda n: n + 0.5),
            st.sampled_from(["red", "a, b", 'say "x"', "p;q", "two words", "é"]),
            st.sampled_from(["yes", "no", "NA", "None", "日本"]),
        ),
        min_size=1,
        max_size=12,
    ),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    header=st.booleans(),
)
def test_what_the_csv_module_writes_is_read_back(
    tmp_path_factory, rows, separator, quoting, header
):
    out = io.StringIO()
    csv.writer(out, delimiter=separator, quoting=quoting).writerows([list("xyz")] * header + rows)
    path = tmp_path_factory.getbasetemp() / "written.csv"
    path.write_bytes(out.getvalue().encode())
    table = read_training(path)
    assert [(*row, label) for row, label in zip(cells(table), table.y, strict=True)] == rows


def test_a_category_that_is_missing_for_a_long_stretch(write):
    table = read_training(write("a,y\n" + "red,p\n" * 10 + "?,q\n" * 600_000))
    assert (table.schema.categories, table.missing_cells) == ({0: ["red"]}, 600_000)
