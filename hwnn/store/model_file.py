"""Read and write model files, without constructing an estimator."""

import hashlib
import os
import secrets
import zlib
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.limits import MAX_MODEL_BYTES, MAX_UNPACKED_MODEL_BYTES, check_limit
from hwnn.network.base import Network
from hwnn.outputs import check_model_path
from hwnn.store import envelope, payload
from hwnn.store.format_2 import as_record

_COMPRESSED = (b"\x1f\x8b", b"x\x01", b"x\x5e", b"x\x9c", b"x\xda")  # joblib's gzip and zlib


@dataclass(frozen=True, eq=False)
class StoredModel:
    """What a model file holds: all that is needed to make its estimator again."""

    kind: str
    params: dict[str, Any]  # the estimator's constructor arguments
    fitted: dict[str, Any]  # its attributes that end in an underscore; none before `fit`

    def __post_init__(self) -> None:
        if not (
            isinstance(self.kind, str)
            and all(isinstance(part, dict) for part in (self.params, self.fitted))
            and all(isinstance(name, str) for name in (*self.params, *self.fitted))
            and all(name.endswith("_") and not name.startswith("_") for name in self.fitted)
            and (
                isinstance(self.network, Network if self.fitted else type(None))
                or (self.network is None and isinstance(self.fitted.get("coder_"), Coder))
            )
        ):
            raise InputError("Its contents are not those of a model. Train it again.")

    @property
    def network(self) -> Network | None:
        """None before `fit`, and for a floating-point model, which has a `coder_` instead."""
        return self.fitted.get("network_")

    def to_payload(self) -> bytes:
        params, fitted = (dict(sorted(part.items())) for part in (self.params, self.fitted))
        return payload.encode({"kind": self.kind, "params": params, "fitted": fitted})

    @classmethod
    def from_payload(cls, data: bytes) -> "StoredModel":
        content = payload.decode(data)
        parts: Any = content if isinstance(content, dict) else {}
        return cls(parts.get("kind"), parts.get("params"), parts.get("fitted"))


def read_model(path: str | os.PathLike[str]) -> StoredModel:
    try:
        check_limit("bytes", os.stat(path).st_size, MAX_MODEL_BYTES, "Is it a model file?")
        return StoredModel.from_payload(envelope.unwrap(_unpacked(Path(path).read_bytes())))
    except OSError as error:
        raise InputError(f"Cannot read the model {path}: {error.strerror}.") from None
    except InputError as error:
        raise InputError(f"Cannot load {path}. {error}") from None


def write_model(stored: StoredModel, path: str | os.PathLike[str]) -> None:
    """Write aside and rename, so that a failure leaves any earlier file whole."""
    data = envelope.wrap(stored.to_payload())
    check_limit("bytes of model", len(data), MAX_MODEL_BYTES, "Train a smaller one.")
    target = Path(os.path.realpath(path))
    aside = target.with_name(f".hwnn-{secrets.token_hex(8)}.tmp")
    try:
        check_model_path(path)
        target.parent.mkdir(parents=True, exist_ok=True)
        try:
            with aside.open("xb") as file:
                if target.exists():
                    aside.chmod(target.stat().st_mode)
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            aside.replace(target)
        finally:
            aside.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"Cannot write the model to {path}: {error.strerror}.") from None


def fingerprint(network: Network) -> str:
    """A hex digest that changes with anything in the network, and not with the file format."""
    return hashlib.sha256(payload.encode(as_record(network) or network, version=1)).hexdigest()


def _unpacked(data: bytes) -> bytes:
    if not data.startswith(_COMPRESSED):
        return data
    stream = zlib.decompressobj(wbits=32 + zlib.MAX_WBITS)
    try:
        data = stream.decompress(data, MAX_UNPACKED_MODEL_BYTES)
    except zlib.error:
        raise InputError("It is not an hwnn model file, or is damaged.") from None
    if stream.unconsumed_tail:
        raise InputError(
            f"It unpacks to more than {MAX_UNPACKED_MODEL_BYTES:,} bytes. Save it uncompressed."
        )
    return data
