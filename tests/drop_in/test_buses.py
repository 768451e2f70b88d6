"""Bus models that are not ours, and the generated C driver, against the simulated cores."""

import ctypes
import json
import random
import subprocess
from pathlib import Path

import cocotb
import pytest
from cocotb.clock import Clock
from cocotb.task import bridge, resume
from cocotb.triggers import ClockCycles, FallingEdge, RisingEdge
from cocotbext.axi import AxiLiteBus, AxiLiteMaster, AxiStreamBus, AxiStreamSink, AxiStreamSource

DRIVER = """#include <stdint.h>
uint32_t (*reading)(uint32_t);
void (*writing)(uint32_t, uint32_t);
#define PUMP_READ(base, offset) reading(offset)
#define PUMP_WRITE(base, offset, word) writing(offset, word)
#include "pump.h"
int start(uint32_t (*read)(uint32_t), void (*write)(uint32_t, uint32_t)) {
    reading = read, writing = write;
    writing(PUMP_REG_DATA, 0xdeadbeef); /* as a program that was stopped may have left it */
    return pump_init(0);
}
#if PUMP_CLASSES
double predict(const double *x) { return pump_predict(0, x); }
double score(int index) { return (double)pump_read_score(0, index); }
#else
double predict(const double *x) { double y; pump_predict(0, x, &y); return y; }
#endif
"""


def pauses(seed):
    rng = random.Random(seed)
    while True:
        yield rng.random() < 0.4


async def reset(dut):
    Clock(dut.clk, 10, "ns").start()
    dut.rst.value = 1
    await ClockCycles(dut.clk, 2)
    dut.rst.value = 0


async def send_batches(dut, job):
    source = AxiStreamSource(AxiStreamBus.from_prefix(dut, "s_axis"), dut.clk, dut.rst)
    sink = AxiStreamSink(AxiStreamBus.from_prefix(dut, "m_axis"), dut.clk, dut.rst)
    source.set_pause_generator(pauses(0))
    sink.set_pause_generator(pauses(1))
    await reset(dut)
    for batch in job["batches"]:
        await source.send(bytes.fromhex(batch))
    answers = [list((await sink.recv()).tdata) for _ in job["batches"]]
    sink.pause = True
    sink.clear_pause_generator()
    await source.send(bytes.fromhex(job["batches"][0]))
    await RisingEdge(dut.m_axis_tvalid)
    dut.rst.value = 1
    await FallingEdge(dut.clk)
    assert (dut.s_axis_tready.value, dut.m_axis_tvalid.value) == (0, 0)
    return answers


def axi_lite(dut):
    master = AxiLiteMaster(AxiLiteBus.from_prefix(dut, "s_axil"), dut.clk, dut.rst)
    w, r = master.write_if, master.read_if
    for seed, channel in enumerate(
        [w.aw_channel, w.w_channel, w.b_channel, r.ar_channel, r.r_channel]
    ):
        channel.set_pause_generator(pauses(seed))
    return master.read_dword, master.write_dword


def wishbone(dut):
    dut.wb_cyc.value = dut.wb_stb.value = 0

    async def access(offset, word=None):
        dut.wb_adr.value, dut.wb_we.value, dut.wb_dat_w.value = (
            offset // 4,
            word is not None,
            word or 0,
        )
        dut.wb_cyc.value = dut.wb_stb.value = 1
        await RisingEdge(dut.clk)
        while not dut.wb_ack.value:
            await RisingEdge(dut.clk)
        dut.wb_cyc.value = dut.wb_stb.value = 0
        return None if word is not None else int(dut.wb_dat_r.value)

    return access, access


async def load(dut, words):
    for dut.mem_address.value, dut.mem_wdata.value in words:
        dut.mem_valid.value = 1
        await RisingEdge(dut.clk)
        while not dut.mem_ready.value:
            await RisingEdge(dut.clk)
    if words:
        dut.mem_valid.value = 0


async def run_driver(dut, job):
    read, write = (axi_lite if job["bus"] == "axi-lite" else wishbone)(dut)
    await reset(dut)
    await load(dut, job.get("words", ()))

    def program():
        c, word = ctypes.CDLL("./driver.so"), ctypes.c_uint32
        hooks = (
            ctypes.CFUNCTYPE(word, word)(resume(read)),
            ctypes.CFUNCTYPE(None, word, word)(resume(write)),
        )
        if not c.start(*hooks):
            return "refused"
        c.predict.restype, answers = ctypes.c_double, []
        for row in job["rows"]:
            answers.append([c.predict((ctypes.c_double * len(row))(*row))])
            if job["classes"]:
                c.score.restype = ctypes.c_double
                answers[-1] += [c.score(index) for index in range(job["classes"])]
        return answers

    return await bridge(program)()


@cocotb.test(timeout_time=2, timeout_unit="ms")
async def do_job(dut):
    job = json.loads(Path("job.json").read_text())
    answers = await (run_driver if "bus" in job else send_batches)(dut, job)
    Path("answers.json").write_text(json.dumps(answers))


def simulated(folder, top, **job):
    from hwnn.toolchain.simulators import run_cocotb

    (folder / "job.json").write_text(json.dumps(job))
    log = run_cocotb(folder, "tests.drop_in.test_buses", top)
    assert (folder / "answers.json").exists(), log
    return json.loads((folder / "answers.json").read_text())


def compile_driver(folder):
    (folder / "driver.c").write_text(DRIVER)
    strict = "gcc -std=c99 -Wall -Wextra -Werror -shared -fPIC -o driver.so driver.c"
    subprocess.run(strict.split(), cwd=folder, check=True)


@pytest.mark.parametrize("kind", ["logic", "memory", "mac"])
def test_a_batch_gets_one_packet_back(models, readings, kind, tmp_path):
    import hwnn

    (model, options), X = models[kind], readings[0]
    hwnn.build(model, out=tmp_path, packets=True, field_bits=16, bus_width=16, **options)
    batches = [X[:5], X[5:6], X[6:15]]
    answers = simulated(
        tmp_path, "hwnn_core", batches=[b.astype("<i2").tobytes().hex() for b in batches]
    )
    for batch, indices in zip(batches, answers, strict=True):
        assert model.classes_[indices].tolist() == model.predict(batch).tolist()


@pytest.mark.parametrize(
    ("kind", "bus", "width"),
    [
        ("logic", "axi-lite", None),
        ("memory", "wishbone", 16),
        ("mac", "axi-lite", 8),
        ("regressor", "wishbone", None),
    ],
)
def test_the_c_driver_gets_predicts_answers(models, readings, tmp_path, kind, bus, width):
    import hwnn
    from hwnn.protocol.registers import BUSES

    (model, options), rows = models[kind], readings[0][:8]
    hwnn.build(model, out=tmp_path, name="pump", bus=bus, bus_width=width, **options)
    compile_driver(tmp_path)
    classes = list(getattr(model, "classes_", []))
    answers = simulated(
        tmp_path, f"pump_{BUSES[bus]}", bus=bus, rows=rows.tolist(), classes=len(classes)
    )
    expected = [[classes.index(y) if classes else y] for y in model.predict(rows)]
    if classes:
        expected = [a + b for a, b in zip(expected, model.scores(rows).tolist(), strict=True)]
    assert answers == expected


def test_a_driver_answers_only_for_the_loaded_model(models, readings, tmp_path):
    from dataclasses import replace

    import hwnn

    (model, options), rows = models["regressor"], readings[0][:3]
    build = hwnn.build(model, out=tmp_path, name="pump", bus="wishbone", reloadable=True, **options)
    built = model.network_
    retrained = built.with_last(bias=built.last.bias // 2)
    rescaled = replace(retrained, output_scale=built.output_scale * 1.6)

    def answers(words):
        compile_driver(tmp_path)
        job = {"bus": "wishbone", "rows": rows.tolist(), "classes": 0, "words": words}
        return simulated(tmp_path, "pump_wb", **job)

    def golden(network):
        return network.decode(network.evaluate(network.coder.encode(rows)).outputs).tolist()

    assert answers(build.words(retrained)) == golden(retrained) != golden(built)
    assert answers(build.words(rescaled)) == "refused"
    (tmp_path / "pump.h").write_text(build.header(rescaled))
    assert answers(build.words(rescaled)) == golden(rescaled)


@pytest.mark.parametrize("status", [0, 0xFFFFFFFF])
def test_the_driver_gives_up_on_a_dead_core(models, tmp_path, status):
    import hwnn

    hwnn.build(models["logic"][0], out=tmp_path, name="pump", bus="axi-lite")
    compile_driver(tmp_path)
    c, word = ctypes.CDLL(str(tmp_path / "driver.so")), ctypes.c_uint32
    read = ctypes.CFUNCTYPE(word, word)(lambda offset: status)
    write = ctypes.CFUNCTYPE(None, word, word)(lambda offset, value: None)
    c.predict.restype = ctypes.c_double
    assert c.start(read, write) == 0 and c.predict((ctypes.c_double * 3)()) == -2
