"""hwnn train --test: the score on rows that training did not see."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hwnn.cli.output import notice
from hwnn.cli.rows import report_clipping

if TYPE_CHECKING:
    from hwnn.data import Table

FIGURES = {
    "accuracy": "accuracy: {:.2%}",
    "declined": "not sure of {:.2%}",
    "accuracy_when_sure": "accuracy on the rest: {:.2%}",
    "rmse": "RMSE: {:.6g}",
    "auc": "AUC: {:.3f}",
    "false_alarm_rate": "false alarms: {:.2%}",
    "detection_rate": "anomalies flagged: {:.2%}",
}


def scores_on(test: "Table", model: Any, training: "Table") -> dict[str, Any]:
    """The keys of the result. Copies of training rows never count towards a test score."""
    import numpy as np
    from sklearn.base import is_outlier_detector

    from hwnn.data import score
    from hwnn.study.seen_rows import seen_rows

    assert test.y is not None
    regression = not training.schema.classes
    copied = seen_rows(training.X, training.y, test.X, test.y, regression, training.row_shape)
    result: dict[str, Any] = {"test_rows_in_training": int(copied.sum())}
    part = "training" if copied.all() else "test"
    if copied.all():
        notice(f"{test.source}: These are training rows or steps, so there is no test score.")
    elif copied.any():
        notice(
            f"{test.source}: Not scored: {copied.sum():,} of its {len(test):,} rows, "
            "which are copies of training rows or share steps with them."
        )
        test = replace(test, X=test.X[~copied], y=test.y[~copied])
    coder = network.coder if (network := getattr(model, "network_", None)) else model.coder_
    result["test_clipped"] = report_clipping(test, coder)
    answers = model.predict(test.X)
    scores = {"rows": len(test)} | (
        _detection_scores(test.y == 1, answers == -1, model.score_samples(test.X))
        if is_outlier_detector(model)
        else score(test, answers)
    )
    if getattr(model, "decline", 0):
        sure = ~model.unsure(test.X)
        scores["declined"] = float(1 - sure.mean())
        if sure.any():
            kept = replace(test, X=test.X[sure], y=np.asarray(test.y)[sure])
            scores["accuracy_when_sure"] = score(kept, answers[sure])["accuracy"]
    return result | {f"{part}_{name}": value for name, value in scores.items()}


def _detection_scores(normal: Any, flagged: Any, scores: Any) -> dict[str, float | None]:
    """None where the rows lack the normal ones, or the anomalies, that a figure needs."""
    from sklearn.metrics import roc_auc_score

    return {
        "auc": float(roc_auc_score(normal, scores)) if 0 < normal.sum() < len(normal) else None,
        "false_alarm_rate": float(flagged[normal].mean()) if normal.any() else None,
        "detection_rate": None if normal.all() else float(flagged[~normal].mean()),
    }


def print_score(result: dict[str, Any]) -> None:
    for part in ("training", "test"):
        if rows := result.get(f"{part}_rows"):
            figures = [
                wording.format(value)
                for name, wording in FIGURES.items()
                if (value := result.get(f"{part}_{name}")) is not None
            ]
            print(f"{part.capitalize()} {', '.join(figures)} on {rows:,} rows")
