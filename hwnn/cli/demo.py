"""hwnn demo"""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.build import RESOURCES, cycles
from hwnn.cli.output import compiling_announced, notice, print_json, print_table
from hwnn.cli.settings import make_estimator

BOARD = "arty_a7"
# Each kind's parameters; a column each. Small, so that Amaranth's own simulator takes seconds.
MODELS: dict[str, dict[str, Any]] = {
    "wisard": {},
    "elm": {"n_hidden": 256, "hidden": "sparse", "image_shape": (8, 8)},
}
INTERVALS = {"elm": 16}


def demo(
    out: Annotated[
        Path, Option("-o", "--out", metavar="DIR", help="Where the build folders go.")
    ] = Path("rtl_out"),
    as_json: shared.Json = False,
) -> None:
    """Train a WiSARD and an ELM on the bundled digits, build for an Arty A7, and verify."""
    from sklearn.model_selection import train_test_split

    from hwnn.data import read_training

    digits = read_training("sklearn:digits")
    notice(digits.summary())
    split = train_test_split(digits.X, digits.y, stratify=digits.y, random_state=0)
    with compiling_announced():
        results = {kind: _run(kind, out / f"demo_{kind}_{BOARD}", *split) for kind in MODELS}
    if as_json:
        print_json(results)
        return
    columns = [_column(result) for result in results.values()]
    rows = [(title, *(column[title] for column in columns)) for title in columns[0]]
    print_table([("", *results), *rows])


def _run(kind: str, folder: Path, X: Any, X_test: Any, y: Any, y_test: Any) -> dict[str, Any]:
    notice(f"Training {kind} on {len(X):,} rows.")
    model = make_estimator(kind, regression=False, seed=0, parameters=MODELS[kind]).fit(X, y)
    notice(f"Building {folder}.")
    build = hwnn.build(model, BOARD, out=folder, interval=INTERVALS.get(kind))
    notice(build.verify(X_test).summary())
    return {
        "test_accuracy": float(model.score(X_test, y_test)),
        "verified_rows": len(X_test),
        "folder": str(build.folder),
        **build.report,
    }


def _column(result: dict[str, Any]) -> dict[str, Any]:
    cost, capacity = result["resources"]["estimate"], result["capacity"]
    return {
        "test accuracy": f"{result['test_accuracy']:.2%}",
        "test rows verified": result["verified_rows"],
        "architecture": result["architecture"],
        **{
            f"{name} (estimate)": f"{cost[k]:,} of {capacity[k]:,}" for k, name in RESOURCES.items()
        },
        "interval": cycles(result["timing"], "interval"),
        "latency": cycles(result["timing"], "latency"),
        "folder": result["folder"],
    }
