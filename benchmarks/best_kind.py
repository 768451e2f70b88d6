"""`hwnn train` with no KIND, on every tabular and signal set, beside each kind alone.

    python benchmarks/best_kind.py --data DIR [SET ...]

The command gets a file of the training rows, --board arty_a7 and --max-luts 1500, and its model is
built. Then each kind that it tried is trained on the same rows with all 1,500 LUTs, for the best
in hindsight; on the large signal sets only the winner is. The splits are those of tuned.py.
Scores are accuracy in percent, or RMSE.
"""

import argparse
import json
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scanning import SIGNALS
from tuned import REGRESSION, TABULAR, figure, load

import hwnn
from hwnn.study.model_specs import ModelSpec

BOARD, LUTS = "arty_a7", 1500


def measured(name: str, data: Path, folder: Path) -> dict[str, Any]:
    X, X_test, y, y_test = load(name, data)
    regression, path = name in REGRESSION, folder / ("rows.npz" if name in SIGNALS else "rows.csv")
    if name in SIGNALS:
        np.savez(path, x=X, y=y)
    else:
        X, X_test = (pd.DataFrame(part).add_prefix("x") for part in (X, X_test))
        X.assign(label=y).to_csv(path, index=False)
    words = ["--data", path, "--board", BOARD, "--max-luts", LUTS, "-o", folder / "m.pkl", "--json"]
    command = [
        sys.executable,
        "-m",
        "hwnn",
        "train",
        *map(str, words),
        *["--regression"] * regression,
    ]
    start = time.perf_counter()
    result = json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)
    seconds, model = time.perf_counter() - start, hwnn.load(folder / "m.pkl")
    build = hwnn.build(model, BOARD, out=folder / "core", max_luts=LUTS, scores=False)
    score = figure(name, model.predict(X_test).astype(y_test.dtype), y_test)
    alone = {}
    for tried in result["candidates"]:
        title, kind, settings = (tried[key] for key in ("name", "kind", "settings"))
        whole = settings | ({"lut_budget": LUTS} if "lut_budget" in settings else {})
        if tried is result["candidates"][0] and whole == settings:
            alone[title] = score
        elif tried["validation_rows"] and (name not in SIGNALS or len(y) < 1000):
            single = ModelSpec(title, kind, whole).estimator(regression)
            alone[title] = figure(name, single.fit(X, y).predict(X_test), y_test)
    held_out = result.get("held_out_rmse", 100 * result.get("held_out_accuracy", np.nan))
    row = {"set": name, "rows": len(y), "seconds": round(seconds, 1), "test": score}
    row |= {"held_out": round(held_out, 3), "lut": build.report["resources"]["estimate"]["lut"]}
    return row | {"chosen": result["candidates"][0]["name"], **alone}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("sets", nargs="*", default=[*TABULAR, *SIGNALS])
    arguments, rows = parser.parse_args(), []
    for name in arguments.sets:
        with TemporaryDirectory() as folder:
            rows.append(measured(name, arguments.data, Path(folder)))
        print(json.dumps(rows[-1]), flush=True)
    table = pd.DataFrame(rows).set_index("set")
    classes = table.drop(index=list(REGRESSION), errors="ignore")
    kinds, gaps = classes.iloc[:, 6:], classes.held_out - classes.test
    print(table.to_string(), "\nMean points behind each kind, on the sets where that ran:")
    print(kinds.sub(classes.test, axis=0).mean().round(2).to_string())
    print(f"Behind the best of each set: {(kinds.max(axis=1) - classes.test).mean():.2f}")
    print(f"Held-out less test: median size {gaps.abs().median():.2f}, mean {gaps.mean():+.2f}")


if __name__ == "__main__":
    main()
