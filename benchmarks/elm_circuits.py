"""ELM circuits: verified at several degrees of parallelism, and counted by Yosys.

    python benchmarks/elm_circuits.py --data DIR [activations] [satimage] [mnist] [estimates]

Settings are the defaults but for those named here, and no test row chooses any of them.
"""

import tempfile
from dataclasses import replace
from functools import partial, update_wrapper
from pathlib import Path
from statistics import median
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from common import run_parts

import hwnn
from hwnn import ELMClassifier, ELMRegressor
from hwnn.cores.mac import planning as mac
from hwnn.cores.target import Target
from hwnn.netlist.cost import Cost

REGRESSION_SETS = ("abalone", "concrete", "airfoil")
ACTIVATIONS = ("sigmoid", "tanh", "relu", "softplus", "sine", "sign")
SMALL_LAYER = 11  # a prime, so that no count of lanes between 1 and 11 divides it
PEER = "Wang et al., arXiv 1507.05695: 8,192 neurons, 96.55%, 5.12 M samples/s"
ESTIMATED = (  # (set, the estimator's parameters, board, interval)
    ("segment", {"n_hidden": 64}, "arty_a7", 64),
    ("letter", {"n_hidden": 300, "activation": "relu"}, "arty_a7", 2400),
    ("australian", {"n_hidden": 48, "hidden": "sparse"}, "arty_a7", 12),
    ("wine", {"n_hidden": 12, "activation": "tanh"}, "arty_a7", 1),
    ("concrete", {"n_hidden": 80}, "arty_a7", 160),
    ("segment", {"n_hidden": 64}, "icebreaker", 256),
    ("segment", {"n_hidden": 64}, "ulx3s_85f", 128),
    ("segment", {"n_hidden": 64}, "tang_nano_9k", 256),
)


def read(data: Path, name: str) -> tuple[pd.DataFrame, pd.Series]:
    table = pd.read_csv(data / "tabular" / f"{name}.csv")
    return table.iloc[:, :-1], table.iloc[:, -1]


def trained(data: Path, name: str, **parameters: Any) -> Any:
    estimator = ELMRegressor if name in REGRESSION_SETS else ELMClassifier
    return estimator(random_state=0, **parameters).fit(*read(data, name))


def activations(data: Path, out: Path, sets: list[str] | None = None) -> None:
    """One MAC a layer, lanes that do not divide the layer, and fully unrolled."""
    for name in ("iris", *REGRESSION_SETS) if sets is None else sets:
        rows = read(data, name)[0]
        for activation in ACTIVATIONS:
            model = trained(data, name, n_hidden=SMALL_LAYER, activation=activation)
            options = list(mac.candidates(model.network_, Target.of(None)))
            shapes = [option.plan().describe()["layers"] for option in options]
            wanted = (
                [all(layer["macs"] == 1 for layer in shape) for shape in shapes],
                [shape[0]["lanes"] == 3 and shape[0]["steps"] == 8 for shape in shapes],
                [shape[0]["steps"] == 1 for shape in shapes],
            )
            intervals = []
            for matches in wanted:
                chosen = options[np.flatnonzero(matches)[-1]]  # the one with the most DSP blocks
                only = replace(mac.ARCHITECTURE, candidates=lambda *_, one=chosen: [one])
                with patch.object(mac, "ARCHITECTURE", only):
                    build = hwnn.build(model, out=out)
                build.verify(rows, rows=40, simulator="icarus")
                intervals.append(build.report["timing"]["interval_cycles"])
            print(f"{name}, {activation}: verified at intervals {intervals}", flush=True)


def show(title: str, model: Any, X: Any, y: Any, out: Path, interval: int | None) -> None:
    build = hwnn.build(model, "arty_a7", out=out, interval=interval)
    timing = build.report["timing"]
    print(f"{title}: {model.score(X, y):.2%}, {model.network_.describe()['layers']}")
    print(
        f"  interval {timing['interval_cycles']}, latency {timing['latency_cycles']}: "
        f"{100 / timing['interval_cycles']:.2f} M samples/s if it meets 100 MHz"
    )
    print(f"  formula   {Cost.of(build.report['resources']['estimate']).as_dict()}", flush=True)
    print(f"  synthesis {build.synthesize().as_dict()}, fits: {build.report['fits']}", flush=True)
    print(" ", build.verify(X).summary(), flush=True)


def satimage(data: Path, out: Path) -> None:
    model = trained(data, "satimage_train", n_hidden=1000, activation="sigmoid")
    for interval in (None, 1000):
        show("Satimage", model, *read(data, "satimage_test"), out, interval)


def mnist(data: Path, out: Path) -> None:
    images = np.load(data / "images" / "mnist.npz")
    model = ELMClassifier(4096, hidden="sparse", image_shape=(28, 28), random_state=0)
    model.fit(images["x_train"], images["y_train"])
    show("MNIST", model, images["x_test"], images["y_test"], out, 100)
    print(f"  peer: {PEER}")


def estimates(data: Path, out: Path) -> None:
    errors = []
    for name, parameters, board, interval in ESTIMATED:
        build = hwnn.build(trained(data, name, **parameters), board, out=out, interval=interval)
        formula, counted = build.report["resources"]["estimate"], build.synthesize().as_dict()
        figures = ", ".join(f"{key} {formula[key]:g}/{counted[key]:g}" for key in counted)
        print(f"{name} on {board}, formula/synthesis: {figures}", flush=True)
        if board == "arty_a7":
            errors.append(abs(formula["lut"] / counted["lut"] - 1))
    print(f"7-series LUT error: median {median(errors):.1%}, worst {max(errors):.1%}")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        out, parts = Path(scratch, "build"), (activations, satimage, mnist, estimates)
        run_parts(__doc__, *(update_wrapper(partial(part, out=out), part) for part in parts))
