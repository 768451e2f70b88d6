"""Model files as commands use them."""

import os
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from hwnn.errors import InputError
from hwnn.outputs import check_model_path

if TYPE_CHECKING:
    from hwnn.data import Schema
    from hwnn.store.model_file import StoredModel

LAYOUT = "file_layout_"  # the fitted attribute that says where the training file had its columns


def check_writable(path: Path, inputs: Iterable[str | Path | None]) -> None:
    """Fail now, and not after a long training."""
    if path.is_file() and any(p and os.path.exists(p) and path.samefile(p) for p in inputs):
        raise InputError(f"The model would overwrite the input {path}. Name another file.")
    check_model_path(path)


def read_trained(path: Path) -> "StoredModel":
    from hwnn.store.model_file import read_model

    stored = read_model(path)
    if not stored.fitted:
        raise InputError(f"{path} was saved before it was trained. Call fit, and save it again.")
    return stored


def schema_of(stored: "StoredModel") -> "Schema":
    from hwnn.data import Schema

    fitted = stored.fitted
    if stored.network is not None:
        return Schema.of(stored.network.coder, stored.network.classes, fitted.get(LAYOUT))
    classes = tuple(map(str, fitted.get("classes_", ())))
    return Schema.of(fitted["coder_"], classes, fitted.get(LAYOUT))
