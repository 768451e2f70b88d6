"""Which models a reloadable circuit can hold, and the words that make it hold one."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.errors import InputError
from hwnn.gateware.plan import Plan
from hwnn.network.base import Network
from hwnn.network.layered.network import LayeredNetwork
from hwnn.network.ram.network import RamNetwork
from hwnn.protocol.words import Contents, Region, WordMap
from hwnn.store import payload
from hwnn.store.model_file import fingerprint

MOST_COUNTER_BITS = 16  # bleaching takes a round for each count that a counter could hold
MOST_WORD_BITS = 8192


def with_room(network: Network, learning: bool) -> Network:
    """The network that a reloadable circuit is planned for. Refuses one that can have none."""
    if isinstance(network, LayeredNetwork):
        if learning:
            raise InputError(
                "Only a WiSARD learns on the chip. Use --reloadable, and load each new β."
            )
        from hwnn.cores.mac.words import widened

        return widened(network, network)
    assert isinstance(network, RamNetwork)
    if learning and network.tables.storage == "sparse":
        raise InputError(
            "Sparse tables cannot learn on the chip: they have no room for new addresses. "
            "Train with table=bloom, or with table=dense and small tuples."
        )
    width = network.counter_bits if learning or network.bleaching.dynamic else 1
    if width > MOST_COUNTER_BITS or width * network.tables.counters.shape[-1] > MOST_WORD_BITS:
        raise InputError(
            f"A reloadable core has counters of at most {MOST_COUNTER_BITS} bits, and words of at "
            f"most {MOST_WORD_BITS:,}. Train with a smaller counter_bits."
        )
    return network


def word_map(network: Network, plan: Plan, learning: bool) -> WordMap:
    """The digest covers the first contents, so it changes with how they are laid out."""
    contents = plan.contents()
    regions = tuple(Region(name, *bits.shape) for name, bits in contents.items())
    words = WordMap(regions, network.output_fields.width * learning, "")
    digest = hashlib.sha256(repr((fingerprint(network), words, plan.describe())).encode())
    digest.update(words.pack(contents).tobytes())
    return replace(words, circuit=digest.hexdigest())


def contents_for(built: Network, plan: Any, network: Network) -> Contents:
    """`plan` is that of `built`."""
    require_same_shape(built, plan, network)
    if isinstance(network, RamNetwork):
        from hwnn.cores.memory.words import refilled

        return refilled(plan, network).contents()
    from hwnn.cores.mac.words import with_beta

    assert isinstance(network, LayeredNetwork) and isinstance(built, LayeredNetwork)
    return with_beta(plan, built, network).contents()


def require_same_shape(built: Network, plan: Any, network: Network) -> None:
    counts = isinstance(built, RamNetwork) and plan.layout.holds_counts
    ours, theirs = _shape(built, counts), _shape(network, counts)
    for name, part in ours.items():
        if payload.encode(part) != payload.encode(theirs[name]):
            values = f" ({theirs[name]}, not {part})" if isinstance(part, int | str) else ""
            raise InputError(
                f"The model differs from the one that was built in its {name}{values}, which the "
                "circuit fixes. Build it anew, or load the built model after more partial_fit or "
                "a fit with the same settings, feature_ranges and random_state."
            )


def _shape(network: Network, holds_counts: bool) -> dict[str, Any]:
    """All that is in the circuit's logic, by the name that a user knows it by."""
    coder = network.coder
    shape = {
        "kind": "WiSARD" if isinstance(network, RamNetwork) else "ELM",
        "number of features": len(coder.widths),
        "number of classes": len(network.classes),
        "input_bits": coder.widths.tolist(),
        "categorical features": sorted(map(int, coder.categories)),
    }
    if isinstance(network, LayeredNetwork):
        last = network.layers[-1]
        return shape | {
            "head": network.head,
            "number of layers": len(network.layers),
            "number of hidden nodes": int(last.connections.inputs),
            "number of outputs": last.nodes,
            "input scaling": network.input_stage,
            "hidden layers": network.layers[:-1],
            "output groups": int(getattr(last.connections, "groups", 1)),
            "output scaling": (last.multiplier, int(last.shift) * (network.head != "outputs")),
        }
    assert isinstance(network, RamNetwork)
    rule, described = network.bleaching, network.describe()
    return shape | {
        "table": described["storage"],
        "tuple_size": network.tuple_size,
        "number of encoded bits": described["encoded_bits"],
        "filter_size": described.get("filter_size"),
        "number of hashes": described.get("hashes"),
        "bleaching": described["bleaching"],
        "rule for ties": (int(rule.stop_score), bool(rule.empty_round_stands)),
        "counter_bits": int(network.counter_bits) * holds_counts,
        "thresholds": np.stack([network.bit_features, network.bit_values]),
        "mapping": (network.mapping, network.owners),
        "hashes": getattr(network.tables, "hashes", None),
    }
