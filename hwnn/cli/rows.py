"""A data file's rows, for a trained model or a build."""

from dataclasses import replace
from typing import TYPE_CHECKING, Any

from hwnn.cli.model_files import schema_of
from hwnn.cli.output import notice
from hwnn.errors import InputError

if TYPE_CHECKING:
    from hwnn.data import Options, Schema, Table
    from hwnn.store.model_file import StoredModel

Sources = str | list[str]


def rows_for(
    source: Sources, schema: "Schema", options: "Options", labelled: bool = False
) -> "Table":
    from hwnn.data import read_rows

    table = read_rows(source, schema, options, labelled=labelled)
    for note in table.notes:
        notice(f"{table.source}: {note}")
    return table


def rows_for_build(source: Sources, build: Any, options: "Options") -> "Table":
    from hwnn.data import Schema

    network = build.network
    schema = Schema.of(network.coder, network.classes, build.report.get("file_layout"))
    table = rows_for(source, schema, options)
    report_clipping(table, network.coder)
    return table


def report_clipping(table: "Table", coder: Any) -> dict[str, int]:
    """Name the columns with cells beyond the range of their codes, and give each one's count."""
    from hwnn.data.table import counted

    counts = coder.clipped(table.X)
    worst = sorted(counts.nonzero()[0].tolist(), key=lambda feature: -counts[feature])
    names = {feature: coder.names[feature] if coder.names else feature for feature in worst}
    if worst:
        listed = ", ".join(f"{counts[j]:,} in feature {names[j]!r}" for j in worst[:5])
        more = f", and some in {counted(len(worst) - 5, 'more feature')}" if len(worst) > 5 else ""
        notice(
            f"{table.source}: Clipped to the training range, of {counted(len(table), 'row')}: "
            f"{listed}{more}."
        )
    return {str(names[feature]): int(counts[feature]) for feature in worst}


def rows_to_learn(source: Sources, stored: "StoredModel", options: "Options") -> "Table":
    """Training rows, with labels of the model's own type and not the file's text.

    For a detector they are the normal rows.
    """
    import numpy as np

    from hwnn.data import read_rows
    from hwnn.data.normality import NORMAL
    from hwnn.data.table import some
    from hwnn.models.kinds import DETECTORS

    schema = schema_of(stored)
    if options.normal is not None:
        schema = replace(schema, layout={**schema.layout, NORMAL: options.normal})
    table = read_rows(source, schema, replace(options, training=True), labelled=True)
    assert table.y is not None
    if stored.kind in DETECTORS:
        normal = table.y == 1
        if not normal.any():
            raise InputError(f"{table.source} has no normal rows for the detector to learn.")
        return replace(table, X=table.X[normal], y=table.y[normal], starts=None)
    if not schema.classes:
        return table
    places = {text: place for place, text in enumerate(schema.classes)}
    texts, rows = np.unique(table.y.astype(str), return_inverse=True)
    if unknown := [text for text in texts if text not in places]:
        raise InputError(
            f"{table.source} has labels ({some(unknown)}) that are not among the model's classes "
            f"({some(schema.classes)}), which its first training fixed. Leave those rows out, or "
            "start again from a file that has every class."
        )
    classes = stored.fitted.get("classes_", np.array(schema.classes, object))
    return replace(table, y=classes[[places[text] for text in texts]][rows])
