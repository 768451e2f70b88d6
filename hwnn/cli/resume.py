"""hwnn train --resume: a saved model, and more rows for it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwnn.cli.model_files import read_trained
from hwnn.cli.rows import rows_to_learn
from hwnn.errors import InputError

if TYPE_CHECKING:
    from hwnn.data import Options, Table


def resumed(
    path: Path, kind: str | None, data: list[str], options: "Options"
) -> tuple[Any, str, "Table"]:
    """The estimator, its kind, and the file's rows under the model's own columns and labels."""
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
    return model, stored.kind, rows_to_learn(data, stored, options)
