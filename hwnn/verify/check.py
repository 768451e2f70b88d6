"""Verify a build folder: choose vectors, simulate, and judge what came out."""

import logging
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from pathlib import Path
from typing import Any

import numpy as np

from hwnn.compiler.circuit import built_circuit
from hwnn.compiler.report import Report, core_forms, interface_of
from hwnn.errors import CheckFailed, InputError
from hwnn.kernels.chunks import row_chunks
from hwnn.network.base import ANSWER_CELLS, Answers, Network
from hwnn.network.coverage import entries_hit
from hwnn.protocol.beats import Interface
from hwnn.protocol.registers import RegisterMap
from hwnn.targets import families
from hwnn.toolchain import c_compiler
from hwnn.verify import simulate, vectors
from hwnn.verify.bus import check_bus
from hwnn.verify.c_model import check_c_model
from hwnn.verify.files import check_files
from hwnn.verify.judge import Judge
from hwnn.verify.script import Script, stressed_count, write_script, write_stream_script
from hwnn.verify.simulate import Subject
from hwnn.verify.word_port import Reloaded, check_reloading

log = logging.getLogger(__name__)

LONG_SECONDS = 30
# Generated vectors are thinned to about this much simulation, but never below FEWEST_GENERATED
# answers or one vector of each group. With a hop, a vector gives several answers.
GENERATED_SECONDS = {"icarus": 45, "verilator": 20, "amaranth": 8}
FEWEST_GENERATED = 32
MIXTURE_SECONDS = 0.5
NO_COMPILER = "The C model was not run, since there is no cc, gcc or clang on PATH."
SEARCHED_LUTS = 3000  # a search for a larger core's LUT entries would get too few generations
FEWEST_SEARCHED = 200  # with fewer --rows, next to none of what that search finds would be played


@dataclass(frozen=True)
class Verification:
    """What a successful check covered."""

    simulator: str
    rows: int  # the user's
    generated: dict[str, int]  # vectors, by what they aim at
    bleached: int  # rows and vectors on which bleaching raised its threshold
    entries_hit: int | None  # of a RAM network's stored entries
    entries: int | None
    latency_cycles: int  # the least and the most that were measured
    worst_latency_cycles: int
    cycles: int
    seconds: float
    reloaded: Reloaded | None = None
    mapped: bool = False  # whether the mapped core was simulated too
    bus_accesses: int = 0  # through the bus wrapper
    notes: list[str] = field(default_factory=list)  # on files that are not as they were built
    c_model: bool = False  # whether NAME_model.h was compiled and run too

    @property
    def checked_files(self) -> bool:
        return self.simulator != "amaranth"

    def summary(self) -> str:
        groups = ", ".join(f"{name}: {count}" for name, count in self.generated.items() if count)
        latency = sorted({self.latency_cycles, self.worst_latency_cycles})
        lines = [
            f"Verified {self.rows} rows and {sum(self.generated.values())} generated vectors "
            f"({groups}) with {self.simulator}: every output matches the model.",
            f"Latency {' to '.join(map(str, latency))} cycles, as planned.",
        ]
        if self.mapped:
            lines.append("The mapped core gives the same answers, on Yosys's models of its cells.")
        if self.c_model:
            lines.append("The C model gives the same answers and scores.")
        if self.bus_accesses:
            lines.append(f"The bus wrapper answers {self.bus_accesses:,} accesses rightly.")
        if self.entries:
            lines.append(
                f"The rows read {self.entries_hit} of {self.entries} table entries"
                + (f"; {self.bleached} needed bleaching." if self.bleached else ".")
            )
        if port := self.reloaded:
            learned = f" Taught {port.taught} rows, and read {port.read:,} words back."
            lines.append(
                f"Reloaded {port.written:,} words, and {port.answers} more answers match."
                + (learned if port.taught else "")
            )
        if not self.checked_files:
            lines.append(
                "Amaranth's simulator checked the design, not the emitted files. "
                "Icarus Verilog or Verilator checks those."
            )
        return "\n".join([*lines, *self.notes])


def verify(
    folder: Path,
    network: Network,
    report: Report,
    X: Any = None,
    *,
    simulator: str | None = None,
    rows: int | None = None,
    waves: Path | None = None,
) -> Verification:
    started, interface = time.monotonic(), interface_of(report)
    if rows is not None and rows < 1:
        raise InputError(f"--rows must be 1 or more, not {rows}: checking nothing proves nothing.")
    simulated = [core.verilog for core in core_forms(report)]
    for name in simulated:
        if not (folder / name).is_file():
            raise CheckFailed(f"{name} is missing from {folder}. Build the model again.")
    allowed = simulate.available(simulator)
    files = check_files(folder, network, report, [] if allowed == ["amaranth"] else simulated)
    given = [] if X is None else [network.coder.encode(X)[:rows]]
    if given and not len(given[0]):
        raise InputError("The data has no rows to check.")
    user_rows = len(given[0]) if given else 0
    one_clock = report["architecture"] == "logic" and interface.beats == 1
    small = report["resources"]["estimate"]["lut"] <= simulate.OPTIMISED_LUTS
    optimised = not one_clock or (small and user_rows >= simulate.OPTIMISED_ROWS)
    subjects = [
        Subject(folder, core, interface, family, optimised)
        for core, family in core_forms(report).items()
    ]
    subjects = subjects[:1] if allowed == ["amaranth"] else subjects
    simulator, groups = _choose(allowed, subjects, network, report, given, rows)

    codes = np.vstack([*given, *groups.values()])
    aims = [name for name, group in groups.items() for _ in group]

    def name_of(answer: int) -> str:
        vector, hops = divmod(answer, interface.hops_a_window)
        index, later = vector - user_rows, (f"the window {hops} hop(s) after " if hops else "")
        return later + (
            f"row {vector} (counted from 0)"
            if index < 0
            else f"generated row {index} ({aims[index]})"
        )

    timing = report["timing"]
    golden, script = _golden_and_script(network, interface, codes, timing)
    altered = ", ".join(files.altered)
    circuit = cache(lambda: built_circuit(folder, network, report))

    def play(content: bytes, subject: Subject = subjects[0]) -> str:
        shown = waves if subject is subjects[0] else None
        return simulate.simulate(simulator, subject, content, lambda: circuit().core(), shown)

    def judged(subject: Subject) -> tuple[str, np.ndarray]:
        judge = Judge(interface, timing, golden, name_of, inner_scores=not subject.family)
        try:
            trace = play(script.content, subject)
            return trace, judge.judge(script, trace)
        except CheckFailed as failure:
            where = f"In {subject.core.verilog}: " if subject.family else ""
            raise CheckFailed(f"{where}{failure}") from None

    has_c = "c_model" in report and not any(name.endswith(".h") for name in files.altered)
    compiler = c_compiler.find_compiler() if has_c else None

    def run_c_model(compiler: str) -> None:
        def row_name(row: int) -> str:
            return name_of(row * interface.hops_a_window)

        check_c_model([compiler], folder, report["name"], network, interface, codes, row_name)

    try:
        with ThreadPoolExecutor(len(subjects) + 1) as pool:
            others: list[Future] = [pool.submit(judged, subject) for subject in subjects[1:]]
            others += [pool.submit(run_c_model, compiler)] if compiler else []
            trace, latencies = judged(subjects[0])
            for other in others:
                other.result()
        if bus := simulator != "amaranth" and report["options"].get("bus"):
            registers = RegisterMap(interface, network, report["fingerprint"])
            accesses = check_bus(simulator, subjects[0], bus, registers, circuit, codes, timing)
        reloaded = None
        for subject in subjects if interface.words else ():
            own = partial(play, subject=subject)
            reloaded = check_reloading(circuit(), timing, codes, own, not subject.family)
    except CheckFailed as failure:
        if altered:
            raise CheckFailed(
                f"{failure}\nMissing or changed since the build: {altered}."
            ) from None
        raise
    if altered:
        raise CheckFailed(
            f"Missing or changed since the build: {altered}. None of the {len(codes)} rows showed "
            f"it under {simulator}, but other inputs may. Build the model again."
        )
    coverage = entries_hit(network, codes)
    return Verification(
        simulator,
        user_rows,
        {name: len(group) for name, group in groups.items()},
        int(np.count_nonzero(golden.raises)),
        coverage[0],
        coverage[1],
        int(latencies.min()),
        int(latencies.max()),
        int(trace.rsplit(maxsplit=1)[1]),
        round(time.monotonic() - started, 3),
        reloaded,
        len(subjects) > 1,
        accesses if bus else 0,
        files.notes() + ([NO_COMPILER] if has_c and not compiler else []),
        bool(compiler),
    )


def _golden_and_script(
    network: Network, interface: Interface, codes: np.ndarray, timing: dict[str, int]
) -> tuple[Answers, Script]:
    """With a hop the vectors make one stream, and the windows between them are checked too."""
    latencies = timing["latency_cycles"], timing["worst_latency_cycles"]
    if not interface.hop:
        return network.evaluate(codes), write_script(interface, codes, *latencies)
    stream = interface.stream_of(codes)
    windows = interface.stream_windows(stream)
    chunks = row_chunks(len(windows), windows.shape[1], ANSWER_CELLS)
    parts = zip(*(network.evaluate(windows[rows]) for rows in chunks), strict=True)
    script = write_stream_script(interface, stream, latencies[0])
    return Answers(*map(np.concatenate, parts)), script


def _choose(
    allowed: list[str],
    subjects: list[Subject],
    network: Network,
    report: Report,
    given: list[np.ndarray],
    rows: int | None,
) -> tuple[str, dict[str, np.ndarray]]:
    """The simulator that would finish first, and the generated vectors that it has time for."""
    timing, estimate = report["timing"], report["resources"]["estimate"]
    size, interface = estimate["lut"] + 40 * estimate["dsp"], subjects[0].interface

    def seconds(simulator: str, parts: list[np.ndarray]) -> float:
        count = sum(map(len, parts))
        cycles = (count + 3 * stressed_count(count)) * timing["interval_cycles"]
        if interface.hop:
            cycles = cycles * interface.hops_a_window * interface.hop // interface.steps
        if timing["cycles_per_raise"]:
            raises = sum(int(network.evaluate(part).raises.sum()) for part in parts if len(part))
            cycles += raises * timing["cycles_per_raise"]
        if interface.words:  # a second run, with every word written twice and perhaps read twice
            cycles = 2 * cycles + (4 if interface.words.learns else 2) * len(
                interface.words.addresses()
            )
        return simulate.seconds(simulator, subjects[-1], size, cycles, count)

    logic = None
    if (
        (family := subjects[-1].family)
        and "argmax_ways" in report["plan"]
        and not interface.words
        and size <= SEARCHED_LUTS
        and (rows or FEWEST_SEARCHED) >= FEWEST_SEARCHED
    ):
        logic = vectors.Logic(interface, families()[family].fabric, report["plan"]["argmax_ways"])
    groups = vectors.thin(vectors.generate(network, logic, rows), rows or vectors.MOST_VECTORS)
    simulator = min(allowed, key=lambda name: seconds(name, [*given, *groups.values()]))
    needed = seconds(simulator, list(groups.values())) - simulate.seconds(
        simulator, subjects[-1], size
    )
    if rows is None and needed > GENERATED_SECONDS[simulator]:
        affordable = sum(map(len, groups.values())) * GENERATED_SECONDS[simulator] / needed
        fewest = max(FEWEST_GENERATED // interface.hops_a_window, len(groups))
        groups = vectors.thin(groups, max(fewest, int(affordable)))
    elif rows is None:  # what the aims leave out, many quick vectors may still find
        each = needed / sum(map(len, groups.values()))
        groups["mixtures"] = vectors.mixtures(network, groups, int(MIXTURE_SECONDS / each))
    if (expected := seconds(simulator, [*given, *groups.values()])) > LONG_SECONDS:
        log.info("This may take %.0f s with %s. A lower --rows checks fewer.", expected, simulator)
    return simulator, groups
