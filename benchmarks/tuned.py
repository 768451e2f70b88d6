"""Tuned WiSARD's accuracy and circuit size, as the tables of docs/tuned-wisard.md.

    python benchmarks/tuned.py --data DIR --out DIR [headline] [thesis] [budgets]

headline  six sets and sizes, three seeds each; seed 0 is synthesised, and verified on all test rows
thesis    3,000 LUTs against the thesis-setting WiSARD, on the thesis's 14 sets
budgets   every tabular classification set at 300, 1,000 and 3,000 LUTs, synthesised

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

import hwnn
from hwnn.data import read_training
from hwnn.study import thesis

SEEDS = (0, 1, 2)
IMAGE = {"image_shape": (28, 28)}
HEADLINE = {  # by name: the set, the budget and any other parameters
    "letter": ("letter", 2160, {}),
    "satimage": ("satimage", 940, {}),
    "shuttle": ("shuttle", 296, {}),
    "mnist": ("mnist", 1123, IMAGE),
    "mnist_unshifted": ("mnist", 1123, IMAGE | {"augment": False}),
    "mnist_large": ("mnist", 5000, IMAGE),
    "fashion_mnist": ("fashion_mnist", 6000, IMAGE),
}
TABULAR = (*thesis.SETS, "shuttle", "vowel")
Split = tuple[Any, Any, np.ndarray, np.ndarray]  # X_train, X_test, y_train, y_test


def load(name: str, data: Path) -> Split:
    """The official split, or the first two thirds of Letter, or else the thesis's first."""
    if name.endswith("mnist"):
        arrays = np.load(data / "images" / f"{name}.npz")
        return arrays["x_train"], arrays["x_test"], arrays["y_train"], arrays["y_test"]
    if name in thesis.SETS:
        rows = thesis.load(name, data / "tabular")
        return rows._replace(shuffled=rows.shuffled and name != "letter").split(0)
    train, test = (read_training(data / "tabular" / f"{name}_{p}.csv") for p in ("train", "test"))
    return train.X, test.X, np.asarray(train.y), np.asarray(test.y)


def trained(path: Path, split: Split, reuse: bool, **parameters: Any) -> tuple[Any, float]:
    """The model, and the CPU seconds that its training took."""
    timing = path.with_suffix(".seconds")
    if not (reuse and timing.exists()):
        start = time.process_time()
        model = hwnn.TunedWiSARDClassifier(**parameters).fit(split[0], split[2])
        seconds = time.process_time() - start
        hwnn.save(model, path)
        timing.write_text(str(seconds))
    return hwnn.load(path), float(timing.read_text())


def synthesised(path: Path, budget: int) -> tuple[hwnn.Build, dict[str, Any]]:
    build = hwnn.build(path, out=path.with_suffix(""), arch="logic", scores=False)
    build.synthesize()
    counts = build.report["resources"]["synthesis"]
    figures = {key: counts[key] for key in ("lut", "ff", "carry", "muxf", "bram", "dsp")}
    within = counts["lut"] <= budget and counts["ff"] <= 2 * budget
    single = build.report["timing"]["interval_cycles"] == 1
    return build, figures | {"within": within and single and not counts["bram"] + counts["dsp"]}


def headline(options: argparse.Namespace) -> list[dict[str, Any]]:
    hwnn.TunedWiSARDClassifier(100).fit(np.eye(4), np.arange(4))  # compile outside the clock
    results = []
    for name, (source, budget, others) in HEADLINE.items():
        if options.only and name not in options.only:
            continue
        split = _, X_test, _, y_test = load(source, options.data)
        paths = [options.out / f"{name}_{seed}.pkl" for seed in SEEDS]
        runs = [
            trained(path, split, options.reuse, lut_budget=budget, random_state=seed, **others)
            for seed, path in zip(SEEDS, paths, strict=True)
        ]
        scores = [round(100 * model.score(X_test, y_test), 3) for model, _ in runs]
        network = runs[0][0].network_
        row = {"name": name, "budget": budget, "accuracy": round(mean(scores), 3), "seeds": scores}
        row["cpu_s"] = round(mean(seconds for _, seconds in runs), 1)
        row["rams"], row["input_bits"] = len(network.mapping), int(network.coder.widths.max())
        row["raw_integers"] = bool((network.coder.scale == 1).all())
        if options.hardware:
            build, figures = synthesised(paths[0], budget)
            counts = build.report["resources"]["synthesis"]
            row |= figures | {key: counts[key] for key in ("longest_paths", "cell_delay_ns")}
            row["latency"] = build.report["timing"]["latency_cycles"]
            row["verified_rows"] = build.verify(X_test, simulator="verilator").rows
        results.append(announced(row))
    return results


def beside_thesis(options: argparse.Namespace) -> list[dict[str, Any]]:
    results = []
    for name, facts in thesis.SETS.items():
        rows, scores = thesis.load(name, options.data / "tabular"), []
        for run in range(options.runs):
            split = X, X_test, y, y_test = rows.split(run)
            path = options.out / f"thesis_{name}_{run}.pkl"
            tuned, _ = trained(path, split, options.reuse, lut_budget=3000, random_state=run)
            plain = hwnn.WiSARDClassifier(**facts.wisard_parameters, random_state=run).fit(X, y)
            scores.append([100 * model.score(X_test, y_test) for model in (tuned, plain)])
        ours, theirs = np.mean(scores, axis=0).round(2).tolist()
        results.append(announced({"name": name, "tuned": ours, "thesis_setting": theirs}))
    means = pd.DataFrame(results).mean(numeric_only=True).round(2)
    return [*results, {"name": "mean", **means}]


def budgets(options: argparse.Namespace) -> list[dict[str, Any]]:
    results = []
    for name in TABULAR:
        if options.only and name not in options.only:
            continue
        split = _, X_test, _, y_test = load(name, options.data)
        for budget in (300, 1000, 3000):
            path = options.out / f"budget_{name}_{budget}.pkl"
            model, _ = trained(path, split, options.reuse, lut_budget=budget, random_state=0)
            accuracy = round(100 * model.score(X_test, y_test), 2)
            figures = synthesised(path, budget)[1] if options.hardware else {}
            row = {"name": name, "budget": budget, "accuracy": accuracy}
            results.append(announced(row | figures))
    return results


def announced(row: dict[str, Any]) -> dict[str, Any]:
    print(json.dumps(row), file=sys.stderr, flush=True)
    return row


def main() -> None:
    parts = {"headline": headline, "thesis": beside_thesis, "budgets": budgets}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("parts", nargs="*", help="default: headline thesis")
    parser.add_argument("--data", type=Path, required=True, help="holds tabular/ and images/")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--reuse", action="store_true")
    parser.add_argument("--only", action="append", metavar="NAME", help="of headline or budgets")
    parser.add_argument("--runs", type=int, default=5, help="for each of the thesis's sets")
    parser.add_argument("--hardware", action=argparse.BooleanOptionalAction, default=True)
    options = parser.parse_args()
    if unknown := set(options.parts) - set(parts):
        parser.error(f"there is no part {unknown.pop()!r}")
    options.out.mkdir(parents=True, exist_ok=True)
    within = True
    for part in options.parts or ("headline", "thesis"):
        results = parts[part](options)
        (options.out / f"{part}.json").write_text(json.dumps(results, indent=1))
        print(pd.DataFrame(results).to_string(index=False), end="\n\n", flush=True)
        within &= all(row.get("within", True) for row in results)
    sys.exit(not within)


if __name__ == "__main__":
    main()
