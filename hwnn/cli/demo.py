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
    "tuned-wisard": {"lut_budget": 250, "augment": False},
    "scanning-wisard": {"lut_budget": 400, "step_cycles": 2, "table_budget": 3000},
    "elm": {"n_hidden": 256, "hidden": "sparse", "image_shape": (8, 8)},
}
DATA = {"tuned-wisard": "digits", "scanning-wisard": "made-up vibrations", "elm": "digits"}
INTERVALS = {"elm": 16}
VERIFIED_ROWS = 40


def demo(
    out: Annotated[
        Path, Option("-o", "--out", metavar="DIR", help="Where the build folders go.")
    ] = Path("rtl_out"),
    as_json: shared.Json = False,
) -> None:
    """Train three models, on the bundled digits and on a signal, build them and verify them."""
    from sklearn.model_selection import train_test_split

    from hwnn.data import read_training

    digits = read_training("sklearn:digits")
    notice(digits.summary())
    results = {}
    with compiling_announced():
        for kind in MODELS:
            X, y = (digits.X, digits.y) if DATA[kind] == "digits" else _vibrations()
            split = train_test_split(X, y, stratify=y, random_state=0)
            results[kind] = _run(kind, out / f"demo_{kind}_{BOARD}", *split)
    if as_json:
        print_json(results)
        return
    columns = [_column(result) for result in results.values()]
    rows = [(title, *(column[title] for column in columns)) for title in columns[0]]
    print_table([("", *results), ("data", *DATA.values()), *rows])
    print(f"Look at {Path(results['tuned-wisard']['folder'], 'report.html')}")


def _vibrations(windows: int = 240, steps: int = 32) -> tuple[Any, Any]:
    """Made-up windows of an accelerometer: a worn bearing rings, and a loose mount rattles."""
    import numpy as np

    random, state = np.random.default_rng(0), np.arange(windows)[:, None] % 3
    time = np.arange(steps) + random.uniform(0, 100, (windows, 1))
    noise = random.normal(0, np.where(state == 2, 0.5, 0.1), time.shape)
    readings = np.sin(0.16 * time) + 0.5 * (state == 1) * np.sin(1.35 * time) + noise
    return readings[..., None], np.array(["healthy", "worn", "loose"])[state[:, 0]]


def _run(kind: str, folder: Path, X: Any, X_test: Any, y: Any, y_test: Any) -> dict[str, Any]:
    notice(f"Training {kind} on {len(X):,} rows of {DATA[kind]}.")
    model = make_estimator(kind, regression=False, seed=0, parameters=MODELS[kind]).fit(X, y)
    notice(f"Building {folder}.")
    build = hwnn.build(model, BOARD, out=folder, interval=INTERVALS.get(kind), scores=False)
    verification = build.verify(X_test, rows=VERIFIED_ROWS)
    notice(verification.summary())
    return {
        "test_accuracy": float(model.score(X_test, y_test)),
        "verified_rows": verification.rows,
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
            f"{name} (estimate)": f"{cost[k]:,g} of {capacity[k]:,}"
            for k, name in RESOURCES.items()
        },
        "interval": cycles(result["timing"], "interval"),
        "latency": cycles(result["timing"], "latency"),
        "folder": result["folder"],
    }
