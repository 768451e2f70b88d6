"""What fixed point costs an ELM: default widths beside floats, on the same splits and seeds.

    python benchmarks/elm_precision.py --data DIR

Classification follows the thesis (hwnn.study.thesis). Regression takes ELMRegressor's defaults
and a random two thirds of the rows. Widths are medians over the runs.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from hwnn import ELMClassifier, ELMRegressor
from hwnn.data import read_training
from hwnn.study import thesis

REGRESSION_SETS = ("abalone", "concrete", "airfoil")
WIDTHS = ("input_bits", "weight_bits", "hidden_bits", "beta_bits")
LAST_COLUMNS = "Bits: input, weight, hidden, β | Fixed fit, CPU s |\n" + "|---" * 6 + "|"


def compare(model: Any, rows: thesis.ThesisRows, runs: int) -> tuple[float, float, str]:
    """The mean accuracy or RMSE in float and in fixed point, and the table's last columns."""
    figures: dict[str, list[float]] = {"float": [], "fixed": []}
    widths, seconds = [], []
    for run in range(runs):
        X, X_test, y, y_test = rows.split(run)
        for precision, found in figures.items():
            start = time.process_time()
            model.set_params(precision=precision, random_state=run).fit(X, y)
            spent, answers = time.process_time() - start, model.predict(X_test)
            if isinstance(model, ELMRegressor):
                found.append(np.sqrt(np.mean((answers - y_test) ** 2)))
            else:
                found.append(100 * np.mean(answers == y_test))
        widths.append([model.widths_[name] for name in WIDTHS])
        seconds.append(spent)
    bits = ", ".join(map(str, np.quantile(widths, 0.5, axis=0, method="higher")))
    return np.mean(figures["float"]), np.mean(figures["fixed"]), f"{bits} | {np.mean(seconds):.2f}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="the folder that holds tabular/")
    parser.add_argument("--runs", type=int, default=thesis.RUNS)
    parser.add_argument("--sets", nargs="+", default=[*thesis.SETS, *REGRESSION_SETS])
    options = parser.parse_args()
    folder, gaps = options.data / "tabular", []

    print(f"| Set | Float, % | Fixed, % | Difference | {LAST_COLUMNS}")
    for name in (name for name in thesis.SETS if name in options.sets):
        model = ELMClassifier(**thesis.SETS[name].elm_parameters)
        exact, fixed, rest = compare(model, thesis.load(name, folder), options.runs)
        gaps.append(fixed - exact)
        print(f"| {name} | {exact:.2f} | {fixed:.2f} | {gaps[-1]:+.2f} | {rest} |", flush=True)
    if gaps:
        print(f"| mean | | | {np.mean(gaps):+.2f} | | |")

    print(f"\n| Set | Float RMSE | Fixed RMSE | Difference | {LAST_COLUMNS}")
    for name in (name for name in REGRESSION_SETS if name in options.sets):
        table = read_training(folder / f"{name}.csv", regression=True)
        rows = thesis.ThesisRows(table.X, table.y, round(len(table) * thesis.TRAINING_SHARE))
        exact, fixed, rest = compare(ELMRegressor(), rows, options.runs)
        print(f"| {name} | {exact:.3f} | {fixed:.3f} | {fixed / exact - 1:+.1%} | {rest} |")


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
