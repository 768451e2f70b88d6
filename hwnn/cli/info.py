"""hwnn info"""

from hwnn.cli import options as shared
from hwnn.cli.model_files import read_trained, schema_of
from hwnn.cli.output import print_json, print_table


def info(model: shared.Model, as_json: shared.Json = False) -> None:
    """Describe a model: its shape, columns, labels and parameters."""
    from hwnn.data.table import some

    stored = read_trained(model)
    schema = schema_of(stored)
    shape = {"kind": stored.kind, **(stored.network.describe() if stored.network else {})}
    if as_json:
        names = {"labels": schema.classes, "columns": schema.names}
        print_json({**shape, **names, "parameters": stored.params})
        return
    rows = [(name.replace("_", " "), value) for name, value in shape.items()]
    rows.append(("labels", some(schema.classes, 30) or "none: a regression"))
    rows.append(("columns", some(schema.names, 30) if schema.names else "by position"))
    rows.append(("parameters", " ".join(f"{k}={v!r}" for k, v in stored.params.items())))
    print_table(rows)
