"""Every task on windows of a signal, and what real sensors do to them."""

import json
import subprocess

import numpy as np
import pytest
from sklearn.metrics import roc_auc_score

import hwnn
from hwnn import InputError
from hwnn.cli import main
from hwnn.compiler.design import Design
from hwnn.compiler.options import Options
from hwnn.data import recording
from hwnn.inputs import deferred
from hwnn.layers.frames.layer import Frames
from hwnn.models.related.splitter import Splitter
from hwnn.models.wisard.scanning import signals, spectra
from hwnn.models.wisard.scanning.features import Features, Histograms
from hwnn.models.wisard.scanning.problem import Examples
from hwnn.models.wisard.scanning.regression import fit_many, fit_wide
from hwnn.models.wisard.scanning.search import Layout
from tests.data.test_folders import write


def hums(pitches, steps=64, seed=0, noise=60, channels=1):
    """12-bit words: a tone at any phase in the last channel, and noise in all."""
    rng = np.random.default_rng(seed)
    turns = np.outer(pitches, np.arange(steps)) + rng.uniform(0, 7, (len(pitches), 1))
    X = rng.normal(0, noise, (len(pitches), steps, channels))
    X[:, :, -1] += 200 * np.sin(turns)
    return np.rint(X).astype(np.int16)


LABELS = np.arange(160) % 2
SMALL = {"input_type": "int12", "random_state": 0}


def scanning(**parameters):
    return hwnn.ScanningWiSARDClassifier(**{"table_budget": 6000} | SMALL | parameters)


def test_an_offset_changes_no_score_unless_the_level_is_the_answer():
    X = hums(0.5 + LABELS, channels=2)
    model = scanning().fit(X, LABELS)
    assert np.array_equal(model.scores(X + np.array([50, -300])), model.scores(X))
    assert model.channel_importances_[1] > 0.8
    levels = hums(np.ones(160)) + 80 * LABELS[:, None, None]
    assert scanning().fit(levels[:80], LABELS[:80]).score(levels[80:], LABELS[80:]) > 0.95


@pytest.mark.parametrize("fewest", [0, 1000])
def test_bands_are_chosen_for_a_faint_tone_beside_a_loud_one(fewest, monkeypatch):
    monkeypatch.setattr(spectra, "FEWEST_ROWS", fewest)
    loud = hums(np.random.default_rng(1).uniform(1.5, 3, 160), 2560, seed=1, noise=0)
    X = hums(0.2 + 0.2 * LABELS, 2560) + 5 * loud
    model = scanning(input_type="int16", table_budget=30_000, epochs=200).fit(X[:100], LABELS[:100])
    assert model.network_.describe()["bands"] > 0 and model.score(X[100:], LABELS[100:]) > 0.9


@pytest.mark.parametrize("rows", [120, 121, 2000])
def test_a_kernel_and_the_moments_give_one_solution(rows):
    y, random = np.arange(rows) % 2, np.random.default_rng(0)
    X, weights = hums(0.5 + 0.1 * y)[..., 0] + 2048, random.uniform(0.5, 1.5, rows)
    examples = Examples((64, 1), X.astype(np.uint16), y, 2, weights, Splitter(y))
    wiring = Layout(None).wiring(examples, 6, random)
    rams = [wiring.add(lambda _: 0, 1, 99) for _ in range(3)]
    features = Features(Histograms(wiring.grid, examples.codes), rams, few_rows=False)
    (*wide, unseen), (*many, expected) = (
        fit(examples, wiring.grid, features, 0.3) for fit in (fit_wide, fit_many)
    )
    assert np.array_equal(unseen.rows, expected.rows)
    counts = np.stack([Histograms(wiring.grid, examples.codes).of(ram) for ram in rams], axis=1)
    one, other = (np.tensordot(counts, entries, 3) + bias for entries, bias in (wide, many))
    assert np.abs(one - other).mean() < 0.01
    if rows < 2000:  # more are held out from the moments of some rows alone
        assert np.abs(unseen.scores - expected.scores).max() < 0.01


def test_several_classes_of_bands_are_solved_by_a_kernel(monkeypatch):
    monkeypatch.setattr(signals, "KERNEL_ROWS", 50)
    y = np.arange(300) % 3
    X, front = hums(0.3 + 0.4 * y, 256, noise=150), {"bands": 6, "frame_steps": 32}
    model = scanning(table_budget=30_000, **front).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95 and model.validation_loss_ < 0.1


@pytest.mark.parametrize("kernel_rows", [50, 1000])
def test_a_number_from_a_window(kernel_rows, monkeypatch):
    monkeypatch.setattr(signals, "KERNEL_ROWS", kernel_rows)
    monkeypatch.setattr(signals, "TRIES", 3)
    pitches = np.random.default_rng(0).uniform(0.3, 1.2, 300)
    X, y = hums(pitches, noise=20), np.c_[1000 * pitches + 5000, -pitches]
    model = hwnn.ScanningWiSARDRegressor(table_budget=12_000, **SMALL).fit(X[:200], y[:200])
    assert model.score(X[200:], y[200:]) > 0.95
    errors = np.square(model.predict(X[200:]) - y[200:]).mean()
    assert errors / 3 < model.validation_loss_ < errors * 3


@pytest.mark.parametrize("shape", [(64, 3), (512, 1)])
def test_one_far_reading_anywhere_in_a_window_is_an_alarm(shape):
    random = np.random.default_rng(0)
    X = random.normal(size=(300, *shape))
    model, odd = hwnn.WiSARDDetector(random_state=0).fit(X[:200]), X[200:]
    odd[np.arange(100), *(random.integers(size, size=100) for size in shape)] = 1e6
    assert np.mean(model.predict(odd) < 0) > 0.95


def test_an_alarm_from_normal_windows_alone():
    normal = hums(np.full(900, 0.8), 128)
    model = hwnn.WiSARDDetector(1000, false_alarm_rate=0.04, **SMALL).fit(normal[:400])
    fresh, clicks = normal[400:], normal[400:500].copy()
    clicks[np.arange(100), np.arange(100) + 10] += 1500
    assert 0.01 < np.mean(model.predict(fresh) < 0) < 0.08
    assert np.mean(model.predict(fresh + 50) < 0) < 0.08
    for odd in clicks, hums(np.full(100, 1.0), 128), 0 * fresh[:9], 0 * fresh[:9] + 2047:
        scores = model.score_samples(np.vstack([fresh, odd]))
        assert roc_auc_score(np.arange(len(scores)) < len(fresh), scores) > 0.98
        assert np.mean(model.predict(odd) < 0) > 0.9
    assert Design.of(model.network_, Options(scores=False)).candidate.most_luts <= 1000


@pytest.mark.parametrize(
    "model",
    [hwnn.TunedWiSARDClassifier(1200, augment=False, **SMALL), hwnn.ELMClassifier(40, **SMALL)],
)
def test_a_flat_kind_takes_frames_where_they_help(model):
    X = hums(0.5 + 0.5 * LABELS, 256, noise=400)
    network = model.fit(X[:100], LABELS[:100]).network_
    assert network.layers[0].bands and model.score(X[100:], LABELS[100:]) > 0.9
    design = Design.of(network, Options(scores=False, max_luts=model.lut_budget))
    assert design.candidate.architecture == "frames"
    model.set_params(bands=0, frame_steps=1).fit(X[:40, :8] / 1, LABELS[:40])
    assert not isinstance(model.network_.layers[0], Frames)


@pytest.mark.c_model
def test_a_slope_that_noisy_channels_share_is_read_from_trends(tmp_path):
    rng = np.random.default_rng(0)
    levels, slopes = rng.uniform(-1, 1, (2, 600, 1, 1))
    drift = (600 * levels + 8 * slopes * np.arange(-8, 8)[:, None]) * [1, -1, 1, 2]
    X, y = np.rint(drift + rng.normal(0, 20, drift.shape)), slopes.ravel()
    model = hwnn.ELMRegressor(lut_budget=900, board="arty_a7", **SMALL).fit(X[:400], y[:400])
    assert model.network_.layers[1].nodes == 3 and model.score(X[400:], y[400:]) > 0.95
    build = hwnn.build(model, out=tmp_path, scores=False, hop=2, max_luts=900)
    assert build.verify(X[:3], rows=4, simulator="icarus").c_model


def test_front_ends_that_cannot_be_are_refused():
    X = hums(0.5 + LABELS)
    for call, words in [
        (lambda: scanning(bands=4, frame_steps=1).fit(X, LABELS), "frames of two steps"),
        (lambda: scanning(frame_steps=65).fit(X, LABELS), "from 1 to 64"),
        (lambda: scanning(bands=0, frame_steps=64).fit(X, LABELS), "one frame"),
        (lambda: hwnn.ELMClassifier(bands=4).fit(X[..., 0], LABELS), "set signal_shape"),
        (lambda: hwnn.TunedWiSARDClassifier(200, bands=4).fit(X, LABELS), "leaves no room"),
        (lambda: hwnn.WiSARDDetector(100, bands=4).fit(X), "the detector takes"),
    ]:
        with pytest.raises(InputError, match=words):
            call()


@pytest.mark.c_model
@pytest.mark.parametrize(
    ("front", "options"),
    [
        ({"bands": 0, "frame_steps": 1}, {"hop": 3, "bus": "wishbone", "interval": 8}),
        ({"bands": 0, "frame_steps": 2}, {"hop": 2, "bus": "axi-lite"}),
    ],
)
def test_a_stuck_channel_is_not_sure_in_a_stream_on_a_bus(front, options, tmp_path):
    X = hums(0.5 + LABELS, 8, channels=2)
    model = scanning(decline=0.1, table_budget=1100, **front).fit(X, LABELS)
    sure = X[~model.unsure(X)]
    sure[:, :, 0] = 77
    assert model.unsure(sure).all()
    build = hwnn.build(model, out=tmp_path, **options)
    checked = build.verify(np.vstack([X[:3], sure[:3]]), rows=12, simulator="icarus")
    assert checked.bus_accesses and checked.c_model and checked.generated["stuck channels"]


DRIVER = r"""
#include <stdint.h>
#include <stdio.h>
static uint32_t status;
static uint32_t get(uint32_t offset);
static void put(uint32_t offset, uint32_t word);
#define HWNN_CORE_READ(base, offset) get(offset)
#define HWNN_CORE_WRITE(base, offset, word) put(offset, word)
#include "hwnn_core.h"
static uint32_t get(uint32_t offset) { return offset == HWNN_CORE_REG_STATUS ? status : 1; }
static void put(uint32_t offset, uint32_t word) {
    if (offset == HWNN_CORE_REG_NEXT) status = 0;
    if (offset == HWNN_CORE_REG_DATA) printf("%x ", (unsigned)word);
}
int main(void) {
    const double reading = -2;
    uint8_t step[HWNN_CORE_STEP_BYTES], answer[HWNN_CORE_ANSWER_BYTES] = {0};
    hwnn_core_encode_step(&reading, step);
    hwnn_core_push(0, step);
    for (uint32_t shown = 0; shown < 4; shown += 1 + (shown == 1)) {
        status = shown;
        int taken = hwnn_core_take(0, answer);
        printf("%d/%d/%u ", taken, hwnn_core_class(answer), (unsigned)status);
    }
}
"""


@pytest.mark.parametrize("sort", ["clips", "recordings", "table"])
def test_rows_that_are_read_on_demand_train_the_same_model(sort, tmp_path, monkeypatch):
    sounds = hums(0.5 + LABELS[:80], 256)[..., 0]
    data, words = tmp_path / "sounds", ["--set", "table_budget=3000", "--set", "bands=4"]
    write(data, {f"{'ab'[k % 2]}/{k}.wav": sound for k, sound in enumerate(sounds)})
    if sort == "table":
        lines = (f"{x / 7},{'ab'[k % 2]}\n" for k in range(4) for x in sounds[k])
        (data := tmp_path / "steps.csv").write_text("level,label\n" + "".join(lines))
    words += [] if sort == "clips" else ["--window", "64", "--stride", "48"]
    words = ["train", "scanning-wisard", "--data", str(data), *words, "--set", "frame_steps=16"]
    assert not main([*words, "-o", str(tmp_path / "whole.pkl")])

    made, make = [], deferred.Deferred.cells.func
    monkeypatch.setattr(recording, "HELD_CELLS", 0)
    monkeypatch.setattr(deferred.Deferred, "cells", property(lambda t: made.append(t) or make(t)))
    assert not main([*words, "-o", str(tmp_path / "deferred.pkl")])
    whole, later = (hwnn.load(tmp_path / f"{name}.pkl") for name in ("whole", "deferred"))
    assert made and np.array_equal(whole.network_.last.entries, later.network_.last.entries)


def test_long_sound_is_never_whole_in_memory():
    sounds, fetched = hums(0.5 + LABELS, 256)[..., 0], []

    def fetch(rows):
        fetched.append(len(rows))
        return np.tile(sounds[rows % 160], 64) + (rows[:, None] // 160).astype(np.int16)

    table = deferred.Deferred(fetch, np.arange(1600), 1 << 14, None)
    model = scanning(signal_shape=(1 << 14, 1), bands=2, frame_steps=1024, epochs=1)
    model.fit(table, np.tile(LABELS, 10))
    assert max(fetched) <= 600


def test_from_a_folder_of_sounds_to_a_driver(tmp_path, capsys):
    sounds = hums(np.repeat([0.8, 1.6], [6, 2]), 640)[..., 0]
    names = [f"healthy/{k}.wav" for k in range(4)] + [f"later/ok/{k}.wav" for k in range(2)]
    write(
        tmp_path, dict(zip([*names, "later/worn/0.wav", "later/worn/1.wav"], sounds, strict=True))
    )
    model, later = str(tmp_path / "watch.pkl"), str(tmp_path / "later")
    words = ["train", "wisard-detector", "--window", "32", "--json", "-o"]
    assert not main([*words, model, "--data", str(tmp_path / "healthy"), "--test", later])
    assert json.loads(capsys.readouterr().out)["test_auc"] > 0.99
    assert not main(["predict", "--model", model, "--data", later])
    assert capsys.readouterr().out.splitlines()[-1] == f"{later}/worn/1.wav:608\t-1"
    build = hwnn.build(model, out=tmp_path / "core", hop=16, bus="wishbone")
    assert build.verify(sounds[::7, :32], rows=3, simulator="icarus").bus_accesses
    (tmp_path / "core" / "main.c").write_text(DRIVER)
    command = "cc -std=c99 -Wall -Werror main.c && ./a.out"
    printed = subprocess.check_output(command, shell=True, cwd=tmp_path / "core", text=True)
    assert printed.split() == ["fffe", "0/0/0", "1/1/0", "2/1/0"]
