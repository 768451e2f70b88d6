import base64
import csv
import json
import re
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import hwnn
from hwnn.study import figures, tables
from hwnn.study.trial import plain

NAMES = ["<script>", "=1+1", "a_b%"]
MODEL = "_$x^$|"


class Page(HTMLParser):
    def __init__(self, text):
        super().__init__()
        self.tags, self.texts, self.links = set(), set(), []
        self.feed(text)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.links += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, text):
        self.texts.add(text.strip())


def svg_texts(content):
    return {node.text for node in ElementTree.fromstring(content).iterfind(".//{*}text")}


@pytest.fixture(scope="module")
def out(tmp_path_factory, blobs):
    folder = tmp_path_factory.mktemp("study")
    rows = pd.DataFrame(blobs[0][:, :3], columns=NAMES), [NAMES[label] for label in blobs[1]]
    models = {MODEL: hwnn.WiSARDClassifier(4, 4)}
    hwnn.compare(dict.fromkeys(NAMES, rows), models, runs=2, baseline=False, workers=1, out=folder)
    return folder


@pytest.fixture
def study(out):
    return json.loads((out / "results.json").read_text("utf-8"))


def test_the_page_shows_names_as_text_and_needs_nothing_else(out):
    page = Page((out / "report.html").read_text("utf-8"))
    assert "script" not in page.tags and {*NAMES, MODEL} <= page.texts
    assert {"Confusion matrices", "Resources by stage", "Mental images"} <= page.texts
    plots = [link for link in page.links if not link.startswith("#")]
    assert len(plots) == 3 and all(link.startswith("data:image/svg+xml") for link in plots)
    assert {MODEL, f"LUTs; source: formula (hwnn {hwnn.__version__})"} <= svg_texts(
        base64.b64decode(plots[0].partition(",")[2])
    )


def test_a_file_may_start_with_such_a_name(tmp_path):
    (tmp_path / "d.csv").write_text("<script>,=1+1,a_b%\n" + "1,2,<script>\n5,3,=1+1\n" * 6)
    frame = hwnn.compare(tmp_path / "d.csv", "wisard", runs=1, baseline=False, workers=1)
    pictures = frame.attrs["study"]["details"][0]["pictures"]
    assert pictures["names"] == pictures["classes"] == NAMES[:2]


def test_a_spreadsheet_gets_no_formula(out, study):
    for name in ("results.csv", "trials.csv"):
        with open(out / name, encoding="utf-8") as file:
            rows = list(csv.DictReader(file))
        assert {row["dataset"] for row in rows} == {"<script>", "'=1+1", "a_b%"}
    assert float(rows[0]["accuracy"]) == study["trials"][0]["accuracy"]
    study["results"][0]["dataset"] = "a;@b\n=c"
    assert "\na;'@b\\n=c," in tables.csv_text(study)


def test_markdown_and_latex_are_escaped(out):
    markdown, latex = ((out / name).read_text("utf-8") for name in ("results.md", "results.tex"))
    assert r"| &lt;script&gt; | \_\$x^\$\| |" in markdown and r"| a\_b% |" in markdown
    assert r"\textless{}script\textgreater{} & \_\$x\textasciicircum{}\$\textbar{} &" in latex
    body = [line for line in latex.splitlines() if not line.startswith("%")]
    assert r"a\_b\% &" in latex and not re.search(r"(?<!\\)[%_]", "".join(body))


def test_a_terminal_gets_no_control_character(study):
    study["results"][0]["dataset"] = "\x1b[2J\n"
    text = tables.terminal(study)
    assert "\x1b" not in text and r"\x1b[2J\n" in text and "=1+1" in text


def test_every_table_names_the_source_of_its_costs(study):
    for form in tables.FORMATS.values():
        assert f"formula (hwnn {hwnn.__version__})" in " ".join(form(study).split())


def test_results_record_what_made_them(study):
    assert study["versions"]["pandas"] == pd.__version__
    row = study["results"][0]
    assert row["settings"] == {"tuple_size": 4, "bits_per_feature": 4} and row["seed"] == 0
    assert row["data_hash"] == study["datasets"][0]["data_hash"]
    assert study["datasets"][0]["classes"] == NAMES


def test_any_setting_can_be_recorded():
    settings = {np.int64(1): (np.float32(2), np.arange(2)), "range": [0, np.inf]}
    assert plain(settings) == {"1": [2, [0, 1]], "range": [0, "inf"]}


def test_figures_are_files_whose_text_is_text(study):
    del study["datasets"][1:]
    files = figures.figure_files(study, "svg")
    parts = ("stages", "pictures", "confusion")
    assert list(files) == ["01-script-cost.svg", *(f"01-script-01-x-{part}.svg" for part in parts)]
    for part in parts[1:]:
        assert {*NAMES, MODEL} <= svg_texts(files[f"01-script-01-x-{part}.svg"])
    assert figures.drawn(figures.cost_figure, "pdf", study, *study["datasets"]).startswith(b"%PDF")
