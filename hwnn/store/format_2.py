"""The three networks of model formats 1 and 2, as chains and back.

Running boards and build folders know a model by a hash of the record that those formats stored. So
a chain that they could hold is still hashed as that record, field for field and in this order.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from typing import Any

import numpy as np

from hwnn.inputs.coder import Coder
from hwnn.layers.neurons.layer import Neurons
from hwnn.layers.rams.layer import Rams
from hwnn.layers.scale.layer import Scale
from hwnn.layers.scan.layer import Scan
from hwnn.layers.tests.layer import Tests
from hwnn.network.base import Network
from hwnn.validation import require


@dataclass(frozen=True)
class Record:
    """A name and fields, as a payload holds them."""

    name: str
    fields: dict[str, Any]


def _ram_network(
    coder: Coder,
    classes: tuple[str, ...],
    bit_features: np.ndarray,
    bit_values: np.ndarray,
    least_lead: int = 0,
    bit_sets: Any = None,
    output_scale: tuple[float, ...] = (),
    output_offset: tuple[float, ...] = (),
    **rams: Any,
) -> Network:
    require(not (classes and output_scale), "it has both classes and outputs")
    tests = Tests.of(coder, bit_features, bit_values, bit_sets)
    layers = tests, Rams(len(classes or output_scale), **rams)
    if classes:
        return Network(coder, classes, layers, least_lead=least_lead)
    return Network(coder, (), layers, "outputs", np.array(output_scale), np.array(output_offset))


def _layered_network(input_stage: Scale, layers: tuple[Neurons, ...], **rest: Any) -> Network:
    return Network(layers=(input_stage, *layers), **rest)


def _scan_network(
    coder: Coder, classes: tuple[str, ...], least_lead: int = 0, **scan: Any
) -> Network:
    return Network(coder, classes, (Scan(**scan),), least_lead=least_lead)


MIGRATIONS: dict[str, Callable[..., Any]] = {
    "ram_network": _ram_network,
    "layered_network": _layered_network,
    "scan_network": _scan_network,
    "input_stage": Scale,
    "layer": Neurons,
}


def as_record(network: Network) -> Record | None:
    """What format 2 stored for this network, if it could hold it."""
    first, *others = network.layers
    common = {"coder": network.coder, "classes": network.classes}
    common |= _unless_empty(least_lead=network.least_lead)
    units = {"output_scale": network.output_scale, "output_offset": network.output_offset}
    plain_classes = network.is_argmax and all(unit is None for unit in units.values())
    if isinstance(first, Scale) and {type(layer) for layer in others} == {Neurons}:
        layers = tuple(Record("layer", _fields(layer)) for layer in others)
        own = {"input_stage": Record("input_stage", _fields(first)), "layers": layers}
        return Record("layered_network", common | own | {"head": network.head} | units)
    if network.is_chain(Scan) and plain_classes and not network.watched:
        return Record("scan_network", common | _fields(first))
    if network.is_chain(Tests, Rams) and (plain_classes or not network.classes):
        own = {"bit_features": first.features, "bit_values": first.values}
        kept = "mapping", "owners", "tables", "counter_bits", "bleaching"
        own |= {name: getattr(network.last, name) for name in kept}
        own |= _unless_empty(bit_sets=first.sets, worths=network.last.worths)
        own |= _unless_empty(biases=network.last.biases)
        own |= {name: tuple(unit.tolist()) for name, unit in units.items() if unit is not None}
        return Record("ram_network", common | own)
    return None


def _fields(layer: Any) -> dict[str, Any]:
    return {field.name: getattr(layer, field.name) for field in fields(layer)}


def _unless_empty(**named: Any) -> dict[str, Any]:
    return {name: value for name, value in named.items() if value}
