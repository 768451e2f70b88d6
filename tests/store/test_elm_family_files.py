"""Never regenerate these files: they stand for users' models."""

from pathlib import Path

import pytest

import hwnn

ROWS = [[0.5, "x"], [2.5, "y"]]
ANSWERS = {
    "online_elm": [532.0, -598.0],
    "online_elm_window": [22.0, -26.0],
    "evolved_elm": [1.0, -1.0],
    "evolved_elm_regressor": [0.68949, 2.61624],
    "voting_elm": [3.0, -3.0],
    "sphere_elm": [2.0, -3.0],
    "online_elm_starting": [20497.0, -28691.0],
}


def opened(name):
    return hwnn.load(Path(__file__).with_name(f"format_1_{name}.model"))


@pytest.mark.parametrize("name", ANSWERS)
def test_format_1_files_still_open(name):
    model = opened(name)
    answers = model.predict(ROWS) if "regressor" in name else model.decision_function(ROWS)
    assert answers == pytest.approx(ANSWERS[name], abs=1e-5)


@pytest.mark.parametrize("name", [name for name in ANSWERS if "online" in name])
def test_format_1_files_still_resume(name):
    model = opened(name)
    assert model.partial_fit(ROWS, ["low", "high"]).predict(ROWS).tolist() == ["low", "high"]
    model.partial_fit(ROWS * 200, ["high", "low"] * 200)
    assert model.predict(ROWS).tolist() == ["high", "low"]


def test_a_format_2_file_keeps_its_doubts_and_probabilities():
    model = hwnn.load(Path(__file__).with_name("format_2_declining_elm.model"))
    rows = [[1, 2], [14, 9], [8, 7]]
    assert model.predict(rows).tolist() == ["low", "high", "low"]
    assert model.unsure(rows).tolist() == [False, False, True]
    assert model.predict_proba(rows)[:, 0] == pytest.approx([0.0486, 0.9132, 0.4335], abs=1e-4)
