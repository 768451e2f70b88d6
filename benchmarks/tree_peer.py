"""Quantised boosted trees beside the tuned WiSARD, on the same codes and counted the same way.

    pip install qxgb==0.1.0 alkaid==0.8.2
    python benchmarks/tree_peer.py --data DIR --out DIR

Each size of tree model tries a grid of settings on a fifth of the training rows. The smallest that
comes near the best is trained on all of them. Yosys maps it, comparators and argmax included, to
six-input LUTs with no registers. hwnn's own packing then pairs those, and counts the sites.
The tuned WiSARD gets half that count, and its core also holds registers and a handshake.
"""

import argparse
import json
from graphlib import TopologicalSorter
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import xgboost
from alkaid.codegen import RTLModel
from alkaid.converter import trace_model
from alkaid.trace import FVArray, trace
from qxgb import QXGBClassifier
from tuned import REGRESSION, announced, figure, load, measured, wanted

from hwnn.inputs.coder_fit import fit_coder
from hwnn.inputs.edges import Guide
from hwnn.netlist.builder import Builder
from hwnn.netlist.packing import packed
from hwnn.targets import families
from hwnn.toolchain.run import run_cached


class Size(NamedTuple):
    name: str
    input_bits: int
    depth: int
    rounds: int
    scale: float


SIZES = [
    Size("satimage", 6, 5, 4, 2),
    Size("satimage", 6, 3, 40, 1.5),
    Size("letter", 4, 3, 5, 0.5),
    Size("letter", 4, 8, 10, 1),
    Size("adult", 8, 4, 8, 6),
    Size("unsw", 8, 6, 5, 2),
    Size("unsw", 15, 8, 16, 4),
    Size("california", 6, 5, 8, 8),
    Size("california", 8, 5, 32, 16),
]
GRID = list(product((0.4, 0.8), (0, 1), (-2, 0)))  # learning rate, pruning and the leaves' floor
NEAR = 0.02  # of the best error


def codes_for(size: Size, X: Any, X_test: Any, y: np.ndarray) -> tuple[np.ndarray, ...]:
    """hwnn's codes and their widths. Categories go in the order of their mean label."""
    guide = Guide.of_targets(y[:, None]) if size.name in REGRESSION else Guide(y)
    coder = fit_coder(X, guide, input_bits=size.input_bits)
    codes, test = coder.encode(X).astype(int), coder.encode(X_test).astype(int)
    for feature in coder.categories:
        count, column = 1 << coder.widths[feature], codes[:, feature]
        means = np.bincount(column, y, count) / np.maximum(1, np.bincount(column, None, count))
        ranks = np.argsort(np.argsort(means))
        codes[:, feature], test[:, feature] = ranks[column], ranks[test[:, feature]]
    return codes, test, coder.widths


def circuit(size: Size, settings: Any, codes: Any, y: np.ndarray, widths: np.ndarray) -> Any:
    """The trained trees as alkaid's logic, which answers with a class or a scaled number."""
    rate, pruning, floor = settings
    classes = 1 if size.name in REGRESSION else int(y.max()) + 1
    objective = {1: "reg:squarederror", 2: "binary:logitraw"}.get(classes, "multi:softprob")
    parameters = {
        "objective": objective,
        "num_class": classes if classes > 2 else 1,
        "max_depth": size.depth,
        "eta": rate,
        "gamma": pruning * len(y) / 2000,
        "nthread": 1,
    }
    # Its `fit` takes only classes, so all three tasks go through the loop beneath that.
    model = QXGBClassifier(scale=size.scale, bias=floor if classes > 2 else floor - 2)
    model._Booster = model._train(parameters, xgboost.DMatrix(codes, y), size.rounds)
    inputs = FVArray.new(len(widths)).quantize(0, widths, 0).as_new()
    scores = trace_model(model.ibooster(), inputs=inputs, mode="mux")[1]
    return trace(
        inputs, np.argmax(scores) if classes > 2 else scores > 0 if classes > 1 else scores
    )


def answers(size: Size, logic: Any, codes: np.ndarray) -> np.ndarray:
    outputs = logic.predict(codes.astype(float), n_threads=1).ravel()
    return outputs / size.scale if size.name in REGRESSION else outputs


def lut_counts(logic: Any, folder: Path) -> tuple[int, int]:
    """Yosys's LUTs, and the sites that they take once paired."""
    RTLModel(logic, folder, "trees").write()
    sources = {path.name: path.read_bytes() for path in (folder / "src").rglob("*.*v")}
    script = (
        f"read_verilog -sv {' '.join(sources)}; synth -flatten -lut 6 -top trees; write_json out"
    )
    out = run_cached("trees", sources, [["yosys", "-q", "-p", script]], ["out"], folder)["out"]
    module, fabric = json.loads(out)["modules"]["trees"], families()["xc7"].fabric
    cells = [cell for cell in module["cells"].values() if cell["type"] != "$scopeinfo"]
    luts = {cell["connections"]["Y"][0]: cell for cell in cells}
    builder = Builder(fabric)
    bits: dict[Any, int] = {"0": 0, "1": 1}
    reads = {net: cell["connections"]["A"] for net, cell in luts.items()}
    for net in TopologicalSorter(reads).static_order():
        if net in luts:
            truth = int(luts[net]["parameters"]["LUT"], 2)
            bits[net] = builder.table(truth, [bits[source] for source in reads[net]])
        elif net not in bits:
            (bits[net],) = builder.input(str(net), 1)
    for name, port in module["ports"].items():
        if port["direction"] == "output":
            builder.output(name, [bits[net] for net in port["bits"]])
    return len(luts), sum(map(fabric.luts, packed(builder.netlist, fabric).cells))


def compare(size: Size, options: argparse.Namespace) -> dict[str, Any]:
    X, X_test, y, y_test = load(size.name, options.data)
    if size.name not in REGRESSION:
        classes, y = np.unique(y, return_inverse=True)
        y_test = np.searchsorted(classes, y_test)
    codes, test, widths = codes_for(size, X, X_test, y)
    held = np.random.default_rng(0).random(len(y)) < 0.2
    tries = []
    for settings in GRID:
        logic = circuit(size, settings, codes[~held], y[~held], widths)
        score = figure(size.name, answers(size, logic, codes[held]), y[held])
        tries.append((logic.cost, score if size.name in REGRESSION else 100 - score, settings))
    best = min(error for _, error, _ in tries)
    settings = min(each for each in tries if each[1] <= (1 + NEAR) * best)[2]
    logic = circuit(size, settings, codes, y, widths)
    luts, sites = lut_counts(logic, options.out / f"trees_{size.name}_{size.rounds}")
    row = {"name": size.name, "settings": settings, "yosys_luts": luts, "sites": sites}
    row["trees"] = figure(size.name, answers(size, logic, test), y_test)
    return row | {"tuned_at_half": measured(size.name, sites // 2, options)["score"]}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="holds tabular/")
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--only", action="append", metavar="SET[_ROUNDS]")
    parser.add_argument("--seeds", type=int, default=1, help="of the tuned WiSARD")
    options = parser.parse_args(namespace=argparse.Namespace(reuse=False))
    options.out.mkdir(parents=True, exist_ok=True)
    sizes = [size for size in SIZES if wanted(size.name, size.rounds, options)]
    results = [announced(compare(size, options)) for size in sizes]
    (options.out / "trees.json").write_text(json.dumps(results, indent=1))
    print(pd.DataFrame(results).to_string(index=False))
