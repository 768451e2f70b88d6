import json
from pathlib import Path

import pytest

pytestmark = pytest.mark.parametrize("precision", ["fixed", "float"])


def test_a_classifier(run, precision):
    run(f"train elm --data rows.csv -o m.pkl --set n_hidden=30 --set precision={precision}")
    assert run("predict --model m.pkl --data rows.csv").lines == run.labels
    info = json.loads(run("info --model m.pkl --json").out)
    assert (info["kind"], info["parameters"]["n_hidden"]) == ("elm", 30)


def test_a_regressor(run, precision):
    Path("line.csv").write_text(
        "x,y\n" + "".join(f"{n % 7 / 2},{n % 7 * 1.5}\n" for n in range(40))
    )
    command = "train elm --regression --data line.csv --test line.csv -o m.pkl --json"
    assert json.loads(run(command, "--set", f"precision={precision}").out)["training_rmse"] < 0.05
    answers = run("predict --model m.pkl --data line.csv").lines
    assert list(map(float, answers[:3])) == pytest.approx([0, 1.5, 3], abs=0.05)
    assert "a regression" in run("info --model m.pkl").out
