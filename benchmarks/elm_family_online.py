"""The online ELM under Song and Ding's protocols, beside plain OS-ELM, and on other streams.

    python benchmarks/elm_family_online.py --data DIR [mnist] [orl] [cifar] [shuttle] [swap] [steps]

All models are in fixed point. Each chooses its own C from its training rows; no test row chooses
anything. Figures are the mean and standard deviation over seeds.
"""

import time
from pathlib import Path
from typing import Any

import numpy as np
from common import run_parts, split_set
from sklearn.metrics import balanced_accuracy_score

from hwnn import OnlineELMClassifier
from hwnn.data import read_training
from hwnn.study import thesis

PLAIN = {"activation": "sigmoid", "C": None}  # one layer, no costs, no ridge and no window


def streamed(X: Any, y: Any, first: int, step: int, **parameters: Any) -> Any:
    model = OnlineELMClassifier(**parameters).partial_fit(X[:first], y[:first], np.unique(y))
    for start in range(first, len(y), step):
        model.partial_fit(X[start : start + step], y[start : start + step])
    return model


def compare(name: str, splits: list[Any], first: int, step: int, **shared: Any) -> None:
    """Plain OS-ELM has no ridge, so it needs fewer neurons than rows, or far more."""
    widths, few = shared.pop("autoencoders"), shared.pop("few")
    deep = {"n_hidden": 2000, "autoencoders": widths, "class_weight": "balanced"}
    models = {
        f"{widths[0]}-{widths[1]}-2000, window of {first:,}": deep | {"window": first},
        f"{widths[0]}-{widths[1]}-2000, no window": deep,
        f"plain OS-ELM, {few}": PLAIN | {"n_hidden": few},
        "plain OS-ELM, 2000": PLAIN | {"n_hidden": 2000},
    }
    for title, parameters in models.items():
        start, found = time.process_time(), []
        for seed, (X, X_test, y, y_test) in enumerate(splits):
            model = streamed(X, y, first, step, random_state=seed, **shared, **parameters)
            found.append(100 * model.score(X_test, y_test))
        seconds = (time.process_time() - start) / len(splits)
        spread = f"{np.mean(found):.2f} ± {np.std(found, ddof=1):.2f}"
        print(f"| {name} | {title} | {len(found)} runs | {spread} | {seconds:.1f} s |", flush=True)


def mnist(data: Path) -> None:
    splits = [split_set(data, "mnist")] * 5
    compare("MNIST", splits, 15000, 500, autoencoders=(200, 200), few=1000, image_shape=(28, 28))


def orl(data: Path) -> None:
    """Six training and four test images of each person, who take turns in the stream."""
    arrays, splits = np.load(data / "images" / "orl.npz"), []
    X, y = arrays["x"], arrays["y"]
    for seed in range(1000, 1010):  # the defaults were chosen on splits from 0 on
        turns = np.random.default_rng(seed).permuted(np.arange(400).reshape(40, 10), axis=1).T
        train, test = turns[:6].ravel(), turns[6:].ravel()
        splits.append((X[train], X[test], y[train], y[test]))
    compare("ORL", splits, 200, 5, autoencoders=(400, 400), few=120, image_shape=(64, 64))


def cifar(data: Path) -> None:
    splits, shape = [split_set(data, "cifar10_small")] * 3, (32, 32, 3)
    compare(
        "CIFAR-10 subset", splits, 2000, 100, autoencoders=(200, 200), few=200, image_shape=shape
    )


def shuttle(data: Path) -> None:
    train, test = (read_training(data / "tabular" / f"shuttle_{p}.csv") for p in ("train", "test"))
    for costs in (None, "balanced"):
        found = []
        for seed in range(5):
            model = streamed(train.X, train.y, 5000, 500, class_weight=costs, random_state=seed)
            answers = model.predict(test.X)
            found.append([np.mean(answers == test.y), balanced_accuracy_score(test.y, answers)])
        plain, balanced = np.mean(found, axis=0)
        print(f"| Shuttle | costs: {costs} | accuracy {plain:.2%} | balanced {balanced:.2%} |")


def swap(data: Path) -> None:
    """Two thirds of the way through Letter's stream, every label moves on by one."""
    X, X_test, y, y_test = thesis.load("letter", data / "tabular").split(0)
    y, y_test = (np.unique(labels, return_inverse=True)[1] for labels in (y, y_test))
    y[len(y) * 2 // 3 :] += 1
    for window in (None, 4000):
        model = streamed(X, y % 26, 1000, 100, window=window, random_state=0)
        print(f"| Label swap | window: {window} | {model.score(X_test, (y_test + 1) % 26):.2%} |")


def steps(data: Path) -> None:
    """Steps of 10 rows of Letter, early and late in a stream."""
    rows = thesis.load("letter", data / "tabular")
    X, y = rows.X.to_numpy(), rows.y
    for window in (None, 2000):
        model = OnlineELMClassifier(window=window, random_state=0).fit(X[:2000], y[:2000])
        for laps in (1, 50):
            for _ in range(laps):
                model.partial_fit(X, y)
            found = []
            for count, predicts in ((2000, False), (200, True)):
                start = time.process_time()
                for at in range(0, 10 * count, 10):
                    model.partial_fit(X[at : at + 10], y[at : at + 10])
                    if predicts:
                        model.predict(X[:1])
                found.append((time.process_time() - start) / count * 1000)
            print(
                f"| window: {window} | {model.rows_seen_:,} rows seen | {found[0]:.3f} ms a step "
                f"| {found[1]:.1f} ms with a new network |"
            )


if __name__ == "__main__":
    run_parts(__doc__, mnist, orl, cifar, shuttle, swap, steps)
