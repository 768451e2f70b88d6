"""The versioned payload: JSON and plain arrays under a checksum. Decoding runs nothing of it.

magic | format (u32) | SHA-256 of the rest | JSON length (u64) | JSON | array bytes
"""

import dataclasses
import hashlib
import json
import math
import struct
from functools import cache
from importlib import import_module
from pkgutil import iter_modules
from typing import Any

import numpy as np

from hwnn import layers
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.network.base import Network
from hwnn.store.format_2 import MIGRATIONS, Record
from hwnn.validation import LATER_FIELD

MAGIC = b"hwnn\r\n\x1a\n"
FORMAT = 3
_HEAD = struct.Struct("<8sI32s")
_LENGTH = struct.Struct("<Q")
_ALIGNMENT = 8
_PLAIN_KINDS = "biufSUMm"


@cache
def records() -> dict[str, Any]:
    """The dataclasses that a payload may hold. Files keep these names and the classes' field names
    for good; a class may move, and may gain a LATER_FIELD, whose default an older file takes."""
    found: dict[str, Any] = {"coder": Coder, "network": Network}
    for folder in iter_modules(layers.__path__):
        found |= import_module(f"{layers.__name__}.{folder.name}.layer").RECORDS
    return found


def encode(value: Any, version: int = FORMAT) -> bytes:
    """Equal values give equal bytes."""
    blob = bytearray()
    text = json.dumps(_flatten(value, blob), separators=(",", ":"), allow_nan=False).encode()
    text += b" " * (-(_HEAD.size + _LENGTH.size + len(text)) % _ALIGNMENT)
    body = _LENGTH.pack(len(text)) + text
    digest = hashlib.sha256(body)
    digest.update(blob)
    return b"".join([_HEAD.pack(MAGIC, version, digest.digest()), body, blob])


def decode(payload: bytes) -> Any:
    start = _HEAD.size + _LENGTH.size
    if not isinstance(payload, bytes) or len(payload) < start or not payload.startswith(MAGIC):
        raise InputError("It holds no hwnn model, or is damaged.")
    _, version, digest = _HEAD.unpack_from(payload)
    if version > FORMAT:
        raise InputError(
            f"It is in model format {version}, newer than format {FORMAT}, which this hwnn reads. "
            "Upgrade hwnn."
        )
    view = memoryview(payload)
    if version < 1 or hashlib.sha256(view[_HEAD.size :]).digest() != digest:
        raise InputError("It is damaged: its checksum is wrong. Restore it or train it again.")
    end = start + _LENGTH.unpack_from(payload, _HEAD.size)[0]
    try:
        return _Reader(view[end:]).value(json.loads(payload[start:end]))
    except InputError:
        raise
    except Exception as error:  # a right checksum on wrong contents: anything may have failed
        raise InputError(f"Its contents are malformed ({error!r}). Train it again.") from error


def _flatten(value: Any, blob: bytearray) -> Any:
    """JSON's own types stand for themselves; any other is {tag: content}."""

    def each(items: Any) -> list[Any]:
        return [_flatten(item, blob) for item in items]

    if isinstance(value, Record):
        fields = {name: _flatten(field, blob) for name, field in value.fields.items()}
        return {"record": [value.name, fields]}
    if isinstance(value, np.generic):
        return {"scalar": _flatten(np.array(value), blob)}
    if isinstance(value, float) and not math.isfinite(value):
        return {"float": repr(value)}
    if value is None or isinstance(value, bool | int | float | str):
        return value
    if isinstance(value, list):
        return each(value)
    if isinstance(value, tuple):
        return {"tuple": each(value)}
    if isinstance(value, range):
        return {"range": [value.start, value.stop, value.step]}
    if isinstance(value, dict):
        return {"dict": [each(pair) for pair in value.items()]}
    if isinstance(value, bytes):
        return {"bytes": value.hex()}
    if isinstance(value, np.random.RandomState):
        return {"random_state": each(value.get_state())}
    if isinstance(value, np.ndarray) and value.dtype.kind in _PLAIN_KINDS:
        little = value.astype(value.dtype.newbyteorder("<"), copy=False)
        blob += little.tobytes()
        blob += bytes(-len(blob) % _ALIGNMENT)
        return {"array": [little.dtype.str, value.shape]}
    if isinstance(value, np.ndarray) and value.dtype.kind in "OT":
        return {"objects": [each(value.flat), value.shape]}
    if hasattr(value, "to_numpy"):  # a pandas Index or Series given as a parameter
        return _flatten(value.to_numpy(), blob)
    for name, kind in records().items():
        if type(value) is kind:
            fields = {
                field.name: getattr(value, field.name)
                for field in dataclasses.fields(value)
                if field.metadata != LATER_FIELD or getattr(value, field.name)
            }
            return _flatten(Record(name, fields), blob)
    path = f"{type(value).__module__}.{type(value).__qualname__}"
    raise InputError(
        f"A model file cannot hold a {path} ({value!r:.60}). Use numbers, text, tuples, lists, "
        "dicts or arrays for labels and parameters."
    )


class _Reader:
    """Arrays lie in the order that the JSON names them, so no byte can be claimed twice."""

    def __init__(self, blob: memoryview) -> None:
        self.blob = blob

    def value(self, node: Any) -> Any:
        if isinstance(node, list):
            return [self.value(item) for item in node]
        if not isinstance(node, dict):
            return node
        ((tag, content),) = node.items()
        match tag:
            case "scalar":
                return self.value(content)[()]
            case "float":
                return float(content)
            case "tuple":
                return tuple(self.value(content))
            case "range":
                return range(*content)
            case "dict":
                return dict(self.value(list(content)))
            case "bytes":
                return bytes.fromhex(content)
            case "random_state":
                return self._random_state(tuple(self.value(content)))
            case "array":
                return self._array(*content)
            case "objects":
                items = self.value(list(content[0]))
                return np.fromiter(items, object, len(items)).reshape(content[1])
            case "record":
                return self._record(*content)
        raise InputError(f"It holds a {tag!r}, which this hwnn does not know. Upgrade hwnn.")

    def _array(self, type_text: str, shape: list[int]) -> np.ndarray:
        dtype = np.dtype(str(type_text))
        if dtype.kind not in _PLAIN_KINDS or not dtype.itemsize:
            raise ValueError(f"an array of {type_text}")
        size = math.prod(map(int, shape)) * dtype.itemsize
        array = np.frombuffer(self.blob[:size], dtype).reshape(shape)
        self.blob = self.blob[array.nbytes + -array.nbytes % _ALIGNMENT :]
        return array.copy()

    @staticmethod
    def _random_state(state: Any) -> np.random.RandomState:
        if not 0 <= state[2] <= len(state[1]) == 624:  # numpy reads at this position unchecked
            raise ValueError("a random state out of range")
        generator = np.random.RandomState(0)
        generator.set_state(state)
        return generator

    def _record(self, name: str, fields: dict[str, Any]) -> Any:
        if (make := records().get(name) or MIGRATIONS.get(name)) is None:
            raise InputError(f"It holds a {name!r}, which this hwnn does not know. Upgrade hwnn.")
        return make(**{field: self.value(node) for field, node in fields.items()})
