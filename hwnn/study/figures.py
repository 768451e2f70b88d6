"""A study's figures, drawn by matplotlib."""

import io
import warnings
from collections.abc import Callable, Mapping
from itertools import cycle
from math import ceil
from typing import Any, NamedTuple

import matplotlib as mpl
import numpy as np
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, LogLocator, NullFormatter

from hwnn.compiler.page import RESOURCES, number
from hwnn.study.point_labels import Label, place_labels
from hwnn.study.results import slug
from hwnn.study.tables import printable

Row = Mapping[str, Any]
Legend = list[tuple[Any, str]]
PUBLISHED: Any = {"marker": "*", "color": "#555", "markersize": 8}
MOST_CLASSES = 40  # in a confusion matrix
MOST_CHARACTERS = 28
MOST_NUMBERED = 15  # of a larger front, a panel numbers only the designs on its line
# Okabe and Ito's colours, which colour-blind readers can tell apart.
COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#000000")
MARKERS = "osD^vPX<>"
COSTS = {"lut": "LUTs", "latency_ns": "Worst latency in ns"}
STYLE: Any = {
    "text.parse_math": False,  # a $ in a name is a dollar
    "text.usetex": False,
    "svg.fonttype": "none",
    "svg.hashsalt": "hwnn",
    "pdf.fonttype": 42,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "figure.constrained_layout.use": True,
}


def drawn(draw: Callable[..., Figure], form: str, *arguments: Any) -> bytes:
    content = io.BytesIO()
    with mpl.rc_context(STYLE), warnings.catch_warnings():
        if form == "svg":  # the reader's own fonts draw its text
            warnings.filterwarnings("ignore", "Glyph .* missing")
        undated = {"Date" if form == "svg" else "CreationDate": None}
        draw(*arguments).savefig(content, format=form, metadata=undated)
    return content.getvalue()


def figure_files(study: Row, form: str) -> dict[str, bytes]:
    files = {}
    for place, data in enumerate(study["datasets"], 1):
        stem = f"{place:02}-{slug(data['name'])}"
        if has_costs(study, data):
            files[f"{stem}-cost.{form}"] = drawn(cost_figure, form, study, data)
        own = (each for each in study["details"] if each["dataset"] == data["name"])
        for count, detail in enumerate(own, 1):
            model = slug(detail["model"]).removeprefix(f"{count:02}-")
            parts: dict[str, Any] = {"stages": _stages, "pictures": _pictures}
            parts |= {"confusion": _confusion} if len(data["classes"]) <= MOST_CLASSES else {}
            for part, draw in parts.items():
                if detail[part]:
                    name = f"{stem}-{count:02}-{model}-{part}.{form}"
                    files[name] = drawn(draw, form, detail, data)
    return files


def _label(text: str) -> str:
    text = printable(text)
    return text if len(text) <= MOST_CHARACTERS else text[: MOST_CHARACTERS - 1] + "…"


def has_costs(study: Row, data: Row) -> bool:
    return any(row["cost_source"] for row in study["results"] if row["dataset"] == data["name"])


def cost_figure(study: Row, data: Row) -> Figure:
    """The score against LUTs, and against latency."""
    rows = [row for row in study["results"] if row["dataset"] == data["name"]]
    exploring, metric = study["study"] == "explore", study["metric"]
    small_marks = _plotted(study) == "validation"
    figure = Figure(figsize=(11, 4.6 if exploring else 3.2))
    panels = figure.subplots(1, 2, sharey=True)
    for axes, (key, title) in zip(panels, COSTS.items(), strict=True):
        legend, labels = (_front if exploring else _models)(axes, study, rows, key)
        labels += _published(axes, study, data, key)
        if any(each["dataset"] == data["name"] for each in study["published"]):
            legend.append((Line2D([], [], linestyle="", **PUBLISHED), "published"))
        source = "cost_source" if key == "lut" else "timing_source"
        sources = sorted({row[source] for row in rows} - {None})
        marks = {each[source] for each in study["trials"]} - {None} if small_marks else set()
        if marks - set(sources):
            names = sorted(each.split()[0] for each in marks)
            sources.append(f"small marks by {' or '.join(names)}")
        title += f" at {study['device']['clock_mhz']:g} MHz" if key != "lut" else ""
        axes.set(xscale="log", xlabel=f"{title}; source: {'; '.join(sources)}")
        low, high = axes.get_xlim()
        low, high = min(low, high / 3) / 1.15, max(high, low * 3) * 1.15
        axes.set_xlim(low, high)
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5) if high / low < 400 else (1,)))
        axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: number(float(value))))
        axes.xaxis.set_minor_formatter(NullFormatter())
        axes.grid(color="#e6eaee")
        axes.set_axisbelow(True)
        place_labels(axes, labels, (330, 72 * figure.get_figheight() - 50))
    name = {"rmse": "RMSE", "accuracy": "accuracy, %"}.get(metric, metric)
    panels[0].set_ylabel(f"{_plotted(study).title()} {name}")
    # Labels given apart, since matplotlib hides an artist whose own starts with an underscore.
    figure.legend(*zip(*legend, strict=True), loc="outside right upper", frameon=False)
    return figure


def _plotted(study: Row) -> str:
    """Which score is drawn. Published ones are test scores, and only those may stand beside."""
    return "validation" if study["study"] == "explore" and not study["published"] else "test"


def _scale(study: Row) -> int:
    return 100 if study["metric"] == "accuracy" else 1


def _published(axes: Any, study: Row, data: Row, key: str) -> list[Label]:
    points = [
        (max(1, each[key]), _scale(study) * each[study["metric"]], _label(each["name"]))
        for each in study["published"]
        if each["dataset"] == data["name"] and each[key] is not None
    ]
    for x, y, _ in points:
        axes.plot(x, y, **PUBLISHED)
        low, high = axes.get_ylim()
        axes.set_ylim(min(low, y - (high - y) / 16), max(high, y + (y - low) / 16))
    return points


def _models(axes: Any, study: Row, rows: list[Row], key: str) -> tuple[Legend, list[Label]]:
    """A mark for each model, and a line and a band for each sweep."""
    metric, scale, legend = study["metric"], _scale(study), []
    curves: dict[str, list[Row]] = {}
    for row in rows:
        curves.setdefault(row["curve"] or row["model"], []).append(row)
    for (name, own), colour, marker in zip(curves.items(), cycle(COLOURS), cycle(MARKERS)):
        scored = [row for row in own if row[metric] is not None]
        points = [_Point.of(row, key, metric, scale) for row in scored if row[key] is not None]
        if points:
            _curve(axes, sorted(points), colour, marker, band=bool(own[0]["curve"]))
            style = "-" if own[0]["curve"] else ""
            legend.append((Line2D([], [], color=colour, marker=marker, ls=style), _label(name)))
        elif scored:
            best = (min if metric == "rmse" else max)(row[metric] for row in scored)
            line = axes.axhline(scale * best, color=colour, linestyle="--", linewidth=1)
            legend.append((line, f"{_label(name)} (no circuit)"))
    if any(_estimated(row) for row in rows):
        hollow = Line2D([], [], color="#555", marker="o", fillstyle="none", ls="")
        legend.append((hollow, "hollow: LUTs by formula"))
    return legend, []


def _estimated(row: Row) -> bool:
    return (row["cost_source"] or "").startswith("formula")


class _Point(NamedTuple):
    cost: float
    score: float
    cost_spread: float
    score_spread: float
    estimated: bool

    @classmethod
    def of(cls, row: Row, key: str, metric: str, scale: int) -> "_Point":
        cost, spread = row[f"mean_{key}"] or row[key], row[f"mean_{key}_std"] or 0
        score, score_spread = row[metric], row[f"{metric}_std"] or 0
        return cls(max(1, cost), scale * score, spread, scale * score_spread, _estimated(row))


def _curve(axes: Any, points: list[_Point], colour: str, marker: str, band: bool) -> None:
    """Bars and bands reach one standard deviation each way."""
    if band:
        costs, scores, _, spreads, _ = np.transpose(points)
        axes.plot(costs, scores, color=colour, linewidth=1.2)
        axes.fill_between(costs, scores - spreads, scores + spreads, color=colour, alpha=0.15, lw=0)
    for point in points:
        bars = {"xerr": point.cost_spread} if band else {"yerr": point.score_spread, "capsize": 3}
        face = "white" if point.estimated else colour
        axes.errorbar(point.cost, point.score, fmt=marker, color=colour, mfc=face, **bars)


def _front(axes: Any, study: Row, rows: list[Row], key: str) -> tuple[Legend, list[Label]]:
    score, scale = f"{_plotted(study)}_{study['metric']}", _scale(study)
    # Only the front has test scores.
    trials = [each for each in study["trials"] if each[key] is not None and score in each]
    names = [each["name"] for each in study["options"]["models"]]
    styles: dict[str, Any] = {
        name: {"color": colour, "marker": marker}
        for name, colour, marker in zip(names, cycle(COLOURS), cycle(MARKERS))
    }

    def points(chosen: list[Row]) -> tuple[list[float], list[float]]:
        return [max(1, each[key]) for each in chosen], [scale * each[score] for each in chosen]

    for name, style in styles.items():
        own = [trial for trial in trials if trial["model"] == name and not trial["front"]]
        for within, looks in ((True, style), (False, {"color": "#999", "marker": "x"})):
            chosen = [trial for trial in own if trial["within_limits"] == within]
            axes.scatter(*points(chosen), s=14, alpha=0.45, linewidths=0.7, **looks)
    ordered = sorted(rows, key=lambda row: row[key])
    costs, scores = points(ordered)
    best = (np.minimum if study["metric"] == "rmse" else np.maximum).accumulate(scores)
    (steps,) = axes.step(costs, best, where="post", color="#1d2630", linewidth=0.8)
    rises = np.diff(best, prepend=np.nan) != 0
    labels = []
    for row, leads, x, y in zip(ordered, rises, costs, scores, strict=True):
        style = styles[study["trials"][row["trial"]]["model"]]
        axes.scatter(x, y, s=36, edgecolors="white", linewidths=0.5, zorder=3, **style)
        if leads or len(rows) <= MOST_NUMBERED:
            labels.append((x, y, row["model"].partition("-")[0].lstrip("0")))

    # Hopeless trials would squeeze the front into a corner.
    low, high = min(scores), max(scores)
    room = max(high - low, 0.1 * abs(high), 1e-9)
    above, below = (0.3, 0.06) if study["metric"] == "rmse" else (0.06, 0.3)
    axes.set_ylim(max(0 if low >= 0 else -np.inf, low - below * room), high + above * room)
    legend = [(Line2D([], [], linestyle="", **styles[name]), _label(name)) for name in names]
    if not all(trial["within_limits"] for trial in trials):
        legend.append((Line2D([], [], linestyle="", color="#999", marker="x"), "past a limit"))
    return [*legend, (steps, "best at this cost")], labels


def _grid(values: np.ndarray, rows: list[str], columns: list[str]) -> tuple[Figure, Any]:
    figure = Figure(figsize=(2.6 + 0.36 * len(columns), 2.4 + 0.3 * len(rows)))
    axes = figure.subplots()
    axes.pcolormesh(values, cmap=_shades(), vmin=0, vmax=1)
    axes.set_xticks(np.arange(len(columns)) + 0.5, list(map(_label, columns)), rotation=90)
    axes.set_yticks(np.arange(len(rows)) + 0.5, list(map(_label, rows)))
    axes.invert_yaxis()
    return figure, axes


def _shades() -> Any:
    return mpl.colormaps["Blues"].with_extremes(bad="#e7e0d3")


def confusion_matrix(detail: Row, data: Row) -> np.ndarray:
    """[true class, answer]"""
    counts = np.zeros((len(data["classes"]),) * 2, int)
    truth, said, rows = np.transpose(detail["confusion"])
    counts[truth, said] = rows
    return counts


def _confusion(detail: Row, data: Row) -> Figure:
    counts = confusion_matrix(detail, data)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    figure, axes = _grid(shares, data["classes"], data["classes"])
    for y, x in np.argwhere(counts):
        colour = "white" if shares[y, x] > 0.55 else "black"
        looks = {"ha": "center", "va": "center", "size": 6.5, "in_layout": False}
        axes.text(x + 0.5, y + 0.5, counts[y, x], color=colour, **looks)
    axes.set(xlabel="Answer", ylabel="True class", title=_label(detail["model"]))
    return figure


def _stages(detail: Row, data: Row) -> Figure:
    stages = detail["stages"]
    figure = Figure(figsize=(9, 1.2 + 0.28 * len(stages)))
    for axes, (key, title) in zip(
        figure.subplots(1, 4, sharey=True), RESOURCES.items(), strict=True
    ):
        used = [cost[key] for cost in stages.values()]
        axes.barh(list(stages), used, color=COLOURS[0])
        axes.set(xlabel=title, xlim=(0, 1.05 * max(*used, 1)), ylim=(len(stages) - 0.5, -0.5))
    figure.suptitle(f"{_label(detail['model'])}: resources by stage, by formula")
    return figure


def _pictures(detail: Row, data: Row) -> Figure:
    pictures = detail["pictures"]
    shades = np.array(
        [[int(c) / 9 if c.isdigit() else np.nan for c in text] for text in pictures["shades"]]
    )
    if pictures["names"]:
        figure, axes = _grid(shades, pictures["classes"], pictures["names"])
        axes.set_title(_label(detail["model"]))
        return figure
    width, across = pictures["width"], min(10, len(shades))
    down = ceil(len(shades) / across)
    figure = Figure(figsize=(1.1 * across, 1.35 * down))
    for place, (name, cells) in enumerate(zip(pictures["classes"], shades, strict=True), 1):
        image = np.append(cells, [np.nan] * (-len(cells) % width)).reshape(-1, width)
        axes = figure.add_subplot(down, across, place)
        axes.imshow(image, cmap=_shades(), vmin=0, vmax=1, interpolation="none")
        axes.set_title(_label(name), size=8)
        axes.set_axis_off()
    return figure
