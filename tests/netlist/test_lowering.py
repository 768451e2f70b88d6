"""A network's logic answers as the network does, and its registers keep to what was asked."""

from math import inf

import numpy as np
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st

from hwnn.netlist.cost import total
from hwnn.netlist.one_clock import has_logic, lower, whole_core, whole_luts
from hwnn.netlist.pipelining import for_latency, for_time
from hwnn.protocol.beats import Interface, answer_words
from hwnn.targets import families
from tests.netlist.evaluation import evaluate
from tests.random_networks import (
    random_chain,
    random_codes,
    random_layered_network,
    random_ram_network,
)

FABRICS = st.sampled_from([family.fabric for family in families().values()])


def drawn(kind, seed):
    rng = np.random.default_rng(seed)
    if kind == "ram":
        return random_ram_network(rng, counter_bits=int(rng.choice([1, 2, 3]))), rng
    if kind == "mixed":
        return random_chain(rng), rng
    kinds = rng.choice(["dense", "taps"], rng.choice([0, 1, 1, 2])).tolist()
    return random_layered_network(rng, kinds=kinds, nodes=int(rng.integers(1, 4))), rng


@settings(max_examples=80)
@given(
    FABRICS,
    st.sampled_from(["ram", "layered", "mixed"]),
    st.integers(0, 1 << 32),
    st.integers(2, 8),
)
def test_the_logic_is_the_network(fabric, kind, seed, ways):
    network, rng = drawn(kind, seed)
    assume(has_logic(network.layers))
    interface, codes = Interface.of(network), random_codes(rng, network.coder, 8)
    logic = lower(network, interface, fabric, ways)
    golden = answer_words(network.evaluate(codes), interface)
    for sample, outputs, scores in zip(interface.pack(codes), *golden, strict=True):
        answer = evaluate(logic, words=int.from_bytes(sample.tobytes(), "little"))
        assert answer == {"outputs": outputs % (1 << interface.outputs.bits), "scores": scores}


@given(FABRICS, st.floats(0.1, 100), st.integers(1, 100_000))
def test_the_room_in_a_period_is_the_inverse_of_the_period(fabric, stage_ns, loads):
    period = fabric.period_ns(fabric.lut_ns + stage_ns)
    assert fabric.stage_within(period) == pytest.approx(fabric.lut_ns + stage_ns)
    assert fabric.period_ns(0, 4 * loads) > fabric.period_ns(0, loads)  # the enable has its cost


@settings(max_examples=30)
@given(FABRICS, st.integers(0, 1 << 32))
def test_latency_moves_registers_and_no_lut(fabric, seed):
    network, _ = drawn("ram", seed)
    interface = Interface.of(network, scores=False)
    logic, longest = lower(network, interface, fabric), inf
    for latency in range(1, min(6, for_time(logic, fabric, 0).latency) + 1):
        schedule = for_latency(logic, fabric, latency)
        assert schedule.latency <= latency and schedule.stage_ns <= longest + 0.05
        core, longest = whole_core(logic, schedule, interface, fabric), schedule.stage_ns
        assert total(fabric.count(core.swept("scores")).values()).lut == whole_luts(
            logic, interface, fabric
        )
