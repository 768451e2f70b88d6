"""A mapped 7-series file keeps to the rules of a slice (UG474), read from its text alone."""

import re
from collections import defaultdict

import numpy as np
from hypothesis import Phase, assume, given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.netlist.one_clock import has_logic
from tests.random_networks import random_layered_network, random_ram_network

OUTPUTS = {"O", "CO", "O5", "O6", "Q"}


def cells_and_readers(text):
    """Each cell's kind and pins, as lists of (wire, bit), and the (kind, pin) that read a bit."""
    text = re.sub(r"\\\$(\d+) ", r"unread_\1", text)
    widths = {name: int(top) + 1 for top, name in re.findall(r"wire \[(\d+):0\] (\w+);", text)}

    def bits(value):
        found = []
        for size, constant, name, high, low in re.findall(
            r"(\d+)'h(\w+)|(\w+)(?:\[(\d+)(?::(\d+))?\])?", value
        )[::-1]:
            if size:
                found += [int(constant, 16) >> place & 1 for place in range(int(size))]
            else:
                places = range(int(low or high), int(high) + 1) if high else None
                found += [(name, place) for place in places or range(widths.get(name, 1))]
        return found

    instances = re.findall(r"^  ([A-Z]\w+) (?:#\(.*?\n  \) )?\w+ \((.*?)\n  \);", text, re.S | re.M)
    cells = [
        (kind, {pin: bits(value) for pin, value in re.findall(r"\.(\w+)\((.*)\)", pins)})
        for kind, pins in instances
    ]
    readers = defaultdict(list)
    for kind, pins in cells:
        for pin in pins.keys() - OUTPUTS:
            for bit in pins[pin]:
                readers[bit].append((kind, pin))
    for port in ("m_axis_tdata", "m_axis_tuser"):
        for bit in bits(port):
            readers[bit].append(("port", ""))
    for value in re.findall(r"^  assign [ms]_axis\w+ = (.*);", text, re.M):
        for bit in bits(value):
            readers[bit].append(("port", ""))
    return cells, readers


def broken_rules(text):
    cells, readers = cells_and_readers(text)
    drivers = {
        bit: (kind, pin, pins)
        for kind, pins in cells
        for pin in pins.keys() & OUTPUTS
        for bit in pins[pin]
    }

    def leaves(bit):
        """By the place's one multiplexer: neither up the chain nor into its own flip-flop."""
        return [use for use in readers[bit] if use != ("CARRY4", "CI")] not in ([], [("FDRE", "D")])

    for kind, pins in cells:
        if kind.startswith("MUXF"):
            sources = ("MUXF7",) if kind == "MUXF8" else ("LUT6",)
            for bit in pins["I0"] + pins["I1"]:
                if drivers[bit][0] not in sources or len(readers[bit]) > 1:
                    yield "a wide multiplexer takes only its own slice's outputs"
        if kind != "CARRY4":
            continue
        (carry,), (start,) = pins["CI"], pins["CYINIT"]
        if carry != 0 and (start != 0 or carry != drivers[carry][2]["CO"][3]):
            yield "CI comes only from the top of the slice below"
        for place, (s, di, o, co) in enumerate(
            zip(*map(pins.get, ["S", "DI", "O", "CO"]), strict=True)
        ):
            lut = drivers.get(s)
            if s not in (0, 1) and (lut[1] not in ("O", "O6") or len(readers[s]) > 1):
                yield "S comes only from the O6 of the place's own LUT"
            if di not in (0, 1) and (lut[2].get("O5") != [di] or len(readers[di]) > 1):
                yield "DI comes from the O5 of the same LUT"
            if place == 0 and start not in (0, 1) and lut and lut[0] == "LUT6":
                yield "CYINIT and DI cannot both take the first place's bypass pin"
            if leaves(o) and leaves(co):
                yield "O and CO of one place share one way out"


@settings(max_examples=10, phases=[Phase.generate])  # shrinking would take minutes
@given(st.integers(0, 1 << 32), st.booleans(), st.integers(1, 8), st.booleans())
def test_no_slice_rule_is_broken(tmp_path_factory, seed, layered, latency, scores):
    rng = np.random.default_rng(seed)
    if layered:
        network = random_layered_network(rng, kinds=["taps"], nodes=2)
    else:
        rams, size = int(rng.integers(7, 60)), int(rng.choice([3, 6, 8]))
        network = random_ram_network(rng, classes=3, rams=rams, tuple_size=size, counter_bits=1)
    assume(has_logic(network.layers))
    out = tmp_path_factory.mktemp("core")
    build = hwnn.build(network, out=out, arch="logic", latency=latency, scores=scores)
    text = (out / "mapped/hwnn_core.v").read_text()
    assert not set(broken_rules(text))
    cells, _ = cells_and_readers(text)
    unfed = sum(s in (0, 1) for kind, pins in cells if kind == "CARRY4" for s in pins["S"])
    luts = sum(kind.startswith("LUT") for kind, _ in cells)
    assert build.report["resources"]["mapped"]["occupied"] == luts + unfed
