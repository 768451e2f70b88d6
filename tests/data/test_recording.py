import json

import numpy as np
import pandas as pd
import pytest

import hwnn
from hwnn.cli import main
from hwnn.data import Options, read_rows, read_training
from hwnn.errors import InputError
from hwnn.study.datasets import Source, read
from tests.scan_networks import tones


def recording(stretches=6, steps=100, seed=0):
    X, y = tones(stretches, steps, channels=2, seed=seed)
    frame = pd.DataFrame(X.reshape(-1, 2).round(3), columns=["hum", "shake"])
    frame.insert(0, "time", np.arange(len(frame)) / 100)
    return frame.assign(state=np.array(["calm", "worn", "loose"])[y].repeat(steps))


def test_windows_keep_within_a_label_and_leave_out_the_clock(write):
    frame = recording()
    frame.loc[150, "state"] = ""
    frame.loc[230:, "time"] += 60
    table = read_training(write(frame.to_csv(index=False)), Options(window=40, stride=30))
    assert table.starts[:7].tolist() == [0, 30, 60, 100, 150, 189, 229]  # of the labelled rows
    assert table.y[:7].tolist() == ["calm"] * 3 + ["worn"] * 2 + ["loose"] * 2
    assert table.row_shape == (40, 2) and table.schema.names[1:3] == ("shake[0]", "hum[1]")
    assert np.array_equal(table.X.iloc[4], frame.iloc[151:191, 1:3].to_numpy().ravel())
    assert "'time': a clock" in table.summary()


def test_another_recording_is_cut_as_trained_with_its_columns_in_any_order(write):
    frame = recording()
    schema = read_training(write(frame.to_csv(index=False)), Options(window=40)).schema
    other = write(frame[["shake", "hum"]].to_csv(index=False), "other.csv")
    windows = frame[["hum", "shake"]].to_numpy().reshape(15, 80)
    assert np.array_equal(read_rows(other, schema).X, windows)
    assert len(read_rows(other, schema, Options(stride=7))) == 81
    assert len(read_rows(write(frame.to_csv(index=False)), schema, labelled=True)) == 12
    with pytest.raises(InputError, match="It has 30 steps, fewer than a window of 40"):
        read_rows(write(frame[:30].to_csv(index=False)), schema)


@pytest.mark.parametrize(
    ("frame", "options", "words"),
    [
        (
            recording(),
            Options(window=101),
            "longest stretch with one label and no gap has 100 steps",
        ),
        (
            recording(3)[:230].assign(time=np.r_[:200, 900:930]),
            Options(window=40),
            "'loose' has room",
        ),
        (recording().assign(hum=["a", "b"] * 300), Options(window=9), "column 1 holds text"),
        (recording(), Options(stride=5), "Give --window too"),
        (recording(), Options(window=1), "--window must be 2 to"),
    ],
)
def test_refusals(write, frame, options, words):
    with pytest.raises(InputError, match=words):
        read_training(write(frame.to_csv(index=False)), options)


def test_a_short_event_gets_windows_around_it(write):
    frame = recording(1, 2000).assign(state="calm")
    events = np.arange(100, 2000, 200)
    frame.loc[(events[:, None] + np.arange(10)).ravel(), "state"] = "knock"
    path = write(frame.to_csv(index=False))
    table = read_training(path, Options(window=40))
    assert table.starts[table.y == "knock"][:3].tolist() == [70, 85, 100]
    scored = read_rows(path, table.schema, labelled=True)
    assert scored.starts[scored.y == "knock"].tolist() == (events - 15).tolist()


@pytest.mark.parametrize("group", [None, "who"])
@pytest.mark.parametrize("people", [[33, 17, 20, 29], ["Ann", "Bo", "Cy", "Di"]])
def test_no_window_spans_two_people(write, people, group):
    frame = recording(1, 400).assign(state=np.roll(np.resize(["a", "b"], 4).repeat(100), 50))
    frame.insert(0, "who", np.repeat(people, 100))
    path = write(frame.to_csv(index=False))
    table = read_training(path, Options(window=30, group=group))
    assert table.starts.tolist() == list(range(0, 400, 50)) and table.row_shape == (30, 2)
    assert len(set(table.groups)) == 4 and (table.groups[::2] == table.groups[1::2]).all()
    assert (read_rows(path, table.schema).starts % 100).tolist() == [0, 30, 60] * 4


def test_a_recording_goes_through_train_predict_and_a_study(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    recording(9, 200).to_csv("a.csv", index=False)
    recording(seed=1).to_csv("b.csv", index=False)
    train = "train scanning-wisard --data a.csv --test b.csv --window 40 --stride 20 -o m.pkl"
    assert main([*train.split(), "--set", "table_budget=8000", "--json"]) == 0
    result = json.loads(capsys.readouterr().out)
    assert (result["rows"], result["test_rows"]) == (81, 24) and result["test_accuracy"] > 0.9
    assert hwnn.load("m.pkl").network_.step_coder.names == ("hum", "shake")
    assert main(["predict", "--model", "m.pkl", "--data", "b.csv", "--stride", "100"]) == 0
    assert capsys.readouterr().out.split() == ["calm", "worn", "loose"] * 2
    joined = read(Source("a", "a.csv", "b.csv"), Options(window=40, stride=20))
    assert np.diff(joined.starts)[80] >= 40


def test_a_study_takes_windows_as_they_are():
    settings = {"table_budget": 8000}
    results = hwnn.compare(tones(90), ["scanning-wisard"], settings=settings, runs=1, workers=1)
    scores = dict(zip(results["model"], results["accuracy"], strict=True))
    assert scores["scanning-wisard"] > 0.95 > scores["linear"]
