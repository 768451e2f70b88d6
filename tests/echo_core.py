"""A stand-in model whose answer is its whole input, so that any slip in the link shows."""

import json
from dataclasses import dataclass

import numpy as np
from amaranth import Cat, Module, Mux, Signal
from amaranth.back import verilog
from amaranth.lib import wiring

from hwnn.boards import load_board
from hwnn.compiler.board_files import board_files
from hwnn.compiler.clocking import Clocking
from hwnn.compiler.report import interface_section
from hwnn.gateware.link.endpoint import core_ports
from hwnn.inputs.coder import Coder
from hwnn.network.base import Answers, Network
from hwnn.network.heads import Fields, Outputs
from hwnn.protocol.beats import Interface
from hwnn.protocol.names import CoreFiles

FINGERPRINT = "echo"


@dataclass(frozen=True, eq=False)
class EchoNetwork(Network):
    """A regression: the outputs are the codes read as signed, the scores are their complements."""

    steps = 1

    def __post_init__(self):
        """It has no layers to check."""

    @classmethod
    def of(cls, features, width=8):
        return cls(Coder.identity([width] * features), (), ())

    def lowest_read_bits(self):
        return [0] * len(self.coder.widths)

    @property
    def score_fields(self):
        return Fields(len(self.coder.widths), int(self.coder.widths[0]))

    @property
    def readout(self):
        return Outputs(Fields(self.score_fields.count, self.score_fields.width, signed=True), 0)

    def evaluate(self, codes):
        codes, size = codes.astype(np.int64), 1 << self.score_fields.width
        signed = np.where(codes >= size // 2, codes - size, codes)
        return Answers(signed, size - 1 - codes, np.zeros(len(codes), int))

    def decode(self, outputs):
        return outputs / 2

    def describe(self):
        return {}

    def codes(self, rows, seed=0):
        """Rich in the bytes that need an escape."""
        rng, shape = np.random.default_rng(seed), (rows, self.score_fields.count)
        special = rng.choice([0x7E, 0x7D, 0x5E, 0x5D, 0, 0xFF], shape)
        codes = np.where(rng.random(shape) < 0.4, special, rng.integers(1 << 16, size=shape))
        return (codes % (1 << self.score_fields.width)).astype(self.coder.code_type)


class EchoCore(wiring.Component):
    """Rests `stall` clocks after every beat. A wrong tlast or unclean padding zeroes its answer."""

    def __init__(self, interface, stall=0):
        self.interface, self.stall = interface, stall
        super().__init__({name: port.flip() for name, port in core_ports(interface).items()})

    def elaborate(self, platform):
        m, bus, beats = Module(), self.interface.bus_bits, self.interface.beats
        held, beat = Signal(bus * beats), Signal(range(beats + 1))
        rest, wrong = Signal(range(self.stall + 2)), Signal()
        sample = held[: self.interface.sample_bits]
        m.d.comb += [
            self.s_axis_tready.eq((rest == 0) & (beat != beats)),
            self.m_axis_tvalid.eq((rest == 0) & (beat == beats)),
            self.m_axis_tdata.eq(Mux(wrong | (held != sample), 0, sample)),
            self.m_axis_tuser.eq(Cat(wrong, ~sample)),
            self.m_axis_tlast.eq(1),
        ]
        with m.If(rest != 0):
            m.d.sync += rest.eq(rest - 1)
        with m.If(self.s_axis_tvalid & self.s_axis_tready):
            m.d.sync += [
                held.eq(Cat(held[bus:], self.s_axis_tdata)),
                beat.eq(beat + 1),
                rest.eq(self.stall),
                wrong.eq(wrong | (self.s_axis_tlast != (beat == beats - 1))),
            ]
        with m.If(self.m_axis_tvalid & self.m_axis_tready):
            m.d.sync += [beat.eq(0), wrong.eq(0)]
        return m


def echo_board_files(board, interface, fingerprint=FINGERPRINT, init_files=()):
    core = CoreFiles(init_files=tuple(init_files))
    return board_files(board, Clocking(board.clock_mhz), interface, fingerprint, core, core)


def write_echo_build(folder, network, *, bus_width=None, stall=0, scores=True, board=None):
    """As much of a build folder as the link's simulators read. Returns its report and interface."""
    interface = Interface.of(network, bus_width, scores)
    cycles = (stall + 1) * interface.beats
    report = {
        "name": "hwnn_core",
        "family": "xc7",
        "init_files": [],
        "resources": {"mapped": None},
        "fingerprint": FINGERPRINT,
        "interface": interface_section(network, interface),
        "timing": dict.fromkeys(
            ["latency_cycles", "interval_cycles", "worst_latency_cycles", "worst_interval_cycles"],
            cycles,
        ),
    }
    files = echo_board_files(load_board(board), interface) if board else {}
    files["hwnn_core.v"] = verilog.convert(EchoCore(interface, stall), name="hwnn_core")
    files["report.json"] = json.dumps(report)
    folder.mkdir(parents=True, exist_ok=True)
    for name, text in files.items():
        (folder / name).write_text(text)
    return report, interface
