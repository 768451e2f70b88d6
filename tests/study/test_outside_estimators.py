"""Other libraries' estimators as software baselines."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeClassifier

import hwnn


def test_they_get_numbers_from_any_table_and_have_no_circuit(tmp_path):
    random = np.random.default_rng(0)
    X = pd.DataFrame({"size": random.random(200), "shape": random.choice(["u", "v"], 200)})
    y = (X["size"] > 0.5) ^ (X["shape"] == "u")
    X.loc[0, "size"] = np.nan
    models = {
        "stump": DecisionTreeClassifier(max_depth=1),
        "near": "sklearn.neighbors.KNeighborsClassifier",
    }
    settings = {"near.n_neighbors": 1}
    table = hwnn.compare((X, y), models, settings=settings, runs=2, workers=1, out=tmp_path)
    accuracy = table.set_index("model")["accuracy"]
    assert accuracy["near"] > 0.9 > 0.7 > accuracy["stump"]
    assert table["lut"].isna().all()
    with pytest.raises(hwnn.InputError, match="Cannot make the estimator"):
        hwnn.compare((X, y), ["sklearn.tree.Shrub"])
