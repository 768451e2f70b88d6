"""An ELM whose weights and inputs are whole numbers already. It comes in exactly as it is."""

from typing import TYPE_CHECKING, Any

import numpy as np

from hwnn.inputs.coder_fit import fit_coder
from hwnn.inputs.ranges import extent, given_ranges
from hwnn.layers.neurons.activations import Clip
from hwnn.layers.neurons.connections import Dense, signed_bits
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.scale.layer import NUMERIC, Scale
from hwnn.limits import MAX_ACTIVATION_BITS, MAX_CODE_BITS, MAX_WEIGHT_BITS
from hwnn.models.parameters import is_auto
from hwnn.network.base import Network

if TYPE_CHECKING:
    from hwnn.models.elm.importing import Imported

LARGEST_BIAS = 2.0**52  # past this, a float may not be the whole number that was meant


def exact_fit(
    model: "Imported", given: dict[str, Any], classes: tuple[str, ...]
) -> dict[str, Any] | None:
    """The fitted attributes, or None if the model is not integer within the widths `given`.

    A ReLU is clipped at the top of `hidden_bits`, if those are given.
    """
    word = _input_word(model, given)
    is_sign = model.activation == "sign"
    bias = np.ceil(model.bias) if is_sign else model.bias  # which changes no sum's sign
    arrays = model.weights, bias, model.beta, model.output_bias
    if word is None or not (is_sign or model.activation == "relu"):
        return None
    if any((array % 1).any() or np.abs(array).max() > LARGEST_BIAS for array in arrays):
        return None
    weights, bias, beta, output_bias = (array.astype(np.int64) for array in arrays)
    if len(classes) > beta.shape[1]:  # one column for two classes: the first scores 0
        beta, output_bias = np.pad(beta, ((0, 0), (1, 0))), np.pad(output_bias, (1, 0))
    widths = {"weight_bits": _width(weights), "beta_bits": _width(beta)}
    for name, bits in widths.items():
        if bits > (MAX_WEIGHT_BITS - is_sign if is_auto(given[name]) else given[name] + is_sign):
            return None
    if is_sign:  # a neuron gives 0 or 1 where the model's gives -1 or 1
        beta, output_bias = 2 * beta, output_bias - beta.sum(axis=0)

    coder = fit_coder(model.table, input_type=word)
    bits, zeros = int(coder.widths[0]), np.zeros(len(weights), np.int64)
    bias = bias + coder.lowest_words @ weights
    highest = int((Dense(weights).bounds((1 << bits) - 1)[1] + bias).max())
    hidden_bits = 1 if is_sign else max(1, highest).bit_length()
    if not is_auto(given["hidden_bits"]):
        hidden_bits = min(hidden_bits, int(given["hidden_bits"]))
    if hidden_bits > MAX_ACTIVATION_BITS:
        return None
    layers = (
        Scale(np.arange(len(weights)), zeros + NUMERIC, zeros + 1, zeros, zeros, bits),
        Neurons(Dense(weights), bias, activation=Clip(hidden_bits)),
        Neurons(Dense(beta), output_bias),
    )
    units = np.ones(len(output_bias)), np.zeros(len(output_bias))
    return {
        "network_": Network(coder, classes, layers, "argmax" if classes else "outputs", *units),
        "widths_": {"input_bits": bits, "hidden_bits": hidden_bits} | widths,
        "C_": None,
    }


def _width(values: np.ndarray) -> int:
    return signed_bits(values.min(), values.max())


def _input_word(model: "Imported", given: dict[str, Any]) -> str | None:
    """The integer type that holds the sample rows and any given ranges, if there is one."""
    table = model.table
    low, high, whole = extent(table, ())
    if given["input_type"] is not None or not whole.all():
        return given["input_type"]
    ranges = given_ranges(given["feature_ranges"], table.names, table.width)
    ends = np.concatenate([low, high, ranges.ravel()])
    least, most = np.floor(np.nanmin(ends)), np.ceil(np.nanmax(ends))
    needed = signed_bits(least, most) if least < 0 else max(1, int(most).bit_length())
    bits = needed if is_auto(given["input_bits"]) else int(given["input_bits"])
    return f"{'int' if least < 0 else 'uint'}{bits}" if needed <= bits <= MAX_CODE_BITS else None
