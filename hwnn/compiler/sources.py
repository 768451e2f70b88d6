"""Every file of a build folder, as content."""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any

from hwnn.compiler import report as reports
from hwnn.compiler.board_cost import core_speed
from hwnn.compiler.board_files import board_files, part_files
from hwnn.compiler.c_model import CModel
from hwnn.compiler.circuit import PLAN, Circuit
from hwnn.compiler.clocking import Clocking, clocking
from hwnn.compiler.companions import companion_files, edition
from hwnn.compiler.design import Design
from hwnn.compiler.page import PAGE, design_page
from hwnn.compiler.report import Report
from hwnn.compiler.vhdl import WRAPPERS
from hwnn.gateware.core import Core, MappedCore
from hwnn.gateware.emit import start_verilog, start_verilog_apart
from hwnn.gateware.file_memory import Memories
from hwnn.protocol.names import Names
from hwnn.protocol.registers import RegisterMap, wrapper_name
from hwnn.store import envelope
from hwnn.store.model_file import StoredModel, fingerprint

CELLS_WORTH_A_PROCESS = 1000


def build_files(design: Design, file_layout: object = None) -> dict[str, str | bytes]:
    network, options, interface = design.network, design.options, design.interface
    clock, circuit = clocking(options), design.circuit()
    memories = Memories(options.target.family, None if options.inline else options.name)
    registers = RegisterMap(interface, network, fingerprint(network))
    with _no_collection():
        modules = _start_modules(circuit, memories, registers)
        report = _report(design, circuit, clock, sorted(memories.files), registers.fingerprint)
        if file_layout:  # so that `encode` and `verify` pick the same columns as `predict`
            report["file_layout"] = file_layout
        files = memories.files | {PLAN: circuit.plan_text()}
        if options.board:
            core, fit = reports.core_files(report), (options.board, clock)
            portable = reports.core_files(report, portable=True)
            files |= (
                board_files(*fit, interface, registers.fingerprint, core, portable)
                if options.has_top
                else part_files(*fit, core)
            )
        report["edition"], report["files"] = edition(), sorted([*modules, *files])
        files |= companion_files(network, report)
        files |= {reports.REPORT: reports.report_text(report), PAGE: design_page(report, network)}
    stored = StoredModel("network", {}, {"network_": network})
    return {
        **files,
        **{name: written() for name, written in modules.items()},
        reports.NETWORK: envelope.wrap(stored.to_payload()),
    }


@contextmanager
def _no_collection() -> Iterator[None]:
    """Amaranth makes millions of objects and frees none, so collecting only takes time."""
    collecting = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if collecting:
            gc.enable()


def _start_modules(
    circuit: Circuit, memories: Memories, registers: RegisterMap
) -> dict[str, Callable[[], str]]:
    plan, interface, options = circuit.plan, circuit.interface, circuit.options
    names = Names(options.name)
    modules = {}
    if netlist := plan.netlist():
        mapped = partial(MappedCore, netlist, interface, memories.family.name)
        if len(netlist.cells) > CELLS_WORTH_A_PROCESS:
            modules[names.mapped] = start_verilog_apart(mapped, names.core)
        else:
            modules[names.mapped] = start_verilog(mapped(), names.core)
    modules[names.portable] = start_verilog(Core(plan, interface, memories), names.core)
    if options.bus:
        outer, wrapper = wrapper_name(names.core, options.bus), WRAPPERS[options.bus]
        modules[f"{outer}.v"] = start_verilog(wrapper(names.core, registers), outer, names.core)
    return modules


def _report(
    design: Design, circuit: Circuit, clock: Clocking, init_files: list[str], fingerprinted: str
) -> Report:
    candidate, options, target = design.candidate, design.options, design.options.target
    formula, cost = reports.FORMULA | {"part": target.board.part}, candidate.cost.as_dict()
    stages = {name: part.as_dict() for name, part in candidate.stages.items()}
    mapped, wrapper = None, design.wrapper_cost.as_dict() | formula
    if netlist := circuit.plan.netlist():
        carry = target.family.fabric.count_carries(netlist)
        placed = {"carry": carry, "occupied": design.placed_cost.lut}
        mapped = cost | placed | formula | {"source": "mapped"}
    timing = reports.timing_section(candidate.timing, design.interface.beats)
    predicted: dict[str, Any] = {"source": "formula", "core": core_speed(timing, clock.mhz)}
    if fmax := circuit.plan.describe().get("estimated_fmax_mhz"):
        predicted["core_at_fmax"] = core_speed(timing, fmax)
    return {
        "format": reports.FORMAT,
        "name": options.name,
        "board": options.board.name if options.board else None,
        "architecture": candidate.architecture,
        "fits": design.fits,
        "part": target.board.part,
        "family": target.board.family,
        "clock_mhz": clock.mhz,
        "capacity": target.board.capacity,
        "timing": timing,
        "predicted": predicted,
        "resources": {
            "estimate": cost | formula | {"stages": stages},
            "mapped": mapped,
            "synthesis": None,
            "routed": None,
        },
        "wrapper": {"estimate": wrapper} if options.has_top else None,
        "other_choices": [
            {"interval_cycles": other.timing.interval, "latency_cycles": other.timing.latency}
            | other.cost.as_dict()
            for other in design.others
        ],
        "to_make_smaller": candidate.advice,
        "notes": list(_notes(design, circuit, clock)),
        "model": design.network.describe(),
        "fingerprint": fingerprinted,
        "options": options.as_dict(),
        "interface": reports.interface_section(design.network, design.interface),
        "plan": circuit.plan.describe(),
        "init_files": init_files,
        "c_model": CModel(options.name, design.network, design.interface).memory(),
    }


def _notes(design: Design, circuit: Circuit, clock: Clocking) -> Iterator[str]:
    """Where the build is not what its user may have expected."""
    options, luts = design.options, design.candidate.cost.as_dict()["lut"]
    budget, size = options.budget, options.target.lut_size
    if budget and budget.lut_size not in (None, size):
        yield (
            f"The model's lut_budget of {budget.luts:,} counts {budget.lut_size}-input LUTs. In "
            f"the {size}-input LUTs of {options.target.family.title}, the core takes {luts:,}."
        )
    elif budget and luts > budget.luts:
        yield (
            f"The core takes {luts:,} LUTs. The model's lut_budget of {budget.luts:,} is for a "
            "plain --no-scores core, on the board that it was trained for."
        )
    fmax = circuit.plan.describe().get("estimated_fmax_mhz")
    if options.board and fmax is not None and fmax < clock.mhz:
        yield (
            f"This pipeline is predicted to reach {fmax} MHz, and the clock is {clock.mhz:g} MHz. "
            + ("Raise --latency, or give" if options.latency else "Give")
            + " a lower --clock-mhz."
        )
