import html

import numpy as np
import pandas as pd

import hwnn
from hwnn.compiler.page import _strokes
from hwnn.compiler.pictures import mental_pictures
from hwnn.compiler.report import write_report


def test_mental_images_shade_each_number_and_category_by_its_share():
    X = pd.DataFrame({"size": [0, 0, 9, 9], "shape": list("uvvv"), "unused": [1, 2, 3, 4]})
    model = hwnn.WiSARDClassifier(2, [3, 1, 0], random_state=0).fit(X, list("aabb"))
    pictures = mental_pictures(model.network_)
    assert pictures["names"] == ["size", "shape = u", "shape = v", "unused"]
    assert pictures["shades"] == ["055.", "909."]


def test_many_features_become_a_picture():
    X = np.eye(64, dtype=int)[[9, 54]]
    pictures = mental_pictures(hwnn.WiSARDClassifier(4, 1).fit(X, [0, 1]).network_)
    assert (pictures["names"], pictures["width"]) == (None, 8)
    assert [shades.index("9") for shades in pictures["shades"]] == [9, 54]
    assert _strokes("001001", 2) == [("0", "M0 0.5h2M1 1.5h1M0 2.5h1"), ("1", "M0 1.5h1M1 2.5h1")]


def test_the_page_keeps_names_as_text_and_follows_the_report(tmp_path):
    names = ["<script>", "a_b%"]
    X = pd.DataFrame([[0, 1], [3, 2]], columns=['"><b>', "=1+1"])
    build = hwnn.build(hwnn.WiSARDClassifier(2, 2).fit(X, names), "arty_a7", out=tmp_path)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "<script" not in page and '"><b>' not in page
    assert all(name in html.unescape(page) for name in (*names, *X.columns))
    assert "formula (hwnn" in page and "synthesis" not in page

    write_report(tmp_path, build.report)
    assert (tmp_path / "report.html").read_text("utf-8") == page
    counted = {"lut": 12345, "ff": 1, "bram": 0, "dsp": 0, "tool": "Yosys", "version": "1"}
    build.report["resources"]["synthesis"] = counted | {"source": "synthesis"}
    write_report(tmp_path, build.report)
    page = (tmp_path / "report.html").read_text("utf-8")
    assert "12,345" in page and "synthesis (Yosys 1)" in page and "Mental images" in page
