"""hwnn train --resume: a saved model, and more rows for it."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwnn.cli.model_files import read_trained, schema_of
from hwnn.errors import InputError

if TYPE_CHECKING:
    from hwnn.data import Options, Table


def resumed(
    path: Path, kind: str | None, data: str, options: "Options"
) -> tuple[Any, str, "Table"]:
    """The estimator, its kind, and the file's rows under the model's own columns and labels."""
    import numpy as np

    from hwnn.data import read_rows
    from hwnn.data.table import some
    from hwnn.models.kinds import KINDS, estimator_class, from_stored

    stored = read_trained(path)
    if kind not in (None, stored.kind):
        raise InputError(f"{path} is of the kind {stored.kind}, not {kind}. Leave the kind out.")
    model = from_stored(stored)
    if not hasattr(model, "partial_fit"):
        able = [name for name in KINDS if hasattr(estimator_class(name), "partial_fit")]
        raise InputError(
            f"{path} is of the kind {stored.kind}, which cannot go on learning; only "
            f"{' and '.join(able)} can. Train it again on all the rows."
        )
    schema = schema_of(stored)
    table = read_rows(data, schema, replace(options, training=True), labelled=True)
    assert table.y is not None
    places = {text: place for place, text in enumerate(schema.classes)}
    texts, rows = np.unique(table.y.astype(str), return_inverse=True)
    if unknown := [text for text in texts if text not in places]:
        raise InputError(
            f"{data} has labels ({some(unknown)}) that are not among the model's classes "
            f"({some(schema.classes)}), which its first training fixed. Leave those rows out, or "
            "start again from a file that has every class."
        )
    labels = model.classes_[[places[text] for text in texts]][rows]
    return model, stored.kind, replace(table, y=labels)
