"""hwnn load, hwnn teach, hwnn read and hwnn words"""

import re
from pathlib import Path
from typing import Annotated

from typer import Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.model_files import check_writable, read_trained
from hwnn.cli.output import compiling_announced, notice, print_json, print_lines
from hwnn.cli.rows import rows_to_learn
from hwnn.errors import InputError
from hwnn.outputs import check_replaceable

Port = Annotated[str, Option("--port", metavar="SERIAL", help="The board's serial port.")]


def load(
    folder: shared.Folder, model: shared.Model, port: Port, as_json: shared.Json = False
) -> None:
    """Put a model of the same shape on a running --reloadable build."""
    with hwnn.connect(model, port, build=folder) as board:
        board.load(model)
    _report(as_json, f"The board on {port} holds {model}", model=str(model), resent=board.resent)


def teach(
    folder: shared.Folder,
    model: shared.Model,
    data: shared.Data,
    port: Port,
    out: shared.ModelOut,
    label: shared.Label = None,
    ignore: shared.Ignore = None,
    header: shared.Header = None,
    decimal: shared.Decimal = None,
    as_json: shared.Json = False,
) -> None:
    """Count labelled rows on a running --learning build, and save what it then holds."""
    from hwnn.data import Options

    check_writable(out, data)
    stored = read_trained(model)
    options = Options(label or (), ignore or (), header=header, decimal=decimal)
    table = rows_to_learn(data, stored, options)
    for note in table.notes:
        notice(f"{table.source}: {note}")
    with compiling_announced(), hwnn.connect(model, port, build=folder) as board:
        hwnn.save(board.partial_fit(table.X, table.y).read_model(), out)
    summary = f"The board learned {len(table):,} rows. Saved its counters as {out}"
    _report(as_json, summary, model=str(out), rows=len(table), resent=board.resent)


def read(
    folder: shared.Folder,
    model: shared.Model,
    port: Port,
    out: shared.ModelOut,
    as_json: shared.Json = False,
) -> None:
    """Save the model with the counters that a running --learning build has now."""
    check_writable(out, [])
    with hwnn.connect(model, port, build=folder) as board:
        hwnn.save(board.read_model(), out)
    _report(as_json, f"Saved the board's counters as {out}", model=str(out), resent=board.resent)


def words(
    folder: shared.Folder,
    model: shared.Model,
    image: Annotated[
        Path | None,
        Option("--image", "-o", metavar="FILE", help="Write the file that the C driver loads."),
    ] = None,
    header: Annotated[
        bool, Option("--header", help="Print the model's NAME.h, in place of its words.")
    ] = False,
    c_model: Annotated[
        bool, Option("--c-model", help="Print the model's NAME_model.h, in place of its words.")
    ] = False,
) -> None:
    """Print the address and data, in hex, of each write that loads a model into the core."""
    from hwnn.protocol.image import MAGIC

    if bool(image) + header + c_model > 1:
        raise InputError("Give only one of --image, --header and --c-model.")
    build = hwnn.Build(folder)
    if image:
        check_replaceable(image, re.compile(MAGIC), "an image")
        print(f"Wrote {image}, of {image.write_bytes(build.image(model)):,} bytes")
    elif header or c_model:
        print(build.header(model, c_model=c_model), end="")
    else:
        print_lines(f"{address:x} {word:x}" for address, word in build.words(model))


def _report(as_json: bool, summary: str, **facts: object) -> None:
    if as_json:
        print_json(facts)
    else:
        print(summary)
