"""hwnn train: how good the model is, by rows of the training file that are kept aside."""

from typing import TYPE_CHECKING, Any

from hwnn.cli.output import notice, print_table
from hwnn.errors import InputError

if TYPE_CHECKING:
    from hwnn.models.related.splitter import Fold
    from hwnn.study.datasets import Dataset

MOST_COLUMNS = 12  # of a confusion matrix on the screen


def folds_of(data: "Dataset", seed: int) -> list["Fold"]:
    """The folds that score the model; none, and a notice, where the rows cannot be split."""
    from hwnn.study.holding_out import scoring_folds

    try:
        folds = scoring_folds(data, seed)
    except InputError as error:
        notice(f"No held-out score. {error}")
        return []
    if not data.splitter.leaves_one_out:
        notice(f"Related rows are held out together: {', '.join(data.splitter.found)}.")
    return folds


def scores_held_out(
    model: Any, data: "Dataset", folds: list["Fold"], answers: Any = None
) -> dict[str, Any]:
    """The keys of the result. Twins of the model give any `answers` that are not at hand."""
    import numpy as np
    from sklearn.base import clone

    from hwnn.study.holding_out import held_out_scores

    def answered(train: Any, test: Any) -> Any:
        twin = clone(model).fit(data.features(train), data.y[train], groups=data.relations(train))
        return twin.predict(data.features(test))

    try:
        if answers is None:
            answers = np.concatenate([answered(*fold) for fold in folds])
        return held_out_scores(data, folds, answers)
    except InputError as error:
        notice(f"No held-out score. {error}")
        return {}


def print_held_out(result: dict[str, Any]) -> None:
    if not (rows := result.get("held_out_rows")):
        return
    low, high = result["held_out_interval"]
    if "held_out_rmse" in result:
        print(
            f"Held-out RMSE: {result['held_out_rmse']:.6g} on {rows:,} rows (95% interval "
            f"{low:.4g} to {high:.4g}); always answering the mean gives "
            f"{result['baseline_rmse']:.6g}"
        )
        return
    print(
        f"Held-out accuracy: {result['held_out_accuracy']:.2%} on {rows:,} rows (95% interval "
        f"{low:.1%} to {high:.1%}); always answering the commonest class gives "
        f"{result['baseline_accuracy']:.2%}"
    )
    labels, counts = result["held_out_confusion"].values()
    recall, shown = result["held_out_recall"], len(labels) if len(labels) <= MOST_COLUMNS else 0
    lines = [
        (f"  {label}", f"{recall[label]:.0%}", *row[:shown])
        for label, row in zip(labels, counts, strict=True)
        if label in recall
    ]
    print_table([("  class", "recall", *(f"as {label}" for label in labels[:shown])), *lines])
    if never := result["never_answered"]:
        print(f"It never answered {', '.join(never)}, though the held-out rows have such cases.")
