"""Draw accuracy against LUTs beside other circuits, from benchmarks/tuned.py's headline.json.

python benchmarks/tuned_plot.py OUT/headline.json OUT/trees.json docs/tuned-wisard.svg
"""

import argparse
import json
from pathlib import Path
from typing import Any

import matplotlib
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

TITLES = {
    "mnist": "MNIST",
    "satimage": "Satimage",
    "letter": "Letter",
    "adult": "Adult",
    "unsw": "UNSW-NB15",
    "california": "California housing",
}
# Each is (set, name, LUTs, accuracy), with no encoder counted. The docs give the sources.
PUBLISHED = [
    ("mnist", "DWN sm", 692, 97.1),
    ("mnist", "DWN md", 1413, 97.9),
    ("mnist", "DWN lg", 4082, 98.3),
    ("mnist", "NeuraLUT-Assemble", 5037, 98.6),
    ("satimage", "BTHOWeN", 3771, 88.0),
    ("letter", "BTHOWeN", 21_603, 90.0),
]
STYLES: dict[str, dict[str, Any]] = {
    "hwnn, LUT sites": {"marker": "o", "color": "tab:blue"},
    "hwnn, augment=False": {"marker": "o", "color": "tab:blue", "mfc": "white", "ls": ""},
    "Trees, LUT sites": {"marker": "s", "color": "tab:orange", "ls": ""},
    "Published, no encoder": {"marker": "^", "color": "tab:gray", "ls": ""},
}
Rows = list[dict[str, Any]]


def draw(ours: Rows, trees: Rows) -> Figure:
    figure, lines = Figure((10, 6), layout="constrained"), {}
    for axes, (name, title) in zip(figure.subplots(2, 3).flat, TITLES.items(), strict=True):
        own = [row for row in ours if row["name"] == name]
        published = [peer[1:] for peer in PUBLISHED if peer[0] == name]
        series = [
            [(row["lut"], row["score"]) for row in own if row["augment"]],
            [(row["lut"], row["score"]) for row in own if not row["augment"]],
            [(row["sites"], row["trees"]) for row in trees if row["name"] == name],
            [peer[1:] for peer in published],
        ]
        for (label, style), points in zip(STYLES.items(), series, strict=True):
            if points:
                (lines[label],) = axes.plot(*zip(*points, strict=True), **style)
        for peer, *point in published:
            offset = {"xytext": (0, -11), "textcoords": "offset points"}
            axes.annotate(peer, point, ha="center", fontsize=7, **offset)
        measure = "Test RMSE" if name == "california" else "Test accuracy, %"
        axes.set(title=title, xscale="log", xlabel="LUTs", ylabel=measure)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 3)))
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:,.0f}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.tick_params(labelsize=7)
        axes.margins(0.2)
    figure.legend(lines.values(), lines, loc="outside lower center", ncols=4, fontsize=8)
    return figure


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for argument in ("results", "trees", "picture"):
        parser.add_argument(argument, type=Path)
    options = parser.parse_args()
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "hwnn"})
    tables = (json.loads(path.read_text()) for path in (options.results, options.trees))
    draw(*tables).savefig(options.picture, metadata={"Date": None})
