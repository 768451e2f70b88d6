"""A network of LUTs that was trained elsewhere, such as a DWN, as an estimator."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from hwnn.errors import InputError
from hwnn.inputs.coder import Coder
from hwnn.inputs.sensor_words import WordType
from hwnn.layers.rams.layer import Rams
from hwnn.layers.tables.layer import Tables
from hwnn.layers.tests.bits import UNUSED
from hwnn.layers.tests.layer import Tests
from hwnn.limits import MAX_CODE_BITS, MAX_LUT_INPUTS, check_limit
from hwnn.models.base import NetworkClassifier
from hwnn.models.labels import as_labels, find_classes, label_texts
from hwnn.network.base import Network


@dataclass(eq=False, repr=False)
class LUTNetworkClassifier(NetworkClassifier):
    """Thresholds and layers of truth tables, given as arrays. `hwnn.from_tables` makes one.

    It learns nothing: `fit` only makes the same network again, so a study scores it as it is.
    """

    thresholds: Any = None
    layers: Any = None
    classes: Any = None

    def fit(
        self, X: Any = None, y: Any = None, sample_weight: Any = None, groups: Any = None
    ) -> Self:
        """Check the arrays, and make their network. The rows are not used."""
        if self.decline or self.class_weight is not None:
            raise InputError(
                "An imported LUT network stays as it is: it takes no decline or class_weight."
            )
        thresholds, labels = _thresholds(self.thresholds), _labels(self.classes)
        layers = _layers(self.layers, thresholds.size)
        if len(layers[-1].wiring) % len(labels):
            raise InputError(
                f"The last layer's {len(layers[-1].wiring)} LUTs cannot be split into "
                f"{len(labels)} equal groups, one for each of classes."
            )
        read = np.unique(layers[0].wiring)
        word = None if self.input_type is None else WordType.parse(self.input_type)
        coder, tests, places = _encoder(thresholds, read, word)
        layers[0] = Tables(places[np.searchsorted(read, layers[0].wiring)], layers[0].entries)
        last = layers.pop()
        owners = np.arange(len(last.wiring)) * len(labels) // len(last.wiring)
        rams = Rams.of_luts(len(labels), last.wiring, owners, last.entries)
        network = Network(coder, label_texts(labels), (tests, *layers, rams))
        return self._adopt({"network_": network, "classes_": labels})


def from_tables(
    thresholds: Any, layers: Any, classes: Any, input_type: str | None = None
) -> LUTNetworkClassifier:
    """An estimator that answers as a network of LUTs does, and builds like any other.

    Parameters
    ----------
    thresholds : array [features, k]
        Input bit `f * k + j` is `x[f] > thresholds[f, j]`.
    layers : list of (wiring [LUTs, n], tables [LUTs, 2**n])
        `wiring` indexes the bits of the layer before, and its first column is the lowest address
        bit. `tables` holds 0 and 1.
    classes : list of labels, or their number
        The last layer's LUTs are split, in order, into one equal group for each class. The first
        class with the highest sum wins.
    input_type : str or None, default=None
        Such as "int16": x and the thresholds are then in the port's own words, and the circuit
        holds the comparators. Without it, the host sends each reading's rank among its thresholds.
    """
    return LUTNetworkClassifier(thresholds, layers, classes, input_type=input_type).fit()


def _array(name: str, value: Any, axes: str) -> np.ndarray:
    try:
        array = np.asarray(value, np.float64)
    except (TypeError, ValueError, RuntimeError):
        raise InputError(f"{name} must be an array of numbers, [{axes}].") from None
    if array.ndim != 2 or not array.size:
        raise InputError(f"{name} must have the shape [{axes}], not {array.shape}.")
    return array


def _thresholds(given: Any) -> np.ndarray:
    thresholds = _array("thresholds", given, "features, thresholds a feature")
    if not np.isfinite(thresholds).all():
        raise InputError("thresholds contains NaN or infinity.")
    return thresholds


def _labels(classes: Any) -> np.ndarray:
    labels = np.arange(classes) if isinstance(classes, int | np.integer) else as_labels(classes)
    if not len(labels) or len(find_classes(labels)) != len(labels):
        raise InputError(f"classes must be distinct labels, or their number, not {classes!r}.")
    return labels


def _layers(given: Any, inputs: int) -> list[Tables]:
    if not (isinstance(given, list | tuple) and given):
        raise InputError("layers must be a list of one or more pairs (wiring, tables).")
    layers = []
    for number, pair in enumerate(given):
        if not (isinstance(pair, list | tuple) and len(pair) == 2):
            raise InputError(f"layers[{number}] must be a pair (wiring, tables).")
        layers.append(_layer(f"layers[{number}]", pair[0], pair[1], inputs))
        inputs = len(layers[-1].wiring)
    return layers


def _layer(name: str, wiring: Any, tables: Any, inputs: int) -> Tables:
    wiring = _array(f"The wiring of {name}", wiring, "LUTs, inputs a LUT")
    tables = _array(f"The tables of {name}", tables, "LUTs, 2**inputs")
    count, size = wiring.shape
    if size > MAX_LUT_INPUTS or tables.shape != (count, 1 << size):
        raise InputError(
            f"{name} has wiring of shape {wiring.shape} and tables of shape {tables.shape}. They "
            f"must be [LUTs, n] and [LUTs, 2**n], in that order, with n at most {MAX_LUT_INPUTS}."
        )
    if (wiring % 1).any() or not 0 <= wiring.min() <= wiring.max() < inputs:
        raise InputError(
            f"The wiring of {name} must be whole numbers from 0 to {inputs - 1}, which index the "
            f"{inputs} bits before it, but runs from {wiring.min():g} to {wiring.max():g}."
        )
    if not np.isin(tables, (0, 1)).all():
        raise InputError(
            f"The tables of {name} must hold only 0 and 1. For signed weights give `tables > 0`. "
            "Entry a is the output when the wired bits spell a, the first column lowest."
        )
    return Tables(wiring.astype(np.int64), tables.astype(np.uint8))


def _encoder(
    thresholds: np.ndarray, read: np.ndarray, word: WordType | None
) -> tuple[Coder, Tests, np.ndarray]:
    """The coder, the tests of the input bits that are `read`, and each of those bits' test."""
    count, features, cuts = len(thresholds), read // thresholds.shape[1], thresholds.ravel()[read]
    plain = np.zeros(count), np.ones(count), np.zeros(count, np.int64), dict[int, Any]()
    if word is not None:
        # A missing reading passes no threshold, just as NaN does.
        signed = tuple(range(count)) if word.signed else ()
        coder = Coder(None, np.full(count, word.bits), *plain, {}, signed)
        codes = np.clip(np.floor(cuts) + 1 - word.lowest, 0, 1 << word.bits).astype(np.int64)
        passable = codes < 1 << word.bits
        places = np.where(passable, np.arange(len(read)), UNUSED)
        return coder, Tests(features, codes * passable), places
    # A code counts the edges at or below a reading, so each edge is the next number up.
    edges, codes, widths = {}, np.zeros(len(read), np.int64), np.ones(count, np.int64)
    for feature in np.unique(features).tolist():
        own, ranks = np.unique(cuts[features == feature], return_inverse=True)
        check_limit("thresholds of a feature", len(own), (1 << MAX_CODE_BITS) - 1, "Use fewer.")
        edges[feature], codes[features == feature] = np.nextafter(own, np.inf), ranks + 1
        widths[feature] = len(own).bit_length()
    return Coder(None, widths, *plain, edges), Tests(features, codes), np.arange(len(read))
