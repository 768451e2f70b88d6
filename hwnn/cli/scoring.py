"""hwnn train --test: the score on rows that training did not see."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hwnn.cli.output import notice
from hwnn.cli.rows import report_clipping

if TYPE_CHECKING:
    from hwnn.data import Table


def scores_on(test: "Table", model: Any, training: "Table") -> dict[str, Any]:
    """The keys of the result. Copies of training rows never count towards a test score."""
    from hwnn.data import score
    from hwnn.data.overlap import copied_rows

    assert test.y is not None
    copied = copied_rows(training.X, training.y, test.X, test.y, not training.schema.classes)
    result: dict[str, Any] = {"test_rows_in_training": int(copied.sum())}
    part = "training" if copied.all() else "test"
    if copied.all():
        notice(f"{test.source}: These are training rows, so there is no test score.")
    elif copied.any():
        notice(
            f"{test.source}: Not scored: {copied.sum():,} of its {len(test):,} rows, "
            "which are copies of training rows."
        )
        test = replace(test, X=test.X[~copied], y=test.y[~copied])
    coder = network.coder if (network := getattr(model, "network_", None)) else model.coder_
    result["test_clipped"] = report_clipping(test, coder)
    scores = {"rows": len(test), **score(test, model.predict(test.X))}
    return result | {f"{part}_{name}": value for name, value in scores.items()}


def print_score(result: dict[str, Any]) -> None:
    for part in ("training", "test"):
        if rows := result.get(f"{part}_rows"):
            if f"{part}_rmse" in result:
                figure = f"RMSE: {result[f'{part}_rmse']:.6g}"
            else:
                figure = f"accuracy: {result[f'{part}_accuracy']:.2%}"
            print(f"{part.capitalize()} {figure} on {rows:,} rows")
