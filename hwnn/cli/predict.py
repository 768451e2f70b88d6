"""hwnn predict"""

from collections.abc import Iterable
from typing import Annotated, Any

from typer import Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.model_files import read_trained, schema_of
from hwnn.cli.output import compiling_announced, print_json, print_lines
from hwnn.cli.rows import report_clipping, rows_for


def predict(
    model: shared.Model,
    data: shared.Data,
    port: Annotated[
        str | None, Option(metavar="SERIAL", help="Ask the board on this serial port.")
    ] = None,
    baud: Annotated[
        int | None, Option(metavar="RATE", min=1, help="If the board's profile sets its own.")
    ] = None,
    label: shared.Label = None,
    ignore: shared.Ignore = None,
    header: shared.Header = None,
    decimal: shared.Decimal = None,
    stride: shared.Stride = None,
    as_json: shared.Json = False,
) -> None:
    """Print one answer a line, in the order of the file's rows; for a folder, after the file."""
    from hwnn.data import Options

    stored = read_trained(model)
    options = Options(label or (), ignore or (), header=header, decimal=decimal, stride=stride)
    table = rows_for(data, schema_of(stored), options)
    clipped = report_clipping(table, table.schema.coder)
    network, flags = stored.network, dict[str, Any]()
    with compiling_announced():
        if port is not None:
            with hwnn.connect(network or model, port, baud=baud) as board:
                outputs = board.evaluate(table.schema.coder.encode(table.X))[0]
        elif network is not None:  # without scikit-learn
            outputs = network.answer(table.X, lambda answers: answers.outputs)
        answers = hwnn.load(model).predict(table.X) if network is None else network.decode(outputs)
    if network is not None and network.least_lead:
        flags["unsure"] = network.unsure(outputs)
    if table.origins is not None:
        flags["files"], flags["starts"] = map(list, zip(*table.origins, strict=True))
    if as_json:
        counts = {"missing_cells": table.missing_cells, "clipped": clipped}
        print_json({"predictions": answers, **flags, **counts})
        return
    lines = _lines(answers)
    if "unsure" in flags:
        marked = zip(lines, flags["unsure"].tolist(), strict=True)
        lines = (line + "\tnot sure" if unsure else line for line, unsure in marked)
    if table.origins is not None:
        several = any(flags["starts"])
        places = (f"{file}:{start}" if several else file for file, start in table.origins)
        lines = (f"{_one_line(place)}\t{line}" for place, line in zip(places, lines, strict=True))
    print_lines(lines)


def _lines(answers: Any) -> Iterable[str]:
    if answers.ndim > 1:
        return (",".join(map(str, row)) for row in answers.tolist())
    return map(_one_line, answers.tolist())


def _one_line(value: Any) -> str:
    """A quoted cell can hold a line break, which would shift every later answer."""
    return str(value).replace("\r", "\\r").replace("\n", "\\n")
