"""Cores stand among other people's modules, in other people's tools."""

import json
import re
import shutil
import subprocess
from pathlib import Path

import numpy as np
import pytest
from amaranth.sim import Simulator

import hwnn
from hwnn.toolchain.run import find_tool

ROWS = 12
CORES = {
    "pump": ("logic", {}),
    "fan": ("logic", {"inline": True, "latency": 2}),
    "valve": ("memory", {}),
    "belt": ("memory", {"inline": True}),
    "motor": ("mac", {}),
}
INSTANCE = """
  wire [7:0] {name}_data; wire {name}_ready, {name}_valid; reg [7:0] {name}_sent = 0;
  {name} {name}_core (.clk(clk), .rst(rst), .s_axis_tdata(words[{name}_sent]), .s_axis_tlast(1'b1),
    .s_axis_tvalid({name}_sent < {rows}), .s_axis_tready({name}_ready), .m_axis_tready(1'b1),
    .m_axis_tdata({name}_data), .m_axis_tvalid({name}_valid));
  always @(posedge clk) if ({name}_ready && {name}_sent < {rows}) {name}_sent <= {name}_sent + 1;
  assign answers[{low} +: 9] = {{{name}_valid, {name}_data}};
"""
BENCH = """`timescale 1ns / 1ps
module bench;
  reg clk = 0, rst = 1; wire [44:0] answers; integer core;
  mine mine (clk, rst, answers);
  always #5 clk = ~clk;
  always @(posedge clk) for (core = 0; core < 5; core = core + 1)
    if (answers[9 * core + 8] !== 0) $display("answer %0d %0d", core, answers[9 * core +: 8]);
  initial begin #22 rst = 0; #20000 $finish; end
endmodule
"""


def run(command, folder):
    return subprocess.run(
        command, cwd=folder, shell=isinstance(command, str), capture_output=True, text=True
    )


@pytest.fixture(scope="module")
def project(models, readings, tmp_path_factory):
    """Five cores in one folder, under a top that feeds them the sensor's own words."""
    folder = tmp_path_factory.mktemp("project")
    for name, (kind, options) in CORES.items():
        model, own = models[kind]
        build = hwnn.build(model, out=folder / name, name=name, field_bits=16, **own | options)
        assert bool(build.report["init_files"]) != options.get("inline", False)
        for file in (f"{name}.v", *build.report["init_files"]):
            assert not (folder / file).exists()
            shutil.copy(build.folder / file, folder)
    words = (row.astype(">i2")[::-1].tobytes().hex() for row in readings[0][:ROWS])
    (folder / "mine.v").write_text(
        "`timescale 1ns / 1ps\nmodule mine (input clk, rst, output [44:0] answers);\n"
        f"  wire [47:0] words [0:{ROWS}];\n"
        + "".join(f"  assign words[{row}] = 48'h{word};\n" for row, word in enumerate([*words, 0]))
        + "".join(INSTANCE.format(name=n, rows=ROWS, low=9 * i) for i, n in enumerate(CORES))
        + "endmodule\n"
    )
    (folder / "bench.sv").write_text(BENCH)
    return folder


YOSYS = (
    "read_verilog {}; hierarchy -auto-top; proc; flatten; memory -nomap; opt_clean; "
    "write_verilog -noattr flat.out"
)


@pytest.mark.parametrize(
    "command",
    [
        "iverilog -g2005 -o a *.v bench.sv && vvp -n a",
        "iverilog -g2012 -o b *.v bench.sv && vvp -n b",
        "verilator --binary --timing -Wno-fatal -MAKEFLAGS OPT_FAST=-O0 -MAKEFLAGS OPT_GLOBAL=-O0 "
        "--top-module bench *.v bench.sv && obj_dir/Vbench",
        "iverilog -o c flat.out bench.sv && vvp -n c",
    ],
    ids=["2005", "2012", "verilator", "yosys"],
)
def test_five_cores_answer_under_one_top(project, models, readings, command):
    if "flat" in command:
        script = YOSYS.format(" ".join(path.name for path in project.glob("*.v")))
        assert not run([*find_tool("yosys").command, "-q", "-p", script], project).returncode
        assert re.findall(r"^module (\w+)", (project / "flat.out").read_text(), re.M) == ["mine"]
    done = run(command, project)
    answers = re.findall(r"^answer (\d) (\w+)", done.stdout, re.M)
    for number, (kind, _) in enumerate(CORES.values()):
        model = models[kind][0]
        seen = [model.classes_[int(index)] for core, index in answers if int(core) == number]
        assert seen == model.predict(readings[0][:ROWS]).tolist(), done.stderr


@pytest.mark.parametrize("kind", ["logic", "memory", "regressor"])
def test_the_example_bench_passes_and_stops_without_an_init_file(models, kind, tmp_path):
    model, options = models[kind]
    build = hwnn.build(model, out=tmp_path / "pump", name="pump", bus_width=16, **options)
    compiled = "iverilog -g2012 -o bench pump/pump.v pump/example/pump_tb.v"
    lost = run(f"{compiled} && vvp -n bench", tmp_path)
    assert lost.returncode and "Cannot open the init file pump_" in lost.stdout
    found = f"{compiled} -Ppump_tb.INIT_DIR='\"pump\"' && vvp -n bench"
    assert "PASS: 8 answers match" in run(found, tmp_path).stdout
    for name in build.report["init_files"]:
        path = build.folder / name
        path.write_text(re.sub(r"\w", "0", path.read_text()))
    assert "FAIL" in run(found, tmp_path).stdout


def test_fusesoc_simulates_a_folder(models, tmp_path):
    hwnn.build(models["logic"][0], out=tmp_path / "pump", name="pump", bus="wishbone")
    done = run("fusesoc --cores-root pump run --target sim pump", tmp_path)
    assert "PASS: 8 answers match" in done.stdout + done.stderr


def test_vivado_is_told_the_buses_and_the_resets_sense(models, tmp_path):
    hwnn.build(models["logic"][0], out=tmp_path, bus="axi-lite", packets=True)
    for file in ("hwnn_core.v", "mapped/hwnn_core.v"):
        text = (tmp_path / file).read_text()
        assert text.startswith("`timescale") and "(* top" not in text
        for told in ("axis:1.0 m_axis TKEEP", "BUSIF s_axis:m_axis", "POLARITY ACTIVE_HIGH"):
            assert told in text
    assert "aximm:1.0 s_axil AWADDR" in (tmp_path / "hwnn_core_axil.v").read_text()


@pytest.mark.parametrize(
    "name",
    [
        *("", "9lives", "a-b", "a b", "é", "module", "logic", "double", "hwnn_top", "stdint"),
        *("x" * 65, "clk", "m_axis_tdata", "scores", "LUT6"),
    ],
)
def test_a_name_must_be_a_free_identifier(models, name, tmp_path):
    with pytest.raises(hwnn.InputError, match="The name"):
        hwnn.build(models["logic"][0], out=tmp_path / "out", name=name)
    assert not (tmp_path / "out").exists()


def test_signed_words_cost_no_more_than_unsigned(models, tmp_path):
    from dataclasses import replace

    signed = models["logic"][0].network_
    unsigned = replace(signed, coder=replace(signed.coder, signed_features=()))
    reports = [
        hwnn.build(n, out=tmp_path, field_bits=16, bus_width=16).report for n in (signed, unsigned)
    ]
    luts = [report["resources"]["mapped"]["lut"] for report in reports]
    assert luts[0] <= 1.02 * luts[1] and reports[0]["interface"]["beats"] == 3
    with pytest.raises(hwnn.InputError, match="--field-bits must be from 12"):
        hwnn.build(signed, out=tmp_path, field_bits=8)


@pytest.mark.parametrize("kind", ["logic", "memory", "regressor"])
def test_fields_and_packets_verify_and_cross_the_serial_link(models, readings, kind, tmp_path):
    (model, options), rows = models[kind], readings[0][:6]
    layout = {"field_bits": 16, "bus_width": 16, "packets": True, "name": "pump"}
    build = hwnn.build(model, "icebreaker", out=tmp_path, **layout, **options)
    build.verify(rows, simulator="icarus", rows=24)
    with build.simulate("icarus") as board, hwnn.connect(model, board.port) as device:
        assert device.predict(rows).tolist() == model.predict(rows).tolist()


@pytest.mark.parametrize("kind", ["logic", "mac"])
def test_the_component_has_amaranths_streams(models, readings, kind):
    (model, options), rows, answers = models[kind], readings[0][:5], []
    core = hwnn.component(model, field_bits=16, **options)

    async def bench(context):
        context.set(core.answer.ready, 1)
        for row in rows:
            data = int.from_bytes(row.astype("<i2").tobytes(), "little")
            context.set(core.sample.payload, {"data": data, "last": 1})
            context.set(core.sample.valid, 1)
            await context.tick().until(core.sample.ready)
            context.set(core.sample.valid, 0)
            (answer,) = await context.tick().sample(core.answer.payload).until(core.answer.valid)
            answers.append((answer.outputs[0], list(answer.scores)))

    simulator = Simulator(core)
    simulator.add_clock(1e-6)
    simulator.add_testbench(bench)
    simulator.run()
    indices = np.searchsorted(model.classes_, model.predict(rows))
    assert answers == list(zip(indices.tolist(), model.scores(rows).tolist(), strict=True))


@pytest.mark.parametrize(
    ("family", "part", "script"),
    [("xc7", "xc7z020clg400-1", "pump_ooc.tcl"), ("ice40", "iCE40HX8K", "pump_ooc.sh")],
)
def test_a_bare_part_gets_the_core_and_a_script(models, tmp_path, family, part, script):
    profile = tmp_path / "part.toml"
    profile.write_text(
        f'family = "{family}"\npart = "{part}"\n'
        f"[capacity]\nlut = 7000\nff = 7000\nbram = 30\ndsp = 0\n"
    )
    build = hwnn.build(models["logic"][0], profile, out=tmp_path / "out", name="pump", clock_mhz=50)
    text = (build.folder / script).read_text()
    assert "mapped/pump.v" in text and (f"-part {part}" in text and "-period 20.000" in text) == (
        family == "xc7"
    )
    assert all((f"set_{way}_delay" in text) == (family == "xc7") for way in ("input", "output"))
    assert not list(build.folder.glob("hwnn_top*")) and build.report["wrapper"] is None
    with pytest.raises(hwnn.InputError, match="that has pins"):
        build.bitstream()


@pytest.mark.parametrize(
    ("board", "mhz", "cell"),
    [
        ("arty_a7", 150, "PLLE2_BASE"),
        ("icebreaker", 36, "SB_PLL40_PAD"),
        ("ulx3s_85f", 100, "EHXPLLL"),
        ("tang_nano_9k", 54, "rPLL"),
    ],
)
def test_another_clock_comes_from_the_parts_pll(models, readings, tmp_path, board, mhz, cell):
    from hwnn.sim.board_check import check_top_level

    build = hwnn.build(models["logic"][0], board, out=tmp_path, clock_mhz=mhz, scores=False)
    assert cell in (tmp_path / "hwnn_pll.v").read_text() and build.report["clock_mhz"] == mhz
    assert "hwnn_pll.v" in json.loads(Path(tmp_path, "board.json").read_text())["sources"]
    if board == "icebreaker":
        codes = build.network.coder.encode(readings[0][:2])
        assert check_top_level(tmp_path, build.network, codes)["resent"] == 0
        with pytest.raises(hwnn.InputError, match=r"cannot make 5 MHz from 12 MHz. Nearest: 16"):
            hwnn.build(models["logic"][0], board, out=tmp_path, clock_mhz=5)
