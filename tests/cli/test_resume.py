from pathlib import Path

import numpy as np
import pytest
from sklearn.datasets import load_digits

import hwnn


@pytest.mark.parametrize("kind", ["wisard", "online-elm"])
def test_resuming_in_place_equals_partial_fit(run, kind):
    run(f"train {kind} --data rows.csv -o m.pkl")
    expected = hwnn.load("m.pkl").partial_fit([[3.0, "u"], [25.0, "v"]], ["007", "日本"])
    Path("more.csv").write_text("kind,shape,size\n007,u,3\n日本,v,25\n", "utf-8")
    before = Path("m.pkl").read_bytes()
    assert f"Trained {kind}" in run("train --resume m.pkl --data more.csv -o m.pkl").out
    hwnn.save(expected, "expected.pkl")
    assert before != Path("m.pkl").read_bytes() == Path("expected.pkl").read_bytes()


def test_an_npz_teaches_its_training_pair_to_a_model_from_python(run):
    X, y = load_digits(return_X_y=True)
    np.savez("d.npz", x_train=X[100:400], y_train=y[100:400], x_test=X[400:450], y_test=y[400:450])
    hwnn.save(hwnn.OnlineELMClassifier(32).fit(X[:100], y[:100]), "m.pkl")
    result = run("train online-elm --resume m.pkl --data d.npz --test d.npz -o n.pkl")
    assert "on 50 rows" in result.out
    assert (hwnn.load("n.pkl").memory_["class_counts"] == np.bincount(y[:400])).all()


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("--resume m.pkl --data new.csv", "labels ('new') that are not among the model's classes"),
        ("--resume m.pkl --data rows.csv --set C=1", "takes no --set"),
        ("wisard --resume m.pkl --data rows.csv", "of the kind online-elm, not wisard"),
        ("--resume elm.pkl --data rows.csv", "only wisard and online-elm can"),
    ],
)
def test_a_refusal_leaves_the_model_whole(run, words, message):
    run("train online-elm --data rows.csv --set n_hidden=8 -o m.pkl")
    run("train elm --data rows.csv --set n_hidden=8 -o elm.pkl")
    Path("new.csv").write_text("size,shape,kind\n1,u,007\n2,v,new\n")
    before = Path("m.pkl").read_bytes()
    assert message in run(f"train {words} -o m.pkl", status=2).err
    assert Path("m.pkl").read_bytes() == before


@pytest.mark.parametrize("kind", ["elm", "elm --regression --label size", "wisard-detector"])
def test_like_gives_a_model_for_the_first_ones_build(run, kind):
    normal = " --normal 007 --label kind" * ("detector" in kind)
    run(f"train {kind}{normal} --data rows.csv --no-held-out -o m.pkl")
    run("build --model m.pkl --reloadable --bus wishbone --name pump --out pump")
    rows = [f"{run.labels[n]},{'uv'[n % 2]},{(3 - n % 4) * 15}\n" for n in range(48)]
    Path("later.csv").write_text("kind,shape,size\n" + "".join(rows), "utf-8")
    result = run("train --like m.pkl --data later.csv --test later.csv -o n.pkl")
    assert ("fall outside the input codes" in result.err) == ("regression" not in kind)
    assert run("words pump --model n.pkl").out != run("words pump --model m.pkl").out
    run("words pump --model n.pkl --image n.bin")
    assert Path("n.bin").read_bytes() == hwnn.Build("pump").image("n.pkl")
    assert "left alone" in run("words pump --model n.pkl --image rows.csv", status=2).err
    assert "pump_evaluate" in run("words pump --model n.pkl --c-model").out
    assert "fixed those" in run("train --like m.pkl --data rows.csv --set C=1 -o x", status=2).err
