"""Prove a build folder: each form of its core against the network, and its handshake."""

import csv
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from hwnn.boolean.graph import CASES, Graph, Literal, Word
from hwnn.compiler.report import Report, core_forms, interface_of
from hwnn.errors import CheckFailed
from hwnn.netlist.builder import Builder
from hwnn.netlist.one_clock import lower_into
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.targets import families
from hwnn.toolchain.yosys import flat_module
from hwnn.verify.files import check_files
from hwnn.verify.proof import handshake, specification
from hwnn.verify.proof.design import WORD_CELLS, Design, Run
from hwnn.verify.proof.landmarks import Landmarks
from hwnn.verify.proof.solver import Solver, Undecided

MOST_SECONDS = 1800
SETTLING_LEVELS = 8  # a LUT takes in no deeper tree of small tables


@dataclass(frozen=True)
class Proof:
    """What was proved, one statement for each file and property."""

    proved: list[str]
    seconds: float
    notes: list[str]  # on files that are not as they were built

    def summary(self) -> str:
        return "\n".join(["Proved:", *(f"  {statement}" for statement in self.proved), *self.notes])


class PartlyProved(CheckFailed):
    """The handshake was proved, but not that the core equals the model."""

    def __init__(self, message: str, proved: list[str]) -> None:
        super().__init__(message)
        self.proved = proved


def prove(folder: Path, network: Network, report: Report, seconds: float = MOST_SECONDS) -> Proof:
    started, interface, timing = time.monotonic(), interface_of(report), report["timing"]
    forms = core_forms(report)
    whole = report["architecture"] == "logic" and not interface.words
    solver, proved = Solver(Graph(), seconds), []
    read = {name for core in forms for name in core.all if whole}
    if (files := check_files(folder, network, report, read)).altered:
        raise CheckFailed(f"Missing or changed since the build: {', '.join(files.altered)}.")
    with ThreadPoolExecutor(len(forms)) as pool:
        modules = [pool.submit(flat_module, folder, *form, WORD_CELLS) for form in forms.items()]
        claim = _Equivalence(network, report, solver) if whole else None
        for core, module in zip(forms, modules, strict=True):
            design = Design(module.result(), solver.graph)
            widths = {"clk": 1, "rst": 1} | {n: port.bits for n, port in interface.ports.items()}
            if {name: len(wires) for name, wires in design.ports.items()} != widths:
                raise CheckFailed(f"The ports of {core.verilog} are not those of report.json.")
            for statement, broken in (
                handshake.of_one_clock(design, interface, timing["latency_cycles"])
                if whole and interface.beats == 1
                else handshake.of_any_core(design, interface, timing)
            ):
                if solver.example(broken) is not None:
                    raise CheckFailed(f"This does not hold of {core.verilog}: {statement}.")
                proved.append(f"{core.verilog}: {statement}")
            if claim is None:
                continue
            if (codes := claim.counterexample(design, timing["latency_cycles"])) is not None:
                raise CheckFailed(f"{core.verilog} {_explained(folder, network, codes)}")
            proved.append(
                f"{core.verilog}: equals the model on every input"
                + (" that is sent after a reset, without a pause" if interface.beats > 1 else "")
            )
    proof = Proof(proved, round(time.monotonic() - started, 3), files.notes())
    if not whole:
        raise PartlyProved(
            f"Not proved: that this {report['architecture']} core equals the model. Only a fixed "
            f"logic core can be; leave out --prove to simulate this one.\n{proof.summary()}",
            proved,
        )
    return proof


class _Equivalence:
    """A symbolic sample, and what the ports must show for it."""

    def __init__(self, network: Network, report: Report, solver: Solver) -> None:
        self.solver, self.graph, self.interface = solver, solver.graph, interface_of(report)
        self.codes = _symbolic_codes(self.graph, self.interface)
        signs = zip(self.codes, self.interface.signed, strict=True)
        self.words = [bit for (*low, top), signed in signs for bit in (*low, top ^ signed)]
        builder = Builder(families()[report.get("family", "xc7")].fabric)
        builder.sums, ways = [], report["plan"].get("argmax_ways", 2)
        lower_into(builder, network, self.interface, ways)
        self.landmarks = Landmarks(solver, builder, self.words, ways)
        outputs, scores = specification.answer(self.landmarks, network, self.codes)
        padding = (
            outputs[-1] if self.interface.outputs.signed and self.interface.extends_sign else 0
        )
        self.answer = outputs + [padding] * (self.interface.output_bits - len(outputs))
        self.answer += scores if self.interface.scores_on_port else []

    def counterexample(self, design: Design, latency: int) -> np.ndarray | None:
        """Codes for which the design's answer is wrong."""
        graph, interface = self.graph, self.interface
        placed = dict(zip(interface.places, self.words, strict=True))
        bits = [placed.get(at) or graph.variable() for at in range(8 * interface.sample_bytes)]
        # With one beat there is no count of beats to reset, so the proof starts from any state.
        schedule: list[Any] = [{"rst": [1]}] if interface.beats > 1 else []
        for start in range(0, len(bits), interface.bus_bits):
            beat = {"s_axis_tdata": bits[start : start + interface.bus_bits], "s_axis_tvalid": [1]}
            if start + interface.bus_bits < len(bits):
                beat["s_axis_tlast"] = [0]
            schedule.append(handshake.FLOWING | beat)
        schedule += [handshake.FLOWING] * latency
        run, end = Run(design, schedule.__getitem__, self._settle), len(schedule) - 1
        shown = run.port("m_axis_tdata", end) + run.port("m_axis_tuser", end)[1:]
        wrong = graph.any([graph.differ(shown, self.answer), run.bit("m_axis_tvalid", end) ^ 1])
        if not graph.cases(wrong):
            if (example := self.solver.example(wrong, [*shown, *self.answer])) is None:
                return None
            graph.add_case(example)
        case = graph.cases(wrong).bit_length() - 1
        return np.array([_value_in(graph, code, case) for code in self.codes])

    def _settle(self, net: int, literal: Literal) -> Literal:
        """The netlist's function in place of the file's, once they are proved equal."""
        twin = self.landmarks.nets.get(net, literal)
        if self.graph.cases(twin) == self.graph.cases(literal):
            with suppress(Undecided):
                if (example := self.solver.difference([literal], [twin], SETTLING_LEVELS)) is None:
                    return twin
                self.graph.add_case(example)
        return literal


def _symbolic_codes(graph: Graph, interface: Interface) -> list[Word]:
    """In its cases a code is often at an end of its range, so that few comparisons stay still."""
    random, codes = np.random.default_rng(0), []
    for width in interface.feature_bits:
        values = np.clip(random.integers(-1 << width, 2 << width, CASES), 0, (1 << width) - 1)
        values[::2] = random.integers(0, 1 << width, CASES // 2)
        planes = (np.packbits(values >> place & 1).tobytes() for place in range(width))
        codes.append([graph.variable(int.from_bytes(plane)) for plane in planes])
    return codes


def _value_in(graph: Graph, word: Sequence[Literal], case: int) -> int:
    return sum((graph.cases(bit) >> case & 1) << place for place, bit in enumerate(word))


def _explained(folder: Path, network: Network, codes: np.ndarray) -> str:
    coder, path = network.coder, folder / "logs" / "counterexample.csv"
    row = coder.readings(codes)
    if not np.array_equal(coder.encode(np.array([row], object))[0], codes):
        words = (codes + coder.lowest_words).tolist()
        return f"differs from the model on words that no reading gives: {words}."
    with path.open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([coder.names, row] if coder.names else [row])
    return f"differs from the model on the row in {path}. `hwnn verify --data` replays it."
