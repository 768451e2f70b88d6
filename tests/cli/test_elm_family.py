import numpy as np
import pytest
from sklearn.datasets import load_iris

import hwnn
from hwnn.models.elm.evolved.methods import METHODS

SMALL = {
    "online-elm": "n_hidden=6",
    "evolved-elm": "n_hidden=3 evaluations=40 population=6",
    "voting-elm": "n_hidden=4 n_voters=3",
    "sphere-elm": "max_candidates=6 n_hidden=4 input_bits=5",
}
CASES = [
    ("online-elm", ""),
    ("online-elm", "autoencoders=3,3 window=150 class_weight=balanced"),
    ("voting-elm", "draws=3"),
    *(("evolved-elm", f"method={method}") for method in METHODS),
    ("sphere-elm", "selection=lp metric=l2 readout=program"),
    ("sphere-elm", "selection=lp metric=kernel"),
    ("sphere-elm", "selection=integer metric=l1"),
    ("sphere-elm", "selection=random_lp metric=linf"),
    ("sphere-elm", "selection=random"),
    ("sphere-elm", "selection=all metric=l1"),
]
# The default search, and those that drop features. The rest give the default's sort of circuit.
UNLIKE_CIRCUITS = ("neuronwise", "icga-pso", "cro-hs")


@pytest.mark.parametrize(("kind", "settings"), CASES)
def test_each_kind_trains_builds_and_verifies(run, kind, settings):
    X, y = load_iris(return_X_y=True)
    np.savez("iris.npz", x=X, y=y)
    words = " ".join(f"--set {setting}" for setting in f"{SMALL[kind]} {settings}".split())
    run(f"train {kind} --data iris.npz {words} -o m.pkl")
    assert hwnn.load("m.pkl").score(X, y) > 0.7
    if kind == "evolved-elm" and settings.removeprefix("method=") not in UNLIKE_CIRCUITS:
        return
    run("build --model m.pkl --out core --interval 12")
    run("verify core --data iris.npz --rows 24")


def test_an_evolved_regressor_trains_builds_and_verifies(run):
    X = load_iris().data
    np.savez("petals.npz", x=X[:, :3], y=X[:, 3])
    run("train evolved-elm --regression --data petals.npz --set n_hidden=3 -o m.pkl")
    assert hwnn.load("m.pkl").score(X[:, :3], X[:, 3]) > 0.9
    run("build --model m.pkl --out core --interval 12")
    run("verify core --data petals.npz --rows 24")
