"""What `refit` and reloadable cores cost, as the tables of docs/retraining.md.

    python benchmarks/reloading.py --data DIR [accuracy] [luts] [--only TEXT]

accuracy  train on one random half of a set, refit on the other, and score beside a fresh fit on
          that half. Each refitted model must load into a reloadable circuit of the first
luts      a fixed core beside a reloadable one, on the 7-series: hwnn's count of a mapped core, and
          Yosys's of any other
"""

import argparse
import copy
import warnings
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from sklearn.base import clone
from sklearn.datasets import load_digits
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split
from tuned import load

import hwnn
from hwnn.compiler.design import Design
from hwnn.compiler.options import Options

PLAIN = {"bands": 0, "frame_steps": 1}
CASES = [
    ("satimage", hwnn.WiSARDClassifier()),
    ("satimage", hwnn.WiSARDClassifier(table="bloom")),
    ("satimage", hwnn.TunedWiSARDClassifier(150)),
    ("satimage", hwnn.TunedWiSARDClassifier(500)),
    ("letter", hwnn.TunedWiSARDClassifier(500)),
    ("california", hwnn.TunedWiSARDRegressor(175)),
    ("satimage", hwnn.ELMClassifier()),
    ("satimage", hwnn.ELMClassifier(lut_budget=1000)),
    ("satimage", hwnn.VotingELMClassifier()),
    ("satimage", hwnn.OnlineELMClassifier()),
    ("satimage", hwnn.SphereELMClassifier(selection="random")),
    ("california", hwnn.ELMRegressor()),
    ("thyroid", hwnn.WiSARDDetector()),
    ("satellite", hwnn.WiSARDDetector()),
    ("digits", hwnn.ScanningWiSARDClassifier(1500, image_shape=(8, 8))),
    ("har", hwnn.ScanningWiSARDClassifier(**PLAIN)),
    ("osuleaf", hwnn.ScanningWiSARDClassifier(**PLAIN)),
    ("spoken_digits", hwnn.ScanningWiSARDClassifier()),
]


def rows_of(name: str, data: Path) -> list[np.ndarray]:
    if name == "digits":
        return train_test_split(*load_digits(return_X_y=True), random_state=0)
    return list(map(np.asarray, load(name, data)))


def score(model: object, X: np.ndarray, y: np.ndarray) -> float:
    """The accuracy, R² or area under the ROC curve, in %."""
    if isinstance(model, hwnn.WiSARDDetector):
        return 100 * roc_auc_score(y, -model.score_samples(X))
    return 100 * model.score(X, y)


def luts(model: object, **options: object) -> tuple[float, float, int]:
    """LUTs, block RAMs and the interval."""
    with TemporaryDirectory() as folder:
        build = hwnn.build(model, out=folder, scores=False, **options)
        counted = build.report["resources"]["mapped"] or vars(build.synthesize())
        return counted["lut"], counted["bram"], build.report["timing"]["interval_cycles"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--only", default="", help="the cases whose set or model has this text")
    parser.add_argument("parts", nargs="*", default=["accuracy", "luts"])
    asked = parser.parse_args()
    warnings.simplefilter("ignore")
    print("| Set | Model | Fresh | Refitted | Fixed: LUTs, BRAM, interval | Reloadable |")
    for name, model in (case for case in CASES if asked.only in str(case)):
        X, X_test, y, y_test = rows_of(name, asked.data)
        if isinstance(model, hwnn.WiSARDDetector):
            X, y = X[y == 0], y[y == 0]
        first, second = np.array_split(np.random.default_rng(0).permutation(len(X)), 2)
        cells = [name, " ".join(str(model).split())]
        built = clone(model.set_params(random_state=0)).fit(X[first], y[first])
        if "accuracy" in asked.parts:
            refitted = copy.deepcopy(built).refit(X[second], y[second])
            circuit = Design.of(built.network_, Options(reloadable=True)).circuit()
            circuit.contents_for(refitted.network_)
            fresh = model.fit(X[second], y[second])
            cells += [f"{score(each, X_test, y_test):.2f}" for each in (fresh, refitted)]
        print("|", " | ".join(cells), end=" |", flush=True)
        if "luts" in asked.parts and ("Tuned" in cells[1] or "Scanning" in cells[1]):
            fixed = luts(built)
            print("", fixed, "|", luts(built, reloadable=True, interval=fixed[2]), end=" |")
        print(flush=True)


if __name__ == "__main__":
    main()
