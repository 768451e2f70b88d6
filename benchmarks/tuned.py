"""The tuned WiSARD's accuracy and circuit size, as the tables of docs/tuned-wisard.md.

    python benchmarks/tuned.py --data DIR --out DIR [PART ...]

headline    sets and budgets, three seeds each; seed 0 is built for the Arty
regression  1,000 LUTs beside scikit-learn's histogram boosting, on five sets
budgets     tabular sets of classes at doubling budgets, on five random splits each
unseen      300 LUTs beside boosting, on sets that no constant was chosen on
thesis      3,000 LUTs beside the thesis-setting WiSARD, on the thesis's 14 sets

Models and builds stay in --out, and --reuse takes the models from there instead of training.
The exit status is 1 if a core passes its budget.
"""

import argparse
import json
import sys
import time
from pathlib import Path
from statistics import mean
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import sem
from sklearn.ensemble import HistGradientBoostingRegressor
from sklearn.model_selection import train_test_split

import hwnn
from hwnn.data import read_training
from hwnn.study import thesis

IMAGE = {"image_shape": (28, 28)}
HEADLINE = [  # the set, the budget and any other parameters
    ("mnist", 700, IMAGE),
    ("mnist", 346, IMAGE),
    ("mnist", 706, IMAGE | {"augment": False}),
    ("mnist", 1000, IMAGE | {"augment": False}),
    ("mnist", 2500, IMAGE),
    ("fashion_mnist", 3000, IMAGE),
    *(("satimage", budget, {}) for budget in (150, 500, 940)),
    *(("letter", budget, {}) for budget in (175, 500, 2160)),
    ("shuttle", 296, {}),
    ("adult", 108, {}),
    *(("unsw", budget, {}) for budget in (130, 730)),
    *(("california", budget, {}) for budget in (175, 650)),
    ("vehicle", 1000, {}),
    ("vowel", 1000, {}),
]
REGRESSION = ("california", "concrete", "airfoil", "abalone", "magic_length")
TABULAR = (
    *thesis.SETS,
    *("shuttle", "vowel", "unsw", "magic", "pendigits", "spambase"),
    *("ionosphere", "optdigits", "sonar"),
    *REGRESSION,
)
BUDGETS = (100, 200, 400, 800, 1600, 3200)
SPLITS = 5
Split = tuple[Any, Any, np.ndarray, np.ndarray]  # X_train, X_test, y_train, y_test


def load(name: str, data: Path) -> Split:
    """The official or customary split; else the thesis's first, or a random fifth for testing."""
    # anomaly/ has two-class sets with the names of tables that have a training file.
    if (data / "tabular" / f"{name}_train.csv").exists():
        train, test = (read_training(data / f"tabular/{name}_{p}.csv") for p in ("train", "test"))
        return train.X, test.X, np.asarray(train.y), np.asarray(test.y)
    if found := list(data.glob(f"*/{name}.npz")):
        arrays = np.load(found[0])
        return arrays["x_train"], arrays["x_test"], arrays["y_train"], arrays["y_test"]
    if name.startswith("magic"):  # every third row tests; magic_length predicts the first column
        table = pd.read_csv(data / "tabular/magic.csv")
        X, y = table.iloc[:, :-1], table.iloc[:, -1]
        if name in REGRESSION:
            X, y = X.iloc[:, 1:], X.iloc[:, 0]
        tested = np.arange(len(table)) % 3 == 2
        return X[~tested], X[tested], np.asarray(y[~tested]), np.asarray(y[tested])
    if name in thesis.SETS:
        rows = thesis.load(name, data / "tabular")
        return rows._replace(shuffled=rows.shuffled and name != "letter").split(0)
    table = read_training(data / "tabular" / f"{name}.csv", regression=name in REGRESSION)
    test, train = np.split(np.random.default_rng(0).permutation(len(table)), [len(table) // 5])
    if name == "abalone":
        train, test = np.split(np.arange(len(table)), [3133])
    return table.X.iloc[train], table.X.iloc[test], table.y[train], table.y[test]


def figure(name: str, answers: np.ndarray, truth: np.ndarray) -> float:
    """The RMSE, or the accuracy in %."""
    if name in REGRESSION:
        return round(float(np.sqrt(np.mean((answers - truth) ** 2))), 4)
    return round(100 * float(np.mean(answers == truth)), 3)


def trained(path: Path, split: Split, reuse: bool, model: Any) -> tuple[Any, float]:
    """The model, and the CPU seconds that its training took."""
    timing = path.with_suffix(".seconds")
    if not (reuse and timing.exists()):
        start = time.process_time()
        model.fit(split[0], split[2])
        seconds = time.process_time() - start
        hwnn.save(model, path)
        timing.write_text(str(seconds))
    return hwnn.load(path), float(timing.read_text())


def measured(
    name: str, budget: int, options: argparse.Namespace, hardware: bool = False, **others: Any
) -> dict[str, Any]:
    """One row of a table: the mean over the seeds and, with `hardware`, the first seed's core."""
    split = _, X_test, _, y_test = load(name, options.data)
    kind = hwnn.TunedWiSARDRegressor if name in REGRESSION else hwnn.TunedWiSARDClassifier
    paths = [options.out / f"{name}_{budget}_{seed}.pkl" for seed in range(options.seeds)]
    runs = [
        trained(path, split, options.reuse, kind(budget, random_state=seed, **others))
        for seed, path in enumerate(paths)
    ]
    scores = [figure(name, model.predict(X_test), y_test) for model, _ in runs]
    row = {"name": name, "budget": budget, "augment": others.get("augment", True)}
    row |= {"score": round(mean(scores), 4), "seeds": scores}
    row["cpu_s"] = round(mean(seconds for _, seconds in runs), 1)
    if hardware:
        build = hwnn.build(paths[0], "arty_a7", out=paths[0].with_suffix(""), scores=False)
        row |= {key: build.report["resources"]["mapped"][key] for key in ("lut", "ff", "carry")}
        timing = build.report["timing"]
        row["hidden"] = sum(runs[0][0].network_.describe().get("hidden_tables", []))
        row["latency"] = timing["latency_cycles"]
        row["within"] = row["lut"] <= budget and timing["interval_cycles"] == 1
        row["ns"] = round(build.report["predicted"]["core_at_fmax"]["latency_ns"], 1)
        if options.check:
            row["verified_rows"] = build.verify(X_test, simulator="verilator").rows
            build.prove()
    return row


def wanted(name: str, budget: int, options: argparse.Namespace) -> bool:
    return not options.only or not {name, f"{name}_{budget}"}.isdisjoint(options.only)


def headline(options: argparse.Namespace) -> list[dict[str, Any]]:
    return [
        announced(measured(name, budget, options, options.hardware, **others))
        for name, budget, others in HEADLINE
        if wanted(name, budget, options)
    ]


def beside_boosting(options: argparse.Namespace) -> list[dict[str, Any]]:
    results = []
    for name in (name for name in REGRESSION if wanted(name, 1000, options)):
        X, X_test, y, y_test = load(name, options.data)
        peer = HistGradientBoostingRegressor(random_state=0).fit(X, y).predict(X_test)
        row = measured(name, 1000, options) | {"boosting": figure(name, peer, y_test)}
        results.append(announced(row))
    return results


def budgets(options: argparse.Namespace) -> list[dict[str, Any]]:
    """`worst` is the most that a doubling loses, beyond the standard error of that loss."""
    results = []
    for name in (name for name in TABULAR if name not in REGRESSION and wanted(name, 0, options)):
        scores = np.array([doubled(name, seed, options.data) for seed in range(SPLITS)])
        losses = -np.diff(scores)
        worst = np.nanmax(losses.mean(axis=0) - sem(losses))
        means = dict(zip(map(str, BUDGETS), scores.mean(axis=0).round(2), strict=True))
        results.append(announced({"name": name, **means, "worst": round(worst, 2)}))
    return results


def doubled(name: str, seed: int, data: Path) -> list[float]:
    """The accuracy at each budget, on a random third of all the rows. NaN marks one too small."""
    *features, y, y_test = load(name, data)
    X, y = pd.concat(map(pd.DataFrame, features)), np.append(y, y_test)
    X, X_test, y, y_test = train_test_split(X, y, test_size=1 / 3, random_state=seed)
    scores = []
    for budget in BUDGETS:
        try:
            model = hwnn.TunedWiSARDClassifier(budget, random_state=seed).fit(X, y)
            scores.append(figure(name, model.predict(X_test), y_test))
        except hwnn.InputError:
            scores.append(np.nan)
    return scores


def unseen(options: argparse.Namespace) -> list[dict[str, Any]]:
    """Sets that played no part in choosing the trainer's constants. Tune on none of them."""
    files = ("winequality-red.csv", "newthyroid.dat", "heart_scale")
    sets = ["sklearn:breast_cancer", *(options.data / "raw" / name for name in files)]
    models = {
        "tuned": "tuned-wisard",
        "boosting": "sklearn.ensemble.HistGradientBoostingClassifier",
    }
    table = hwnn.compare(sets, models, settings={"lut_budget": 300}, runs=5)
    scores = 100 * table.pivot(index="dataset", columns="model", values="accuracy")
    return scores.round(1).reset_index().to_dict("records")


def beside_thesis(options: argparse.Namespace) -> list[dict[str, Any]]:
    results = []
    for name, facts in thesis.SETS.items():
        rows, scores = thesis.load(name, options.data / "tabular"), []
        for run in range(options.seeds):
            split = X, X_test, y, y_test = rows.split(run)
            tuned = hwnn.TunedWiSARDClassifier(3000, random_state=run)
            tuned, _ = trained(
                options.out / f"thesis_{name}_{run}.pkl", split, options.reuse, tuned
            )
            plain = hwnn.WiSARDClassifier(**facts.wisard_parameters, random_state=run).fit(X, y)
            scores.append([100 * model.score(X_test, y_test) for model in (tuned, plain)])
        ours, theirs = np.mean(scores, axis=0).round(2).tolist()
        results.append(announced({"name": name, "tuned": ours, "thesis_setting": theirs}))
    means = pd.DataFrame(results).mean(numeric_only=True).round(2)
    return [*results, {"name": "mean", **means}]


def announced(row: dict[str, Any]) -> dict[str, Any]:
    print(json.dumps(row), file=sys.stderr, flush=True)
    return row


def main() -> None:
    parts = {
        "headline": headline,
        "regression": beside_boosting,
        "budgets": budgets,
        "unseen": unseen,
        "thesis": beside_thesis,
    }
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="default: headline regression")
    parser.add_argument("--data", type=Path, required=True, help="holds tabular/ and images/")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--check", action="store_true", help="verify and prove seed 0")
    parser.add_argument("--reuse", action="store_true")
    parser.add_argument("--only", action="append", metavar="SET[_BUDGET]")
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--hardware", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    options.out.mkdir(parents=True, exist_ok=True)
    hwnn.TunedWiSARDClassifier(100).fit(np.eye(4), np.arange(4))  # compile outside the clock
    within = True
    for part in options.parts or ("headline", "regression"):
        results = parts[part](options)
        (options.out / f"{part}.json").write_text(json.dumps(results, indent=1))
        print(pd.DataFrame(results).to_string(index=False), end="\n\n", flush=True)
        within &= all(row.get("within", True) for row in results)
    sys.exit(not within)


if __name__ == "__main__":
    main()
