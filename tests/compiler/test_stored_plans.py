"""A reloadable folder serves its board whatever the prices have since become.

Each report_1_*.zip is a folder of report format 1, with another model and the words that the hwnn
which built the folder gave for it.
"""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_iris

import hwnn
from hwnn.cores.target import Target
from hwnn.targets.family import Family

X, y = load_iris(return_X_y=True)
SAMPLES = ["bloom_learning", "sparse_reloadable", "elm_reloadable"]


def change_prices(monkeypatch):
    """Every comparison of two sizes now comes out the other way."""
    shares, cost = Target.shares, Family.store_cost
    monkeypatch.setattr(Family, "store_cost", lambda self, store: cost(self, store) * 7)
    monkeypatch.setattr(
        Target, "shares", lambda *a: {k: 1 / (2 + v) for k, v in shares(*a).items()}
    )


def old_build(name, folder, format=1):
    shutil.unpack_archive(Path(__file__).with_name(f"report_{format}_{name}.zip"), folder)
    return hwnn.Build(folder)


@pytest.mark.parametrize(
    ("name", "format"), [*((name, 1) for name in SAMPLES), *((name, 2) for name in SAMPLES[1:])]
)
def test_an_older_folder_gives_the_same_words_and_verifies(name, format, tmp_path, monkeypatch):
    change_prices(monkeypatch)
    build = old_build(name, tmp_path, format)
    expected = json.loads((tmp_path / "other_words.json").read_text())
    assert list(map(list, build.words(tmp_path / "other.pkl"))) == expected
    assert build.verify(X, simulator="icarus", rows=8).reloaded.written


def test_a_board_of_format_1_is_loaded_taught_and_read(tmp_path):
    build, other = old_build("bloom_learning", tmp_path), hwnn.load(tmp_path / "other.pkl")
    with build.simulate("icarus") as board, hwnn.connect(other, board.port, build=build) as device:
        learned = device.load(other).partial_fit(X[::30], y[::30]).read_model()
    counters = other.partial_fit(X[::30], y[::30]).network_.last.tables.counters
    assert np.array_equal(learned.network_.last.tables.counters, counters)


@pytest.mark.parametrize("name", SAMPLES)
def test_a_new_folder_keeps_its_plan(name, tmp_path, monkeypatch):
    old = old_build(name, tmp_path / "old")
    other, options = tmp_path / "old/other.pkl", {"reloadable": True, "learning": "learn" in name}
    build = hwnn.build(old.network, out=tmp_path / "new", **options)
    words = build.words(other)
    change_prices(monkeypatch)
    assert hwnn.Build(build.folder).words(other) == words
    assert build.verify(simulator="icarus", rows=8).reloaded.written
    (build.folder / "plan.json").write_text("{}")
    with pytest.raises(hwnn.InputError, match=r"plan\.json is missing or has changed"):
        build.words(other)
