"""The pickle around a payload: one call of `hwnn.restore` on one bytes value.

Files are never unpickled. Their opcodes are listed and compared with that one shape.
"""

import pickle
import pickletools
import struct
import warnings
from collections.abc import Iterator
from itertools import islice
from typing import Any

from hwnn.errors import InputError

_RESTORE = ("GLOBAL", "hwnn.restore")
_ENCODE = ("GLOBAL", "_codecs.encode")  # how protocol 2 spells bytes
_CALL = [("TUPLE1", None), ("REDUCE", None), ("STOP", None)]
_LATIN_1 = [("TEXT", "latin1"), ("TUPLE2", None), ("REDUCE", None)]
_BOOKKEEPING = {"PROTO", "FRAME", "MEMOIZE", "PUT", "BINPUT", "LONG_BINPUT"}
_MAX_OPCODES = 200  # several times what a model needs


def wrap(payload: bytes) -> bytes:
    """Written out, so that the bytes do not depend on the Python version."""
    head = pickle.PROTO + b"\x04" + pickle.GLOBAL + b"hwnn\nrestore\n" + pickle.BINBYTES8
    tail = pickle.TUPLE1 + pickle.REDUCE + pickle.STOP
    return b"".join([head, struct.pack("<Q", len(payload)), payload, tail])


def unwrap(data: bytes) -> bytes:
    try:
        with warnings.catch_warnings(action="ignore"):  # stray bytes read as bad string escapes
            steps = list(_steps(data))
        if steps[:1] == [_RESTORE] and steps[-3:] == _CALL:
            match steps[1:-3]:
                case [("BYTES", payload)]:
                    return payload
                case [call, ("TEXT", text), *rest] if call == _ENCODE and rest == _LATIN_1:
                    return text.encode("latin-1")
    except InputError:
        raise
    except (ValueError, OverflowError):
        if data.startswith(pickle.PROTO) or not data:
            raise InputError("It is truncated or damaged. Restore it or train it again.") from None
    raise InputError("It is not an hwnn model file. Make one with `hwnn train` or hwnn.save.")


def _steps(data: bytes) -> Iterator[tuple[str, Any]]:
    """The opcodes that matter, with every protocol's spellings made the same."""
    texts: list[str] = []  # held back, since STACK_GLOBAL takes the last two
    for opcode, argument, position in islice(pickletools.genops(data), _MAX_OPCODES):
        name, value = opcode.name, argument
        if name in _BOOKKEEPING:
            continue
        if "UNICODE" in name:
            texts.append(str(value))
            continue
        if name == "STACK_GLOBAL":
            name, value, texts = "GLOBAL", ".".join(texts[-2:]), texts[:-2]
        elif name in ("GLOBAL", "INST"):
            name, value = "GLOBAL", str(value).replace(" ", ".")
        elif "BINBYTES" in name:
            name = "BYTES"
        if name == "GLOBAL" and (name, value) not in (_RESTORE, _ENCODE):
            raise InputError(_foreign(str(value)))
        if name == "STOP" and position != len(data) - 1:
            raise ValueError("bytes after the end")
        yield from (("TEXT", text) for text in texts)
        texts = []
        yield name, value


def _foreign(called: str) -> str:
    refusal = f"It is a pickle that calls {called[:100]!r}, not an hwnn model. Nothing in it ran."
    if called.startswith("sklearn.pipeline."):
        return (
            f"{refusal} A scikit-learn Pipeline's other steps cannot become a circuit. hwnn models "
            "scale numbers and take categories and missing cells themselves, so train one on the "
            "raw columns; or save the last step with hwnn.save(pipeline[-1], path) and feed it "
            "pipeline[:-1].transform(X)."
        )
    if called.startswith("sklearn.model_selection."):
        return f"{refusal} Save the model alone: hwnn.save(search.best_estimator_, path)."
    return f"{refusal} Make a model with `hwnn train` or hwnn.save."
