"""Which models a reloadable circuit can hold, and the words that make it hold one."""

import hashlib
from dataclasses import replace
from typing import Any

import numpy as np

from hwnn.cores.architecture import NAMES, Reloading, architecture
from hwnn.cores.target import Target
from hwnn.errors import InputError
from hwnn.gateware.plan import Plan
from hwnn.layers.rams.layer import Rams
from hwnn.netlist.doubt import LEAD, lead_word
from hwnn.network.base import Network
from hwnn.protocol.words import Contents, WordMap
from hwnn.store import payload
from hwnn.store.model_file import fingerprint


def reloading_of(network: Network, target: Target) -> Reloading:
    if network.least_lead and target.learning:
        raise InputError(
            "A core that learns cannot flag rows, since more rows would move the share that is "
            "declined. Train without decline, or use --reloadable."
        )
    for name in NAMES:
        if (core := architecture(name)).takes(network, target):
            if target.learning and not isinstance(network.last, Rams):
                raise InputError(
                    "Only a WiSARD whose RAMs count rows learns on the chip. Use --reloadable, and "
                    "load each new model."
                )
            return core.reloading
    raise InputError("This kind of model has no reloadable core. Build it fixed.")


def word_map(network: Network, plan: Plan, learning: bool) -> WordMap:
    """The digest covers the first contents, so it changes with how they are laid out."""
    contents = {**plan.contents(), **_lead(network, plan, network)}
    words = WordMap.of(contents, network.output_fields.width if learning else 0)
    digested = fingerprint(network), words, plan.describe()
    digest = hashlib.sha256(repr(digested).encode())
    digest.update(words.pack(contents).tobytes())
    return replace(words, circuit=digest.hexdigest())


def contents_for(built: Network, plan: Plan, network: Network) -> Contents:
    """`plan` is that of `built`."""
    require_same_shape(built, plan, network)
    contents = _reloading(plan).refilled(plan, built, network).contents()
    return {**contents, **_lead(built, plan, network)}


def _lead(built: Network, plan: Plan, network: Network) -> Contents:
    """The least lead is in the shell, which every architecture has."""
    if not network.least_lead:
        return {}
    width = _reloading(plan).with_room(built, False).score_fields.width
    return {LEAD: np.array([lead_word(network.least_lead, width)], np.uint8)}


def require_same_shape(built: Network, plan: Plan, network: Network) -> None:
    ours, theirs = _common_parts(built), _common_parts(network)
    if ours["kind"] == theirs["kind"]:
        ours |= _reloading(plan).fixed_parts(plan, built)
        theirs |= _reloading(plan).fixed_parts(plan, network)
    for name, part in ours.items():
        if payload.encode(part) != payload.encode(theirs[name]):
            values = f" ({theirs[name]}, not {part})" if isinstance(part, int | str) else ""
            raise InputError(
                f"The model differs from the one that was built in its {name}{values}, which the "
                "circuit fixes. Build it anew, or train the built model on the new rows with "
                "`hwnn train --like`, refit or partial_fit."
            )


def _reloading(plan: Plan) -> Reloading:
    return architecture(plan.architecture).reloading


def _common_parts(network: Network) -> dict[str, Any]:
    coder = network.coder
    return {
        "kind": ", ".join(type(layer).__name__ for layer in network.layers),
        "head": network.head,
        "number of features": len(coder.widths),
        "number of classes": len(network.classes),
        "use of decline": "yes" if network.least_lead else "no",
        "watched channels": network.watched if network.watches else (),
        "input_bits": coder.widths.tolist(),
        "input_type": coder.signed.tolist(),
        "categorical features": sorted(map(int, coder.categories)),
    }
