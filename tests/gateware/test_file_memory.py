"""Memories hold their words however they are cut up, in forms that Vivado takes."""

import re

import numpy as np
import pytest
from amaranth import Fragment, Module
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_iris

import hwnn
from hwnn.gateware import file_memory
from hwnn.gateware.file_memory import FileMemory, Memories
from hwnn.targets import families


@settings(max_examples=25)
@given(st.integers(2, 2500), st.integers(1, 20), st.booleans(), st.sampled_from(["ice40", "xc7"]))
def test_a_memory_in_pieces_is_the_same_memory(depth, width, written, family):
    rng = np.random.default_rng(depth)
    bits = rng.integers(2, size=(depth, width), dtype=np.uint8)
    bits[:, 1:2] = 1
    words = (bits @ (1 << np.arange(width))).tolist()
    m, seen, addresses = Module(), [], [0, depth - 1, *rng.integers(depth, size=12).tolist()]
    m.submodules.memory = memory = FileMemory("m", bits, block=True, ram_style="block" * written)
    port, writer = memory.read_port(), written and memory.write_port()

    async def bench(context):
        for address in addresses[::3] * written:
            words[address] ^= (1 << width) - 1
            for signal, value in (
                (writer.addr, address),
                (writer.data, words[address]),
                (writer.en, 1),
            ):
                context.set(signal, value)
            await context.tick()
            context.set(writer.en, 0)
        for address in addresses:
            context.set(port.addr, address)
            context.set(port.en, 1)
            await context.tick()
            context.set(port.addr, depth - 1 - address)
            context.set(port.en, 0)
            await context.tick()
            seen.append(context.get(port.data))

    with pytest.MonkeyPatch.context() as patch:
        if family == "xc7":
            patch.setattr(file_memory, "LARGEST_VARIABLE", 1000)
            patch.setattr(file_memory, "DEEPEST_BANK", 256)
        simulator = Simulator(Fragment.get(m, Memories(families()[family])))
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    assert seen == [words[address] for address in addresses]


def test_no_array_passes_vivados_limit():
    memories = Memories(families()["xc7"], "core")
    memory = FileMemory("big", np.ones((1 << 14, 100), np.uint8), block=True)
    memory.read_port()
    Fragment.get(memory, memories)
    sizes = [4 * len(text.replace("\n", "")) for text in memories.files.values()]
    assert len(sizes) == 2 and max(sizes) <= 1_000_000


def test_vivado_is_given_its_own_attribute_values(tmp_path):
    from dataclasses import replace

    from hwnn.boards import load_board

    arty = load_board("arty_a7")
    crowded = replace(arty, capacity=arty.capacity | {"lut": 1500, "dsp": 80})
    model = hwnn.ELMClassifier(16, weight_bits=8, random_state=0).fit(*load_iris(return_X_y=True))
    build = hwnn.build(model, crowded, out=tmp_path, arch="mac", interval=16)
    text = (tmp_path / "hwnn_core.v").read_text()
    assert set(re.findall(r'rom_style = "(\w+)"', text)) <= {"block", "distributed"}
    assert text.count('use_dsp = "yes"') == text.count(" * ") > 0
    assert build.report["resources"]["estimate"]["dsp"]
