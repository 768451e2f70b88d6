"""Import a model that wisardpkg exported as JSON, keeping its answers exactly."""

import base64
import json
import logging
import os
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from hwnn import limits
from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.layers.rams.counters import SparseTables, counter_type
from hwnn.layers.rams.layer import Bleaching, Rams
from hwnn.layers.tests.bits import UNUSED
from hwnn.layers.tests.layer import Tests
from hwnn.models.wisard.classifier import WiSARDClassifier
from hwnn.network.base import Network

log = logging.getLogger(__name__)

_RECORD = np.dtype([("address", "<u8"), ("count", "<i4")])
_DATA_SUFFIX = ".wdpkg"


def import_wisardpkg(
    path: str | os.PathLike[str], *, balanced: bool | None = None
) -> WiSARDClassifier:
    """A fitted classifier whose features are wisardpkg's input bits and whose labels are texts.

    wisardpkg 2.0 leaves `balanced` out of its export. Without it here or as a key of the file,
    the model is unbalanced, as it is when wisardpkg itself loads that file.
    """
    try:
        export = json.loads(_read(Path(path)))
        balanced = export.get("balanced") if balanced is None else balanced
        network = _network(export, Path(path).parent, bool(balanced))
    except InputError as error:
        raise InputError(f"Cannot import {path}. {error}") from None
    except OSError as error:
        raise InputError(f"Cannot read {error.filename}: {error.strerror}.") from None
    except (ValueError, LookupError, TypeError, AttributeError, OverflowError, RecursionError) as e:
        raise InputError(
            f"{path} is not a whole wisardpkg model ({type(e).__name__}: {e}). "
            "Export it with the trained model's json() method."
        ) from None
    model: Any = WiSARDClassifier(
        network.last.tuple_size,
        1,
        mapping="per_class",
        bleaching="dynamic" if network.last.bleaching.dynamic else 1,
        counter_bits=network.last.counter_bits,
    )
    model.classes_, model.network_ = np.array(network.classes, dtype=object), network
    model.wisardpkg_ = {"ignoreZero": bool(export.get("ignoreZero")), "balanced": bool(balanced)}
    if balanced is None and "classificationMethod" in export:
        log.warning(
            "wisardpkg 2.0 does not export `balanced`, so %s was read as unbalanced. "
            "If it was trained with balanced=True, pass --balanced.",
            path,
        )
    return model


def _read(path: Path) -> bytes:
    limits.check_limit("bytes", path.stat().st_size, limits.MAX_MODEL_BYTES, "Is it a model?")
    return path.read_bytes()


def _bleaching(export: dict[str, Any]) -> Bleaching:
    method = export.get("classificationMethod", {"params": export})
    if method.get("className", "Bleaching") != "Bleaching":
        raise InputError(f"Its classification method is {method['className']!r}, not Bleaching.")
    rule = method["params"]
    for name, value, only in (
        ("base", export.get("base", 2), 2),
        ("confidence", rule.get("confidence", 1), 1),
    ):
        if value != only:
            raise InputError(f"Its {name} is {value!r}. Train it with {name}={only}.")
    return Bleaching(1, bool(rule["bleachingActivated"]), stop_score=1, empty_round_stands=True)


def _network(export: dict[str, Any], folder: Path, balanced: bool) -> Network:
    bleaching = _bleaching(export)
    # wisardpkg's last class wins ties and hwnn's first, so the order is reversed.
    labels = sorted(export["classes"], key=str.encode, reverse=True)
    if not labels:
        raise InputError("It has no classes. Train it before exporting it.")
    limits.check_limit("classes", len(labels), limits.MAX_CLASSES, "Merge some.")
    tuples, owners, rams = [], [], []
    for owner, label in enumerate(labels):
        discriminator = export["classes"][label]
        share = _share(export["classes"], label) if balanced else 1
        texts = _data(discriminator["data"], folder).split(".")
        for inputs, text in zip(discriminator["mapping"], texts, strict=True):
            records = np.frombuffer(base64.b64decode(text, validate=True), _RECORD)
            if balanced:
                records = records.copy()
                records["count"] = records["count"].astype(np.float32) * share
            records = np.sort(records[records["count"] > 0], order="address")
            rams.append(records[records["address"] != 0] if export.get("ignoreZero") else records)
            tuples.append(inputs)
            owners.append(owner)

    bits = max(int(discriminator["entrySize"]) for discriminator in export["classes"].values())
    size = max(map(len, tuples))
    limits.check_limit("input bits", bits, limits.MAX_FEATURES, "Use fewer.")
    limits.check_limit("address bits", size, limits.MAX_TUPLE_SIZE, "Lower addressSize.")
    limits.check_limit("tuple inputs", size * len(tuples), limits.MAX_TUPLE_INPUTS, "Use fewer.")
    records = np.concatenate(rams)
    counter_bits = max(8, int(records["count"].max(initial=0)).bit_length())
    tables = SparseTables(
        np.cumsum([0, *map(len, rams)]),
        records["address"],
        records["count"].astype(counter_type(counter_bits))[:, None],
    )
    mapping = np.array([inputs + [UNUSED] * (size - len(inputs)) for inputs in tuples])
    layers = (
        Tests(np.arange(bits), np.ones(bits, np.int64)),
        Rams(len(labels), mapping, np.array(owners), tables, counter_bits, bleaching),
    )
    return Network(Coder.identity([1] * bits), tuple(labels), layers)


def _share(classes: dict[str, Any], label: str) -> np.float32:
    """A class's share of the training rows. `balanced` scales its counters by this, in float32."""
    total = sum(discriminator["count"] for discriminator in classes.values())
    return np.float32(classes[label]["count"]) / np.float32(total) if total else np.float32(1)


def _data(data: str, folder: Path) -> str:
    """The RAMs' text. A data file is sought beside the JSON, wherever it was first written."""
    if data.endswith(_DATA_SUFFIX):
        return _read(folder / PureWindowsPath(data).name).decode().strip()
    return data
