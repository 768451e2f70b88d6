import numpy as np
from amaranth import Const, Module, Signal
from amaranth.sim import Simulator
from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn.gateware.encoder import at_least
from hwnn.gateware.inferred_adders import adder_tree
from hwnn.gateware.pipeline import Pipeline
from hwnn.gateware.popcount import heap_sum


def outputs(m, source, result, inputs, cycles):
    seen = []

    async def bench(context):
        for value in inputs:
            context.set(source, value)
            if cycles:
                await context.tick().repeat(cycles)
            seen.append(context.get(result))

    simulator = Simulator(m)
    simulator.add_clock(1e-6, if_exists=True)
    simulator.add_testbench(bench)
    simulator.run()
    return seen


@settings(max_examples=80)
@given(
    heights=st.lists(st.integers(0, 12), min_size=1, max_size=5).filter(any)
    | st.lists(st.integers(1, 140), min_size=1, max_size=1),
    lut_size=st.sampled_from([4, 6]),
)
def test_a_heap_adds_up(heights, lut_size):
    m, bits = Module(), Signal(sum(heights))
    each = iter(bits)
    cycles = len(adder_tree(tuple(heights), lut_size).levels) + 1
    columns = [[next(each) for _ in range(height)] for height in heights]
    total = heap_sum(Pipeline(m, Const(1)), columns, lut_size, cycles, "sum")
    rows = np.random.default_rng(0).random((12, len(bits))) < np.linspace(0, 1, 12)[:, None]
    words = [sum(int(bit) << place for place, bit in enumerate(row)) for row in rows]
    expected = rows @ np.repeat(1 << np.arange(len(heights)), heights)
    assert outputs(m, bits, total, words, cycles) == expected.tolist()


@settings(max_examples=100)
@given(width=st.integers(1, 16), threshold=st.integers(0, 65535), lut_size=st.sampled_from([4, 6]))
def test_a_comparator_is_right_on_and_around_its_threshold(width, threshold, lut_size):
    threshold %= 1 << width
    code = Signal(width)
    codes = [threshold, *(threshold ^ 1 << bit for bit in range(width)), max(0, threshold - 1)]
    result = at_least(code, threshold, lut_size)
    assert outputs(Module(), code, result, codes, 0) == [value >= threshold for value in codes]
