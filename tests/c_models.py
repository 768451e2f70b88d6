"""Random networks with their C headers, made without the slow work of building a circuit."""

from dataclasses import replace

import numpy as np

from hwnn.compiler.companions import headers
from hwnn.compiler.report import interface_section
from hwnn.inputs.coder import Coder
from hwnn.layers.frames.bank import resonator_bank
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from tests import random_networks as nets
from tests.framed_networks import random_framed
from tests.scan_networks import random_scan

WARNINGS = ["-Wall", "-Wextra", "-Werror", "-pedantic"]
STRICT = [*WARNINGS, "-fsanitize=undefined", "-fno-sanitize-recover=all"]


def framed(rng):
    """A front end alone, whose every output is in the answer."""
    shape, bits = (int(rng.integers(8, 70)), int(rng.integers(1, 3))), int(rng.choice([3, 8, 16]))
    bands, steps = int(rng.choice([0, 1, 5])), int(rng.integers(4, shape[0]))
    layer = resonator_bank(shape, bits, steps, bands, bool(rng.integers(2)))
    coder = replace(Coder.identity([bits] * (shape[0] * shape[1])), row_shape=shape)
    return Network(coder, (), (layer,), "outputs", *np.ones((2, np.prod(layer.output_shape))))


FAMILIES = {
    "frames": framed,
    "distance": lambda rng: random_framed(int(rng.integers(1 << 32)), "distance"),
    "rams": nets.random_ram_network,
    "bloom": lambda rng: nets.random_ram_network(rng, hashes=int(rng.integers(1, 4))),
    "sums": lambda rng: nets.random_summing_network(rng, rng.random() < 0.5),
    "neurons": nets.random_layered_network,
    "chain": nets.random_chain,
    "scan": lambda rng: random_scan(rng.integers(1 << 32)),
}


def draw(family, seed):
    """A network, with any flag, and its ports in any layout."""
    rng = np.random.default_rng(seed)
    network = FAMILIES[family](rng)
    if len(network.classes) > 1 and rng.random() < 0.4:
        labels = (*network.classes[:-1], network.classes[0 if len(network.classes) > 2 else -1])
        network = replace(network, classes=labels, least_lead=int(rng.integers(1, 4)))
    hop = int(rng.integers(1, network.steps + 3)) if network.steps > 1 else None
    bus_width, field_bits = [None, 8, 32][rng.integers(3)], [None, None, 17][rng.integers(3)]
    return network, Interface.of(network, bus_width, True, field_bits, rng.random() < 0.3, hop)


def write_headers(folder, network, interface):
    report = {"name": "m", "options": {}, "interface": interface_section(network, interface)}
    for name, text in headers(network, report | {"fingerprint": ""}).items():
        (folder / name).write_text(text)
    return folder
