"""Draw accuracy against LUTs beside published circuits, from benchmarks/tuned.py's headline.json.

python benchmarks/tuned_plot.py OUT/headline.json docs/tuned-wisard.svg
"""

import argparse
import json
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter

# By title: hwnn's rows, then the peers as (name, LUTs, accuracy, tool). The docs give the sources.
PANELS = {
    "MNIST": (
        ("mnist", "mnist_large"),
        [
            ("DWN", 2246, 97.7, "Vivado"),
            ("NeuraLUT-Assemble", 5070, 97.9, "Vivado"),
            ("ULEEN", 123_000, 98.46, "tool unknown"),
        ],
    ),
    "Letter": (("letter",), [("BTHOWeN", 21_603, 90.0, "Vivado")]),
    "Satimage": (
        ("satimage",),
        [("BTHOWeN", 3771, 88.0, "Vivado"), ("BTHOWeN", 6931, 88.0, "Yosys")],
    ),
    "Shuttle": (("shuttle",), [("BTHOWeN", 593, 99.9, "Vivado"), ("BTHOWeN", 943, 99.9, "Yosys")]),
}


def draw(results: dict[str, dict]) -> Figure:
    figure = Figure((9, 5.5), layout="constrained")
    for axes, (title, (names, peers)) in zip(
        figure.subplots(2, 2).flat, PANELS.items(), strict=True
    ):
        synthesised = [results[name] for name in names if "lut" in results.get(name, ())]
        ours = [("hwnn", row["lut"], row["accuracy"], "Yosys") for row in synthesised]
        for name, luts, accuracy, tool in ours + peers:
            axes.plot(luts, accuracy, "o", color="tab:blue" if name == "hwnn" else "tab:gray")
            axes.annotate(
                f"{name}\n{luts:,}\n{tool}",
                (luts, accuracy),
                xytext=(0, 6),
                textcoords="offset points",
                ha="center",
                fontsize=7,
            )
        axes.set(title=title, xscale="log", xlabel="LUTs", ylabel="Test accuracy, %")
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.margins(0.15, 0.4)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("results", type=Path)
    parser.add_argument("picture", type=Path)
    options = parser.parse_args()
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hwnn"})
    rows = json.loads(options.results.read_text())
    draw({row["name"]: row for row in rows}).savefig(options.picture, metadata={"Date": None})
