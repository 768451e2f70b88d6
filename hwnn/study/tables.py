"""A study's tables for a terminal, a spreadsheet, Markdown and LaTeX. Users' text stays text."""

import csv
import io
import json
import re
import textwrap
from collections.abc import Callable, Mapping
from dataclasses import fields
from typing import Any, NamedTuple

from rich.cells import cell_len

from hwnn.compiler.options import Options as Hardware
from hwnn.compiler.page import number

Row = Mapping[str, Any]
ABSENT = "-"
PERCENTS = ("accuracy", "thesis_accuracy")
_LATEX = {
    **{mark: "\\" + mark for mark in "&%$#_{}"},
    **{mark: "{" + mark + "}" for mark in "[]*`"},  # else an argument of \\, or a ligature
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "·": r"$\cdot$",
    "µ": r"$\mu$",
    "±": r"$\pm$",
}


class Table(NamedTuple):
    """A table of results as text, ready for any output format."""

    title: str
    heads: list[str]
    numeric: list[bool]  # of each column
    rows: list[list[str]]
    note: str


class Column(NamedTuple):
    """A column of a results table: its heading, and the figure that it shows."""

    head: str
    key: str
    show: Callable[[Row], str] | None = None  # for a row that has the key; else a plain number
    numeric: bool = True


def printable(text: str) -> str:
    """On one line, and with nothing that a terminal would obey."""
    return "".join(char if char.isprintable() else ascii(char)[1:-1] for char in text)


def settings_text(settings: Row) -> str:
    return " ".join(f"{name}={value}".replace(", ", ",") for name, value in settings.items())


def _significant(value: float, digits: int = 3) -> str:
    return f"{value:,.0f}" if value + 0.5 >= 10 ** (digits - 1) else f"{value:#.{digits}g}"


def _scaled(head: str, key: str, unit: float) -> Column:
    return Column(head, key, lambda row: _significant(row[key] / unit))


def _text(head: str, key: str) -> Column:
    return Column(head, key, lambda row: str(row[key]), numeric=False)


def _score(head: str, key: str) -> Column:
    def show(row: Row) -> str:
        values = (row.get(name) for name in (key, f"{key}_std"))
        if key.removeprefix("validation_").removeprefix("test_") not in PERCENTS:
            return " ± ".join(_significant(each, 4) for each in values if each is not None)
        return " ± ".join(f"{100 * each:.1f}" for each in values if each is not None)

    return Column(head, key, show)


def _p_value(row: Row) -> str:
    p = row["p_value"]
    return "best" if row["best"] else ABSENT if p is None else "<0.001" if p < 0.001 else f"{p:.3f}"


def _mean(head: str, key: str) -> Column:
    def show(row: Row) -> str:
        values = row[key], row[f"{key}_std"]
        return " ± ".join(f"{each:,.0f}" for each in values if each is not None)

    return Column(head, key, show)


def _latency(row: Row) -> str:
    least, worst = row["latency_cycles"], row["worst_latency_cycles"]
    return f"{least:,}" + (f" to {worst:,}" if worst != least else "")


_RESOURCES = [Column(key.upper(), key) for key in ("lut", "ff", "bram", "dsp")]
_SPEED = [
    Column("Latency", "latency_cycles", _latency),
    _scaled("ns", "latency_ns", 1),
    _scaled("LUT·µs", "lut_ns", 1e3),
    _scaled("M samples/s", "samples_per_second", 1e6),
]
_SOURCE = Column("Source", "cost_source", lambda row: row["cost_source"].split()[0], False)


def _table(title: str, columns: list[Column], rows: list[Row], note: str = "") -> Table:
    def cell(column: Column, row: Row) -> str:
        if row.get(column.key) is None:
            return ABSENT
        return printable(column.show(row) if column.show else number(row[column.key]))

    columns = [each for each in columns if any(row.get(each.key) is not None for row in rows)]
    cells = [[cell(column, row) for column in columns] for row in rows]
    heads, numeric = [each.head for each in columns], [each.numeric for each in columns]
    return Table(printable(title), heads, numeric, cells, printable(note))


def _cost_note(study: Row, rows: list[Row]) -> str:
    sources = " or ".join(sorted({row["cost_source"] for row in rows}))
    bleaches = any(row["latency_cycles"] != row["worst_latency_cycles"] for row in rows)
    return (
        f"Resources are the core's on the {study['device']['part']}, and their source is: "
        f"{sources}. Latency, in cycles, and throughput are by formula"
        f"{'; a range runs from no bleaching to the most' if bleaches else ''}. "
        "The worst latency in ns, its product with the LUTs, and the throughput assume "
        f"{study['device']['clock_mhz']:g} MHz: nothing was routed."
    )


def study_tables(study: Row) -> list[Table]:
    metric, rows, options = study["metric"], study["results"], study["options"]
    unit = {"rmse": "RMSE", "accuracy": "%"}.get(metric, metric)
    if study["study"] == "explore":
        (data,) = study["datasets"]
        design = _text("Design", "model")
        scores = [
            _score(f"{part.title()} {unit}", f"{part}_{metric}") for part in ("validation", "test")
        ]
        settings = Column("Settings", "settings", lambda row: settings_text(row["settings"]), False)
        note = f"The front of {len(study['trials']):,} designs, chosen without the test rows; "
        note += f"{data['split']}. {_cost_note(study, rows)}"
        return [
            _table(
                f"Front for {data['name']}",
                [design, *scores, *_RESOURCES, *_SPEED, _SOURCE],
                rows,
                note,
            ),
            _table("Settings", [design, Column("--interval", "interval"), settings], rows),
        ]

    names = [_text("Data", "dataset"), _text("Model", "model")]
    software = [
        _score("Test accuracy %" if metric == "accuracy" else f"Test {unit}", metric),
        _score("Thesis %", "thesis_accuracy"),
        Column("p", "best", _p_value),
        *([Column("Failed", "failed")] if any(row["failed"] for row in rows) else []),
        _scaled("Train ms", "train_seconds", 1e-3),
        _scaled("Predict ms", "predict_seconds", 1e-3),
        _scaled("Size KiB", "model_bytes", 1 << 10),
        _scaled("Peak MiB", "peak_memory_bytes", 1 << 20),
    ]
    count = f"{options['runs']:,} {'runs' if options['runs'] > 1 else 'run'}"
    count += f" of {options['folds']} folds" if options["folds"] else ""
    tests = ", or ".join(sorted({row["paired_test"] for row in rows}))
    note = (
        f"Mean ± standard deviation over {count}, with seed {options['seed']}. p is against the "
        f"best model ({tests}), with Holm's correction for all pairs on that data. Times are CPU "
        "time on one thread, for all of a split's training or test rows."
    )
    tables = [_table("Scores", names + software, rows, note)]
    if built := [row for row in rows if row["cost_source"]]:
        fits = Column("Fits", "fits", lambda row: "yes" if row["fits"] else "no", False)
        columns = [*names, _text("Arch", "architecture"), *_RESOURCES, *_SPEED, fits, _SOURCE]
        columns.insert(4, _mean("LUT, all runs", "mean_lut"))
        columns.insert(columns.index(_SPEED[2]), _mean("ns, all runs", "mean_latency_ns"))
        asked = [each.name for each in fields(Hardware) if each.name not in ("board", "scores")]
        asked = [name for name in asked if options.get(name)]
        port = "" if options["scores"] else " with no port for scores"
        note = f"Each is the first split's model{port}, as hwnn build plans it "
        note += (
            f"with {settings_text({name: options[name] for name in asked})}"
            if asked
            else "by default"
        )
        note += (
            ", or at its own pace if it cannot keep that interval. "
            if "interval" in asked
            else ". "
        )
        note += _cost_note(study, built)
        tables.append(_table("Circuits", columns, built, note))
    return tables


def provenance(study: Row) -> list[str]:
    """All that it takes to get the same figures again."""
    options = {name: value for name, value in study["options"].items() if value is not None}
    options.pop("models", None)
    lines = [f"hwnn {study['study']}: {settings_text(options)}", settings_text(study["versions"])]
    lines += [
        f"{data['name']}: {data['split']}; data hash {data['data_hash'][:16]}"
        for data in study["datasets"]
    ]
    if study["study"] == "compare":
        lines += [
            f"{row['model']} on {row['dataset']}: {settings_text(row['settings'])}"
            for row in study["results"]
            if row["settings"]
        ]
    return list(map(printable, lines))


def terminal(study: Row) -> str:
    blocks = []
    for table in study_tables(study):
        rows = [table.heads, *table.rows]
        widths = [max(map(cell_len, column)) for column in zip(*rows, strict=True)]

        def line(row: list[str], table: Table = table, widths: list[int] = widths) -> str:
            pads = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=True))
            cells = zip(row, pads, table.numeric, strict=True)
            return "  ".join(pad + cell if right else cell + pad for cell, pad, right in cells)

        lines = [line(row).rstrip() for row in rows]
        blocks.append("\n".join([table.title, *lines, *textwrap.wrap(table.note, 100)]))
    return "\n\n".join(blocks) + "\n"


def csv_text(study: Row, part: str = "results") -> str:
    """Every column, unrounded. Text that a spreadsheet would take for a formula gets a '."""

    def cell(value: Any) -> Any:
        if isinstance(value, dict | list):
            return json.dumps(value, ensure_ascii=False)
        if isinstance(value, str):
            # Where the list separator is a semicolon, a spreadsheet starts a cell there too.
            return re.sub(r"(^|;)(?=\s*[=+\-@])", r"\1'", printable(value))
        return value

    rows = study[part]
    if part == "results":
        rows = [row | {"versions": settings_text(study["versions"])} for row in rows]
    text = io.StringIO()
    writer = csv.DictWriter(text, list(rows[0]), lineterminator="\n")
    writer.writeheader()
    writer.writerows({name: cell(value) for name, value in row.items()} for row in rows)
    return text.getvalue()


def _markdown_text(text: str) -> str:
    marked = re.sub(r"[\\`*_\[\]|~$#!]", r"\\\g<0>", text)
    return marked.replace("&", "&amp;").replace("<", "&lt;").replace(">", "&gt;")


def markdown(study: Row) -> str:
    blocks = []
    for table in study_tables(study):
        heads, *rows = (list(map(_markdown_text, row)) for row in (table.heads, *table.rows))
        rule = ["--:" if numeric else "---" for numeric in table.numeric]
        lines = "\n".join(f"| {' | '.join(row)} |" for row in (heads, rule, *rows))
        blocks += [f"## {_markdown_text(table.title)}", lines, _markdown_text(table.note)]
    blocks += [
        "## Provenance",
        "\n".join(f"- {_markdown_text(each)}" for each in provenance(study)),
    ]
    return "\n\n".join(filter(None, blocks)) + "\n"


def _latex_text(text: str) -> str:
    return text.translate(str.maketrans(_LATEX)).replace("--", "-{}-")


def latex(study: Row) -> str:
    lines = [r"% Needs \usepackage{booktabs,adjustbox}."]
    lines += [f"% {_latex_text(each)}" for each in provenance(study)]
    for table in study_tables(study):
        heads, *rows = (
            " & ".join(map(_latex_text, row)) + r" \\" for row in (table.heads, *table.rows)
        )
        lines += [
            *("", r"\begin{table}", r"\centering"),
            rf"\caption{{{_latex_text(f'{table.title}. {table.note}'.strip())}}}",
            r"\begin{adjustbox}{max totalsize={\linewidth}{0.8\textheight}}",
            rf"\begin{{tabular}}{{{''.join('lr'[numeric] for numeric in table.numeric)}}}",
            *(r"\toprule", heads, r"\midrule", *rows, r"\bottomrule"),
            *(r"\end{tabular}", r"\end{adjustbox}", r"\end{table}"),
        ]
    return "\n".join(lines) + "\n"


FORMATS: dict[str, Callable[[Row], str]] = {
    "table": terminal,
    "csv": csv_text,
    "markdown": markdown,
    "latex": latex,
}
