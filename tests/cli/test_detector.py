import json

import numpy as np
import pandas as pd
import pytest

import hwnn
from hwnn.data import read_training

RANDOM = np.random.default_rng(0)
HEALTHY = pd.DataFrame(RANDOM.normal(size=(400, 3)), columns=["amps", "volts", "heat"])
ODD = np.arange(300) % 5 == 0
MIXED = pd.DataFrame(RANDOM.normal(size=(300, 3)) + 4 * ODD[:, None], columns=HEALTHY.columns)
TRAIN = "train wisard-detector --set lut_budget=120 -o m.pkl --data"


def save(name, rows, header=True, **labels):
    rows.assign(**labels).to_csv(name, index=False, header=header)


@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(("normal", "odd"), [(0, 1), (1, -1), ("OK", "leak")])
def test_trains_with_no_label_and_scores_a_labelled_file(run, header, normal, odd):
    save("a.csv", HEALTHY, header)
    save("b.csv", MIXED, header, state=np.where(ODD, odd, normal))
    result = json.loads(run(f"{TRAIN} a.csv --test b.csv --json").out)
    flagged = hwnn.load("m.pkl").predict(MIXED if header else MIXED.to_numpy()) == -1
    assert (result["rows"], result["features"]) == (400, 3)
    assert result["test_auc"] > 0.99
    assert result["test_false_alarm_rate"] == flagged[~ODD].mean() < 0.12
    assert result["test_detection_rate"] == flagged[ODD].mean() > 0.95
    assert run("predict --model m.pkl --data b.csv").lines == np.where(flagged, "-1", "1").tolist()


def test_a_test_file_with_no_label_gives_only_false_alarms(run):
    save("a.csv", HEALTHY, id=range(400))
    save("b.csv", MIXED[~ODD], id=range(240))
    ended = run(f"{TRAIN} a.csv --test b.csv")
    assert "every row counts as normal" in ended.err
    assert "false alarms" in ended.out and "AUC" not in ended.out


def test_a_labelled_training_file_gives_its_normal_rows_and_never_its_label(run):
    save("a.csv", MIXED, label=ODD.astype(int))
    np.savez("a.npz", x=MIXED.to_numpy(), y=ODD.astype(int))
    for name in ("a.csv", "a.npz"):
        result = json.loads(run(f"{TRAIN} {name} --json").out)
        assert (result["rows"], result["features"]) == (240, 3)
        assert "Took the rows labelled '0' for normal, and left out 60 others." in result["notes"]


def test_asks_which_label_is_normal(run):
    save("a.csv", HEALTHY)
    save("b.csv", MIXED, label=np.where(ODD, "A", "B"))
    save("c.csv", MIXED, label=(~ODD).astype(int))
    for data in ("a.csv --test b.csv", "c.csv"):
        assert "Name it with --normal" in run(f"{TRAIN} {data}", status=2).err
    assert "AUC: 1.000" in run(f"{TRAIN} a.csv --test b.csv --normal B").out
    assert "No row has the label 'C'" in run(f"{TRAIN} b.csv --normal C", status=2).err
    assert "--normal is for" in run("train wisard --data b.csv -o m.pkl --normal B", status=2).err


def test_watches_windows_of_a_recording(run):
    save("a.csv", HEALTHY)
    assert json.loads(run(f"{TRAIN} a.csv --window 4 --json").out)["features"] == 12
    assert len(run("predict --model m.pkl --data a.csv").lines) == 100


def test_an_array_of_windows_needs_no_labels_for_a_detector(run):
    np.savez("calm.npz", x=np.random.default_rng(0).integers(256, size=(120, 32, 1)))
    assert (
        "120 rows of 32 × 1 readings" in run("train wisard-detector --data calm.npz -o d.pkl").err
    )
    assert len(run("predict --model d.pkl --data calm.npz").out.splitlines()) == 120
    with pytest.raises(hwnn.InputError, match="no labels"):
        read_training("calm.npz")
