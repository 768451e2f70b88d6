"""hwnn train --resume and --like: a saved model, and more rows for it."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwnn.cli.model_files import read_trained
from hwnn.cli.rows import rows_to_learn
from hwnn.errors import InputError

if TYPE_CHECKING:
    from hwnn.data import Options, Table


def resumed(
    path: Path, kind: str | None, data: list[str], options: "Options", *, like: bool
) -> tuple[Any, str, "Table"]:
    """The estimator, its kind, and the file's rows under the model's own columns and labels."""
    from hwnn.models.kinds import KINDS, REGRESSOR, estimator_class, from_stored

    stored = read_trained(path)
    if kind not in (None, stored.kind.removesuffix(REGRESSOR)):
        raise InputError(f"{path} is of the kind {stored.kind}, not {kind}. Leave the kind out.")
    model = from_stored(stored)
    if not (like or hasattr(model, "partial_fit")):
        able = [name for name in KINDS if hasattr(estimator_class(name), "partial_fit")]
        raise InputError(
            f"{path} is of the kind {stored.kind}, which cannot go on learning; only "
            f"{' and '.join(able)} can. Train it again on all the rows, or with --like."
        )
    return model, stored.kind.removesuffix(REGRESSOR), rows_to_learn(data, stored, options)
