"""A planned circuit, and the file in which a build folder keeps its plan."""

import json
from dataclasses import dataclass
from pathlib import Path

from hwnn.compiler.folder import altered_files
from hwnn.compiler.loadable import contents_for, reloading_of, word_map
from hwnn.compiler.options import Options
from hwnn.compiler.report import Report, interface_of
from hwnn.cores.architecture import architecture
from hwnn.errors import InputError
from hwnn.gateware.core import Core
from hwnn.gateware.file_memory import Memories
from hwnn.gateware.plan import EnginePlan, Plan
from hwnn.layers.frames.chains import for_hop
from hwnn.netlist.engine_shell import engine_shell
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.registers import RegisterMap
from hwnn.protocol.words import Contents, WordMap
from hwnn.store.model_file import fingerprint

PLAN = "plan.json"


@dataclass(frozen=True)
class Circuit:
    """A network with every choice made. It knows no prices."""

    network: Network
    options: Options
    interface: Interface
    plan: Plan
    as_built: bool = True  # False where the plan is a folder's, but its pipeline would now differ

    def core(self) -> Core:
        """For Amaranth itself, so with the tables inside it."""
        if not self.as_built:
            raise InputError(
                "This folder is from an earlier hwnn, whose pipeline Amaranth's simulator cannot "
                "make again. Use Icarus Verilog or Verilator, or build the model again."
            )
        return Core(self.plan, self.interface, Memories(self.options.target.family))

    def plan_text(self) -> str:
        return json.dumps(self.plan.stored(), default=lambda number: number.item()) + "\n"

    def contents_for(self, network: Network) -> Contents:
        return contents_for(self.network, self.plan, network)


def load_writes(circuit: Circuit, network: Network) -> list[tuple[int, int]]:
    """The (mem_address, mem_wdata) pairs that put `network` in a reloadable circuit."""
    words = circuit.interface.words
    assert words is not None
    packed = words.pack(circuit.contents_for(network))
    data = (int.from_bytes(word.tobytes(), "little") for word in packed)
    registers = RegisterMap(circuit.interface, network, fingerprint(network))
    return [*zip(words.addresses().tolist(), data, strict=True), *registers.id_writes()]


def built_circuit(folder: Path, network: Network, report: Report) -> Circuit:
    """The circuit that a folder holds, whatever this hwnn would plan for the same model."""
    options, interface = Options.from_dict(report["options"]), interface_of(report)
    target, core = options.target, architecture(report["architecture"])
    planned = for_hop(network, options.hop)
    if options.reloadable:
        planned = reloading_of(network, target).with_room(network, options.learning)

    def of(plan: Plan) -> Circuit:
        latency = plan.timing.latency
        if network.least_lead and isinstance(plan, EnginePlan):
            fabric = target.family.fabric
            latency += engine_shell(planned, interface, fabric, options.reloadable).latency
        as_built = latency == report["timing"]["latency_cycles"]
        return Circuit(network, options, interface, plan, as_built)

    if report["format"] > 1:
        if PLAN in altered_files(folder):
            raise InputError(f"{folder / PLAN} is missing or has changed. Build the model again.")
        stored = json.loads((folder / PLAN).read_text("utf-8"))
        return of(core.restore(planned, target, interface, stored))
    if interface.words:
        for plan in core.reloading.recovered(planned, target, report):
            if word_map(network, plan, options.learning) == interface.words:
                return of(plan)
        raise InputError(f"No circuit matches the report in {folder}. Build the model again.")
    raise InputError(
        f"{folder} is from an earlier hwnn and keeps no plan, which Amaranth's simulator needs. "
        "Use Icarus Verilog or Verilator, or build the model again."
    )


def reloadable_circuit(folder: Path, network: Network, report: Report) -> tuple[Circuit, WordMap]:
    if (words := interface_of(report).words) is None:
        raise InputError(
            f"{folder} has fixed tables. Build it again with --reloadable or --learning."
        )
    return built_circuit(folder, network, report), words
