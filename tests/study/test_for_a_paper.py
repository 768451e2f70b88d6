"""Scorers, groups, published points and saved winners."""

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_iris
from sklearn.metrics import log_loss

import hwnn
from hwnn import InputError
from hwnn.study import figures
from hwnn.study.published import published_points

X, y = load_iris(return_X_y=True)
MODELS = {"small": hwnn.WiSARDClassifier(2, 1), "large": hwnn.WiSARDClassifier(8, 16)}


def test_a_scorer_ranks_the_models_and_the_best_is_saved(tmp_path):
    test = X[1::2], y[1::2]
    options = {"test": test, "runs": 1, "scoring": "neg_log_loss", "out": tmp_path, "workers": 1}
    points = [{"name": "A <b>net", "score": -0.3, "LUTs": 900, "latency_ns": None}]
    table = hwnn.compare((X[::2], y[::2]), MODELS, published=points, **options).set_index("model")
    assert table.file.notna().to_dict() == {"small": False, "large": True, "linear": False}
    chances = hwnn.load(table.file["large"]).predict_proba(test[0])
    assert table.neg_log_loss["large"] == pytest.approx(-log_loss(test[1], chances))
    assert table.best.idxmax() == table.neg_log_loss.idxmax() and table.p_value.isna().all()
    row = table.loc["large"]
    assert row.lut_ns == row.lut * row.latency_ns == row.lut * 10 * row.worst_latency_cycles
    study = table.attrs["study"]
    assert b"A &lt;b&gt;net" in figures.drawn(
        figures.cost_figure, "svg", study, study["datasets"][0]
    )
    with pytest.raises(InputError, match="Try f1_macro"):
        hwnn.compare((X, y), MODELS, scoring="f1macro")


def test_explore_keeps_the_front_of_a_scorer_and_its_numbers_do_not_overlap():
    def negative(model, X, y):
        return model.score(X, y) - 3

    front = hwnn.explore((X, y), models=["wisard"], trials=10, scoring=negative, workers=1)
    study = front.attrs["study"]
    assert front.validation_score.max() == max(t["validation_score"] for t in study["trials"]) < -1
    crowded = study | {"results": [study["results"][-1]] * 6}
    figure = figures.cost_figure(crowded, study["datasets"][0])
    figure.draw_without_rendering()
    boxes = [super(type(t), t).get_window_extent() for t in figure.axes[0].texts]
    assert len(boxes) == 6 and all(box.count_overlaps(boxes) == 1 for box in boxes)


@pytest.mark.parametrize("split", [{"runs": 2}, {"folds": 3}])
def test_groups_are_never_split(split, tmp_path):
    random = np.random.default_rng(0)
    people = pd.DataFrame(random.random((90, 6))).add_prefix("x").assign(who=range(90))
    visits = pd.concat([people.assign(ill=random.choice(["y", "n"], 90))] * 5)
    visits.to_csv(tmp_path / "visits.csv", index=False)
    options = {
        "models": {"w": hwnn.WiSARDClassifier(24, 16)},
        "baseline": False,
        "workers": 1,
    } | split
    grouped = hwnn.compare(tmp_path / "visits.csv", group="who", **options)
    arrays = hwnn.compare((visits.iloc[:, :6], visits.ill), group=visits.who, **options)
    assert max(grouped.accuracy[0], arrays.accuracy[0]) < 0.65


@pytest.mark.parametrize(
    "text",
    [
        "name,accuracy,lut,latency_ns\nnet,0.979,1413,3.6\nother,0.9,20,\n",
        'Name,Accuracy,LUTs,Latency (ns)\r\nnet,97.9%,"1,413",3.6\r\nother,90%,20,\r\n\r\n',
        "name;accuracy;lut;latency_ns\nnet;97,9;1.413;3,6\nother;90;20;\n",
        "dataset;name;accuracy;lut;latency_ns\nIris;net;97,9;1413;3,6\niris;other;90;20;\nx;y;1;1;1\n",
    ],
)
def test_published_points_as_people_type_them(text, tmp_path):
    (tmp_path / "points.csv").write_text(text)
    first, second = published_points(tmp_path / "points.csv", "accuracy", ["iris"])
    assert first == {
        "name": "net",
        "accuracy": pytest.approx(0.979),
        "lut": 1413,
        "latency_ns": 3.6,
        "dataset": "iris",
    }
    assert second["latency_ns"] is None
    with pytest.raises(InputError, match="needs the columns name, rmse"):
        published_points(tmp_path / "points.csv", "rmse", ["iris"])
