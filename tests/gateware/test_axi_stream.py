"""The ports bind to cocotbext-axi, an AXI4-Stream implementation that is not ours."""

import json
from itertools import cycle
from pathlib import Path

import cocotb
from cocotb.clock import Clock
from cocotb.triggers import ClockCycles
from cocotbext.axi import AxiStreamBus, AxiStreamSink, AxiStreamSource


@cocotb.test(timeout_time=1, timeout_unit="ms")
async def stream_samples(dut):
    Clock(dut.clk, 10, "ns").start()
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, dut.rst)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst)
    source.set_pause_generator(cycle([0, 0, 1]))
    sink.set_pause_generator(cycle([1, 1, 1, 0, 0]))
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0
    samples = json.loads(Path("samples.json").read_text())
    for sample in samples:
        await source.send(bytes(sample))
    frames = [await sink.recv() for _ in samples]
    Path("answers.json").write_text(json.dumps([[frame.tdata[0], frame.tuser] for frame in frames]))


def test_raw_bytes_in_and_the_models_answers_out(tmp_path):
    from sklearn.datasets import load_iris

    import hwnn
    from hwnn.toolchain.simulators import run_cocotb

    X, y = load_iris(return_X_y=True)
    X = (X * 30).astype(int)
    model = hwnn.WiSARDClassifier(8, 14, random_state=0).fit(X[::2], y[::2])
    hwnn.build(model, out=tmp_path, bus_width=16)
    (tmp_path / "samples.json").write_text(json.dumps(X.tolist()))
    run_cocotb(tmp_path, "tests.gateware.test_axi_stream")
    users = model.scores(X) @ [2, 2 << 3, 2 << 6]  # seven RAMs a class make three-bit scores
    expected = list(map(list, zip(model.predict(X).tolist(), users.tolist(), strict=True)))
    assert json.loads((tmp_path / "answers.json").read_text()) == expected
