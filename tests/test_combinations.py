"""Kinds and tasks, crossed with build options: a draw verifies, or the manual says why not."""

import re
from functools import cache
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.errors import DoesNotFit, InputError
from tests.scan_networks import tones

MANUAL = (Path(__file__).parent.parent / "docs" / "core.md").read_text("utf-8")
REFUSALS = re.findall(r"(?m)^\| “(.+?)” \|", MANUAL.partition("## What is refused")[2])

ROWS = np.random.default_rng(0).normal(size=(150, 3))
CLASSES, NUMBERS = ROWS.argmax(axis=1), ROWS @ [1, -2, 0.5]
WINDOWS, PITCHES = tones(150, steps=12)
TASKS = {
    "classes": (ROWS, CLASSES, {}),
    "decline": (ROWS, CLASSES, {"decline": 0.2}),
    "numbers": (ROWS, NUMBERS, {}),
    "alarms": (ROWS, None, {}),
    "windows": (WINDOWS, PITCHES, {}),
    "pitches": (WINDOWS, PITCHES / 2, {}),
    "windows, decline": (WINDOWS, PITCHES, {"decline": 0.2}),
}
WITH_CLASSES = {
    "wisard": lambda: hwnn.WiSARDClassifier(4, 6, counter_bits=3),
    "bloom": lambda: hwnn.WiSARDClassifier(6, 8, table="bloom", filter_size=16, counter_bits=2),
    "tuned": lambda: hwnn.TunedWiSARDClassifier(rams_per_class=5, augment=False),
    "elm": lambda: hwnn.ELMClassifier(5, "relu", input_bits=4, weight_bits=3, hidden_bits=3),
    "voting": lambda: hwnn.VotingELMClassifier(n_voters=5, n_hidden=3, activation="sign"),
    "sphere": lambda: hwnn.SphereELMClassifier(input_bits=4),
}
MODELS = {(kind, task): make for kind, make in WITH_CLASSES.items() for task in list(TASKS)[:2]}
MODELS |= {
    ("tuned", "numbers"): lambda: hwnn.TunedWiSARDRegressor(rams_per_class=9, augment=False),
    ("elm", "numbers"): lambda: hwnn.ELMRegressor(5, "relu", input_bits=4, weight_bits=3),
    ("detector", "alarms"): lambda: hwnn.WiSARDDetector(60),
    ("scanning", "windows"): lambda: hwnn.ScanningWiSARDClassifier(table_budget=1500),
    ("scanning", "windows, decline"): lambda: hwnn.ScanningWiSARDClassifier(table_budget=1500),
    ("scanning", "pitches"): lambda: hwnn.ScanningWiSARDRegressor(table_budget=1500),
    ("detector", "windows"): lambda: hwnn.WiSARDDetector(bands=2, frame_steps=4),
    ("elm", "windows, decline"): lambda: hwnn.ELMClassifier(4, "relu", bands=1, frame_steps=6),
}
TIED_SHARES = {"bloom": 0.45, "voting": 0.14}  # such coarse scores can decline no other share
OPTIONS = {
    "board": ["arty_a7", "icebreaker", "ulx3s_85f", "tang_nano_9k"],
    "arch": ["logic", "memory", "mac", "scan"],
    "bus_width": [8, 32],
    "interval": [1, 40, 4000],
    "latency": [2, 60],
    "max_luts": [900],
    "scores": [False],
    "reloadable": [True],
    "learning": [True],
    "inline": [True],
    "packets": [True],
    "bus": ["axi-lite", "wishbone"],
    "hop": [4],
}
CHOICES = [(name, value) for name, values in OPTIONS.items() for value in values]


@cache
def trained(kind, task):
    X, y, parameters = TASKS[task]
    if parameters and kind in TIED_SHARES:
        parameters = {"decline": TIED_SHARES[kind]}
    return MODELS[kind, task]().set_params(random_state=0, **parameters).fit(X, y), X[:6]


@pytest.mark.c_model
@settings(max_examples=18)
@given(st.integers(0, 2**32))
def test_a_draw_verifies_or_is_refused_for_a_reason_in_the_manual(tmp_path_factory, seed):
    rng = np.random.default_rng(seed)
    model, rows = trained(*list(MODELS)[rng.integers(len(MODELS))])
    options = dict(CHOICES[index] for index in rng.integers(len(CHOICES), size=rng.integers(1, 5)))
    try:
        build = hwnn.build(model, out=tmp_path_factory.mktemp("core"), **options)
    except (InputError, DoesNotFit) as refusal:
        assert any(opening in str(refusal) for opening in REFUSALS), (options, str(refusal))
    else:
        checked = build.verify(rows, rows=6, simulator="icarus")
        assert checked.rows == 6 and checked.c_model


@pytest.mark.parametrize(
    "pair",
    [("wisard", "decline"), ("elm", "decline"), ("detector", "alarms"), ("tuned", "numbers")],
)
def test_flags_alarms_and_numbers_reload(pair, tmp_path):
    model, rows = trained(*pair)
    build = hwnn.build(model, out=tmp_path, reloadable=True)
    assert build.verify(rows, rows=24, simulator="icarus").reloaded.answers > 24


def test_the_smallest_design_at_a_pace_is_sought_among_all_architectures(tmp_path):
    model, _ = trained("elm", "classes")

    def luts(**options):
        report = hwnn.build(model, out=tmp_path, interval=1, **options).report
        return report["resources"]["estimate"]["lut"]

    assert luts() == luts(arch="logic") < luts(arch="mac")
