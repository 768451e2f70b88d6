"""ELMs trained to a LUT budget, beside hpelm's best floating-point ELM of up to 500 neurons.

    python benchmarks/elm_budget.py --data DIR [SET ...]

hwnn gets only `lut_budget` and `image_shape`. hpelm's size and ridge are chosen by five-fold
cross-validation on the training rows. Sets with no official split train on a fixed random two
thirds. Scores are means of three seeds, and costs are the first seed's.
"""

import argparse
import time
from contextlib import redirect_stdout
from itertools import product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from common import split_set
from sklearn.model_selection import KFold
from sklearn.preprocessing import MinMaxScaler

import hwnn

BUDGETS = {"mnist": 10_000, "satimage": 3000, "segment": 3000, "vehicle": 3000}
REGRESSION = {"concrete": 2000, "airfoil": 2000, "abalone": 2000}
SEEDS = range(3)


def score(answers: Any, truth: Any, regression: bool) -> float:
    answers, truth = np.asarray(answers), np.asarray(truth)
    return float(
        np.sqrt(np.mean((answers - truth) ** 2)) if regression else 100 * np.mean(answers == truth)
    )


def peer(X: Any, X_test: Any, y: Any, y_test: Any, regression: bool) -> float:
    import hpelm

    table = pd.get_dummies(pd.concat([X, X_test])).to_numpy(float)
    rows = MinMaxScaler((-1, 1)).fit(table[: len(X)]).transform(table)
    y, classes = np.asarray(y), np.unique(y)
    targets = (y[:, None] if regression else y[:, None] == classes).astype(float)

    def answers(fitted: Any, asked: Any, neurons: int, ridge: float, seed: int) -> np.ndarray:
        np.random.seed(seed)
        model = hpelm.ELM(rows.shape[1], targets.shape[1], norm=ridge)
        with redirect_stdout(None):
            model.add_neurons(neurons, "sigm")
            model.train(rows[fitted], targets[fitted], "r")
        outputs = model.predict(rows[asked])
        return outputs[:, 0] if regression else classes[outputs.argmax(axis=1)]

    def loss(setting: tuple[int, float]) -> float:
        folds = KFold(5, shuffle=True, random_state=0).split(y)
        found = [score(answers(a, b, *setting, 0), y[b], regression) for a, b in folds]
        return float(np.mean(found)) * (1 if regression else -1)

    best = min(product((100, 250, 500), (1e-6, 1e-4, 1e-3, 1e-2, 1e-1)), key=loss)
    split = np.arange(len(X)), np.arange(len(X), len(rows))
    return float(np.mean([score(answers(*split, *best, s), y_test, regression) for s in SEEDS]))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--keep", type=Path, help="a folder for each set's first model")
    parser.add_argument("--verify", action="store_true", help="its core, on every test row")
    parser.add_argument("sets", nargs="*", default=[*BUDGETS, *REGRESSION])
    arguments = parser.parse_args()
    print("| Set | Budget | Score | hpelm | LUTs | Flip-flops | Latency | Fit, CPU s |")
    print("|---" * 8 + "|")
    for name in arguments.sets:
        X, X_test, y, y_test = data = split_set(arguments.data, name)
        regression, budget = name in REGRESSION, (BUDGETS | REGRESSION)[name]
        kind = hwnn.ELMRegressor if regression else hwnn.ELMClassifier
        image, start = (28, 28) if name == "mnist" else None, time.process_time()
        models = [
            kind(lut_budget=budget, image_shape=image, random_state=s).fit(X, y) for s in SEEDS
        ]
        seconds = (time.process_time() - start) / len(SEEDS)
        mean = np.mean([score(model.predict(X_test), y_test, regression) for model in models])
        if arguments.keep:
            hwnn.save(models[0], arguments.keep / f"{name}.pkl")
        with TemporaryDirectory() as folder:
            build = hwnn.build(models[0], "arty_a7", out=folder, scores=False)
            if arguments.verify:
                build.verify(X_test)
        cost, latency = (
            build.report["resources"]["mapped"],
            build.report["timing"]["latency_cycles"],
        )
        assert cost is not None
        beside = "" if image else f"{peer(*data, regression):.2f}"
        print(
            f"| {name} | {budget:,} | {mean:.2f} | {beside} "
            f"| {cost['lut']:,} | {cost['ff']:,} | {latency} | {seconds:.0f} |",
            flush=True,
        )


if __name__ == "__main__":
    main()
