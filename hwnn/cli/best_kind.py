"""hwnn train with no KIND: try several, and keep the best."""

from typing import TYPE_CHECKING, Any

from hwnn.cli.output import notice, print_table
from hwnn.cli.settings import make_estimator
from hwnn.errors import DoesNotFit, HwnnError

if TYPE_CHECKING:
    from hwnn.compiler.options import Options
    from hwnn.study.holding_out import Rows


def fitted_best(rows: "Rows", hardware: "Options", held_out: bool) -> tuple[Any, dict[str, Any]]:
    """The winner, fitted on every row. With `held_out`, the first fold has no say in the choice."""
    from hwnn.compiler.design import Design
    from hwnn.models.kinds import told_shape
    from hwnn.study.contest import ranked

    data = rows.data
    field = ranked(rows.some(rows.fold(0)[0]) if held_out else rows, hardware)
    for entrant in (each for each in field if each.usable):
        name, kind, settings = entrant.spec
        notice(f"Training {name} on all rows.")
        model = told_shape(
            make_estimator(kind, data.regression, rows.seed, settings), data.row_shape
        )
        try:
            Design.of(model.fit(data.X, data.y).network_, entrant.hardware).require_fit()
        except HwnnError as error:  # more rows can make a model with no budget larger
            entrant.out = str(error)
            continue
        candidates = [each.describe(data.regression) for each in field]
        return model, {"kind": kind, "candidates": candidates}
    raise DoesNotFit(f"Trained on all rows, no model fits. {field[0].out}")


def print_candidates(candidates: list[dict[str, Any]]) -> None:
    def line(each: dict[str, Any]) -> tuple[Any, ...]:
        accuracy, rmse = each.get("validation_accuracy"), each.get("validation_rmse")
        if accuracy is None and rmse is None:
            return each["name"], "", "", "", each["dropped"]
        score = f"{accuracy:.2%}" if rmse is None else f"{rmse:.6g}"
        return (
            each["name"],
            score,
            round(each["lut"]),
            each["latency_cycles"],
            each["dropped"] or "",
        )

    print_table([("tried", "validation", "LUTs (formula)", "latency", ""), *map(line, candidates)])
