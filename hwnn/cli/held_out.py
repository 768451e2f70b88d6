"""hwnn train: how good the model is, by rows of the training file that are kept aside."""

from typing import TYPE_CHECKING, Any

from hwnn.cli.output import notice, print_table
from hwnn.errors import InputError

if TYPE_CHECKING:
    from hwnn.study.holding_out import Rows

MOST_COLUMNS = 12  # of a confusion matrix on the screen
IN_STRETCHES = (
    "Neighbouring rows are much alike, as if from one run or person, so whole stretches of the "
    "file are held out. If a column names those, give it to --group."
)


def scores_held_out(model: Any, rows: "Rows") -> dict[str, Any]:
    """Nothing, and a notice, where the rows that are left cannot train a model."""
    from sklearn.base import clone

    from hwnn.study.holding_out import held_out_scores

    try:
        train, test = rows.fold(0)
        if not (len(train) and len(test)):
            raise InputError("There are too few rows or groups.")
        twin = clone(model).fit(rows.data.features(train), rows.data.y[train])
        return held_out_scores(twin.predict(rows.data.features(test)), rows)
    except InputError as error:
        notice(f"No held-out score, as a model of the other rows could not be made. {error}")
        return {}


def print_held_out(result: dict[str, Any]) -> None:
    if not (rows := result.get("held_out_rows")):
        return
    if "held_out_rmse" in result:
        print(
            f"Held-out RMSE: {result['held_out_rmse']:.6g} on {rows:,} rows; always answering the "
            f"mean gives {result['baseline_rmse']:.6g}"
        )
        return
    print(
        f"Held-out accuracy: {result['held_out_accuracy']:.2%} on {rows:,} rows; always answering "
        f"the commonest class gives {result['baseline_accuracy']:.2%}"
    )
    labels, counts = result["held_out_confusion"].values()
    recall, shown = result["held_out_recall"], len(labels) * (len(labels) <= MOST_COLUMNS)
    lines = [
        (f"  {label}", f"{recall[label]:.0%}", *row[:shown])
        for label, row in zip(labels, counts, strict=True)
        if label in recall
    ]
    print_table([("  class", "recall", *(f"as {label}" for label in labels[:shown])), *lines])
    if never := result["never_answered"]:
        print(f"It never answered {', '.join(never)}, though the held-out rows have such cases.")
