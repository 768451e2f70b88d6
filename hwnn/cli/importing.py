"""hwnn import"""

from pathlib import Path
from pkgutil import resolve_name
from typing import Annotated

from typer import Argument, Option

import hwnn
from hwnn.cli import options as shared
from hwnn.cli.model_files import check_writable
from hwnn.cli.output import print_json
from hwnn.errors import InputError

IMPORTERS = {"wisardpkg": "hwnn.models.wisardpkg:import_wisardpkg"}


def import_model(
    library: Annotated[str, Argument(metavar="FORMAT", help=", ".join(IMPORTERS))],
    file: Annotated[Path, Argument(metavar="FILE", help="The exported model.")],
    out: shared.ModelOut,
    balanced: Annotated[
        bool | None,
        Option("--balanced/--unbalanced", help="How it was trained; wisardpkg 2.0 does not say."),
    ] = None,
    as_json: shared.Json = False,
) -> None:
    """Convert a model that another library trained."""
    if library not in IMPORTERS:
        raise InputError(f"There is no format {library!r}. hwnn imports {', '.join(IMPORTERS)}.")
    check_writable(out, [file])
    stated = {} if balanced is None else {"balanced": balanced}
    model = resolve_name(IMPORTERS[library])(file, **stated)
    hwnn.save(model, out)
    shape = model.network_.describe()
    if as_json:
        print_json({"model": str(out), **shape})
    else:
        print(f"Imported {shape['features']:,} features and {shape['classes']:,} classes as {out}")
