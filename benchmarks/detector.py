"""The WiSARD detector beside scikit-learn's isolation forest, as in docs/detector.md.

    python benchmarks/detector.py --data DIR --out DIR

Both learn the normal training rows of each .npz file in DIR/anomaly, in which label 1 is an
anomaly. Figures are means of three seeds. Seed 0 is built, and verified on all test rows.
"""

import argparse
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.ensemble import IsolationForest
from sklearn.metrics import roc_auc_score

import hwnn

SEEDS = (0, 1, 2)
RATES = (0.05, 0.01)


def measure(path: Path, out: Path) -> dict[str, float]:
    arrays = np.load(path)
    X, X_test = arrays["x_train"][arrays["y_train"] == 0], arrays["x_test"]
    normal = arrays["y_test"] == 0
    forests = [IsolationForest(random_state=seed).fit(X) for seed in SEEDS]
    detectors = {
        rate: [hwnn.WiSARDDetector(false_alarm_rate=rate, random_state=s).fit(X) for s in SEEDS]
        for rate in RATES
    }
    row = {
        name: np.mean([roc_auc_score(normal, model.score_samples(X_test)) for model in models])
        for name, models in (("auc", detectors[RATES[0]]), ("forest_auc", forests))
    }
    for rate, models in detectors.items():
        row[f"false_alarms_{rate}"] = np.mean([m.predict(X_test[normal]) == -1 for m in models])
    build = hwnn.build(detectors[RATES[0]][0], out=out / path.stem, scores=False)
    row |= {key: build.report["resources"]["mapped"][key] for key in ("lut", "ff")}
    row["latency"] = build.report["timing"]["latency_cycles"]
    return row | {"verified_rows": build.verify(X_test, simulator="verilator").rows}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="holds anomaly/")
    parser.add_argument("--out", type=Path, required=True)
    options = parser.parse_args()
    paths = sorted(options.data.glob("anomaly/*.npz"))
    table = pd.DataFrame({path.stem: measure(path, options.out) for path in paths}).T
    table.loc["mean"] = table.mean()
    print(table.round(4).to_string())
