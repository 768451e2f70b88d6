"""Whether the scores and shares that hwnn prints can be believed.

    PYTHONPATH=. python benchmarks/held_out.py --data DIR [PART ...]

noise      `train` and `compare` on noise with related rows of each sort, where any gain is a leak
coverage   how often the interval of a held-out score holds the score of rows that were kept back
decline    the share of fresh rows that each kind flags when it is asked for a tenth
"""

import argparse
import io
import json
from collections.abc import Iterator
from contextlib import chdir, redirect_stderr, redirect_stdout
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from tuned import REGRESSION, load

import hwnn
from hwnn.cli import main as command
from hwnn.models.kinds import KINDS, estimator_class
from tests.related_rows import SORTS

SEEDS = 5
QUICK_KINDS = ("wisard", "elm")
INDEPENDENT = ("australian", "banana", "diabetes", "ecoli", "glass", "ionosphere", "iris", "liver")
INDEPENDENT += ("segment", "sonar", "vehicle", "wine", "abalone", "airfoil")
DECLINING = ("banana", "satimage", "vehicle")
Rows = Iterator[dict[str, Any]]


def trained(*words: Any) -> dict[str, Any]:
    with redirect_stdout(io.StringIO()) as out, redirect_stderr(io.StringIO()):
        command(["train", *map(str, words), "-o", "m.pkl", "--json"])
    return json.loads(out.getvalue())


def noise(data: Path) -> Rows:
    """Points above chance. Each sort is also given once to `train` with no kind."""
    for number, (sort, make) in enumerate(SORTS.items()):
        for seed in range(SEEDS):
            X, y = make(np.random.default_rng(100 + seed))
            pd.DataFrame(X).add_prefix("x").assign(label=y).to_csv("noise.csv", index=False)
            chance = 0.5
            for kind in [[kind] for kind in QUICK_KINDS] + ([[]] if seed == number % SEEDS else []):
                result = trained(*kind, "--data", "noise.csv", "--seed", seed)
                if sort == "interpolated":  # its measured rows are of unequal classes
                    chance = result["baseline_accuracy"]
                gain = result.get("held_out_accuracy", np.nan) - chance
                yield {"set": sort, "run": " ".join(["train", *kind]), "value": 100 * gain}
            study = hwnn.compare("noise.csv", QUICK_KINDS, runs=5, seed=seed, workers=1)
            gain = study["accuracy"].max() - chance
            yield {"set": sort, "run": "compare", "value": 100 * gain}


def coverage(data: Path) -> Rows:
    """100 where the interval holds the score of a third of the rows, which `train` never saw."""
    for name in INDEPENDENT:
        table, regression = pd.read_csv(data / "tabular" / f"{name}.csv"), name in REGRESSION
        for seed in range(SEEDS):
            train, test = train_test_split(table, test_size=1 / 3, random_state=10 + seed)
            train.to_csv("train.csv", index=False), test.to_csv("test.csv", index=False)
            for kind in ["elm"] if regression else QUICK_KINDS:
                words = "--data", "train.csv", "--test", "test.csv", "--seed", seed
                result = trained(kind, *words, *(["--regression"] if regression else []))
                if "held_out_interval" in result:
                    low, high = result["held_out_interval"]
                    score = result["test_rmse" if regression else "test_accuracy"]
                    yield {"set": name, "run": kind, "value": 100 * (low <= score <= high)}


def decline(data: Path) -> Rows:
    """Percent flagged; nothing where the kind says that it cannot come near the share."""
    for name in DECLINING:
        X, X_test, y, _ = load(name, data)
        for kind in KINDS:
            small = {"lut_budget": 300} if kind == "tuned-wisard" else {}
            small |= {"evaluations": 100} if kind == "evolved-elm" else {}
            try:
                model = estimator_class(kind)(decline=0.1, random_state=0, **small).fit(X, y)
            except hwnn.InputError as error:
                print(f"{name}, {kind}: {error}")
                continue
            yield {"set": name, "run": kind, "value": 100 * model.unsure(X_test).mean()}


PARTS = {"noise": (noise, "max"), "coverage": (coverage, "mean"), "decline": (decline, "mean")}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("parts", nargs="*", default=list(PARTS))
    arguments = parser.parse_args()
    data = arguments.data.resolve()
    for name in arguments.parts:
        part, summary = PARTS[name]
        with TemporaryDirectory() as folder, chdir(folder):
            rows = pd.DataFrame(part(data))
        print(rows.pivot_table("value", "set", "run", summary, margins=True).round(1).to_string())
        print(f"{name}: {rows['value'].count()} figures", flush=True)


if __name__ == "__main__":
    main()
