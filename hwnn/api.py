"""The Python face of the command line: save, load, build, and what a build can do."""

import os
from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING, Any

from hwnn.boards import Board, load_board
from hwnn.errors import InputError
from hwnn.models import kinds
from hwnn.netlist.cost import Cost
from hwnn.network.base import Network
from hwnn.protocol.beats import Interface
from hwnn.protocol.bits import hex_lines
from hwnn.protocol.names import DEFAULT_NAME
from hwnn.store.model_file import StoredModel, fingerprint, read_model, write_model

if TYPE_CHECKING:
    from hwnn.compiler.board_routing import Routed
    from hwnn.compiler.options import Options
    from hwnn.gateware.streams import StreamCore
    from hwnn.host.device import Device
    from hwnn.sim.board_server import SimulatedBoard
    from hwnn.verify.check import Verification
    from hwnn.verify.proof.prove import Proof

PathLike = str | os.PathLike[str]
ROWS_A_CHUNK = 4096


def save(model: Any, path: PathLike) -> None:
    """Write a fitted model to a file. If that fails, any earlier file stays whole."""
    write_model(kinds.to_stored(model), path)


def load(path: PathLike) -> Any:
    """Open a model file. Nothing in the file is ever run."""
    return kinds.from_stored(read_model(path))


def build(
    model: Any,
    board: PathLike | Board | None = None,
    *,
    out: PathLike | None = None,
    arch: str | None = None,
    bus_width: int | None = None,
    interval: int | None = None,
    latency: int | None = None,
    clock_mhz: float | None = None,
    max_luts: int | None = None,
    scores: bool = True,
    reloadable: bool = False,
    learning: bool = False,
    name: str = DEFAULT_NAME,
    inline: bool = False,
    field_bits: int | None = None,
    packets: bool = False,
    bus: str | None = None,
    hop: int | None = None,
) -> "Build":
    """Compile a fitted estimator, a model file or a network into a build folder.

    Without `board` the folder holds the core alone. Without `out` it is
    `rtl_out/<model>_<board>`. Raises DoesNotFit, before any slow step, if the board is too small.
    The other keywords are the options of `hwnn build`.
    """
    asked = {key: value for key, value in locals().items() if key not in ("model", "out")}
    from hwnn.compiler.design import Design
    from hwnn.compiler.folder import check_destination, written_build
    from hwnn.compiler.sources import build_files

    stored, options = _request(model, **asked)
    if out is None:
        stem = Path(model).stem if isinstance(model, str | os.PathLike) else stored.kind
        out = Path("rtl_out", f"{stem}_{options.board.name if options.board else 'core'}")
    check_destination(Path(out))
    design = Design.of(stored.fitted["network_"], options)
    design.require_fit()
    files = build_files(design, stored.fitted.get("file_layout_"))
    with written_build(Path(out), files):
        return Build(out)


def component(model: Any, **options: Any) -> "StreamCore":
    """The core as an Amaranth component with the streams `sample` and `answer`.

    It takes those keywords of `build` that shape the circuit, `board` among them.
    """
    from hwnn.compiler.design import Design
    from hwnn.gateware.streams import StreamCore

    if about_files := sorted(options.keys() & {"out", "bus"}):
        raise InputError(f"A component has streams and no files, so it takes no {about_files[0]}.")
    stored, checked = _request(model, **options)
    design = Design.of(stored.fitted["network_"], checked)
    design.require_fit()
    return StreamCore(design.circuit().core(), design.interface)


def _request(
    model: Any, board: PathLike | Board | None = None, **options: Any
) -> tuple[StoredModel, "Options"]:
    from hwnn.compiler.options import Options

    checked = Options(None if board is None else load_board(board), **options)
    stored = kinds.with_network(model)
    return stored, planned_options(stored, checked)


def planned_options(stored: StoredModel, options: "Options") -> "Options":
    """The user's options with what the model adds, for a build and for a study's costs alike."""
    from hwnn.compiler.options import Budget

    budget = kinds.lut_budget(stored)
    return replace(options, budget=budget and Budget(*budget))


def connect(
    model: Any, port: PathLike, *, build: "Build | PathLike | None" = None, **options: Any
) -> "Device":
    """The board on a serial port, if it holds `model`. Options: `baud`, and `timeout` in seconds.

    With the reloadable `build` that it runs, the board also has `load`, `partial_fit` and
    `read_model`, and may hold another model until it is asked.
    """
    from hwnn.host.device import Device

    if build is not None:
        from hwnn.reloadable_board import ReloadableDevice

        made = build if isinstance(build, Build) else Build(build)
        return ReloadableDevice(os.fspath(port), made, model, **options)
    stored = kinds.with_network(model)
    network, shape = stored.fitted["network_"], stored.fitted.get("target_shape_")
    options |= {"labels": kinds.answer_labels(stored), "target_shape": shape}
    return Device(os.fspath(port), network, fingerprint(network), **options)


class Build:
    """A build folder."""

    def __init__(self, folder: PathLike) -> None:
        from hwnn.compiler.report import read_report

        self.folder = Path(folder)
        self.report = read_report(self.folder)
        self._home = self.folder.absolute()  # still right after the program changes directory

    def __repr__(self) -> str:
        return f"Build({str(self.folder)!r})"

    @cached_property
    def network(self) -> Network:
        """The model that the folder was built from."""
        from hwnn.compiler.report import NETWORK

        network = read_model(self._home / NETWORK).network
        if network is None or fingerprint(network) != self.report["fingerprint"]:
            raise InputError(
                f"{self.folder / NETWORK} is not the network that was built. Build again."
            )
        return network

    @property
    def interface(self) -> Interface:
        """How samples and answers are laid out on the core's ports."""
        from hwnn.compiler.report import interface_of

        interface = interface_of(self.report)
        if list(interface.feature_bits) != self.network.coder.widths.tolist():
            raise InputError(f"The report in {self.folder} is not its network's. Build again.")
        return interface

    def encode(self, X: Any) -> Iterator[str]:
        """The rows as input beats, one hex number each."""
        codes, interface = self.network.coder.encode(X), self.interface
        for start in range(0, len(codes), ROWS_A_CHUNK):
            beats = interface.pack(codes[start : start + ROWS_A_CHUNK])
            yield from hex_lines(beats.reshape(-1, beats.shape[2]), interface.bus_bits)

    def words(self, model: Any) -> list[tuple[int, int]]:
        """The (mem_address, mem_wdata) pairs that put `model` in this reloadable core."""
        from hwnn.compiler.circuit import load_writes, reloadable_circuit

        circuit, _ = reloadable_circuit(self._home, self.network, self.report)
        return load_writes(circuit, kinds.with_network(model).fitted["network_"])

    def image(self, model: Any) -> bytes:
        """The file from which this core's C driver loads `model`, through the bus."""
        from hwnn.protocol.image import image
        from hwnn.protocol.registers import RegisterMap

        network, writes = kinds.with_network(model).fitted["network_"], self.words(model)
        registers = RegisterMap(self.interface, network, fingerprint(network))
        if not registers.loads_id:
            raise InputError(
                f"{self.folder} has no registers to load an image through. Build it again with "
                "--reloadable and --bus, or write the words to the mem_ ports."
            )
        return image(registers, writes)

    def header(self, model: Any, *, c_model: bool = False) -> str:
        """This reloadable core's NAME.h for `model`, or with `c_model` its NAME_model.h."""
        from hwnn.compiler.circuit import reloadable_circuit
        from hwnn.compiler.companions import headers
        from hwnn.compiler.report import interface_section

        network = kinds.with_network(model).fitted["network_"]
        circuit, _ = reloadable_circuit(self._home, self.network, self.report)
        circuit.contents_for(network)  # refuses a model that the circuit cannot hold
        report = self.report.copy()
        report["interface"] = interface_section(network, circuit.interface)
        return headers(network, report)[report["name"] + ("_model.h" if c_model else ".h")]

    def prove(self, *, junit: PathLike | None = None) -> "Proof":
        """Prove that a `logic` core's files equal the model on every input, or raise."""
        from hwnn.compiler.folder import tool_outputs
        from hwnn.verify.junit import with_junit

        def check() -> "Proof":
            if find_spec("pysat") is None:
                raise InputError('A proof needs a SAT solver. Run: pip install "hwnn[prove]"')
            from hwnn.verify.proof.prove import prove

            with tool_outputs(self._home):
                return prove(self._home, self.network, self.report)

        return with_junit(check, self._home.name, Path(junit)) if junit else check()

    def verify(
        self,
        X: Any = None,
        *,
        simulator: str | None = None,
        rows: int | None = None,
        waves: bool = False,
        junit: PathLike | None = None,
    ) -> "Verification":
        """Simulate `X` and generated vectors. Raises CheckFailed on the first wrong bit.

        `rows` caps both. With `waves`, the folder's logs/ gets waves.fst or waves.vcd.
        """
        from hwnn.compiler.folder import tool_outputs
        from hwnn.verify.check import verify
        from hwnn.verify.junit import with_junit

        logs = self._home / "logs"

        def check() -> "Verification":
            if waves:
                logs.mkdir(exist_ok=True)
            with tool_outputs(self._home):
                return verify(
                    self._home,
                    self.network,
                    self.report,
                    X,
                    simulator=simulator,
                    rows=rows,
                    waves=logs if waves else None,
                )

        return with_junit(check, self._home.name, Path(junit)) if junit else check()

    def synthesize(self, *, portable: bool = True) -> Cost:
        """Add Yosys's count of the core to the report. Raises DoesNotFit past the board.

        Of a mapped core, `portable` also counts the portable file, as another flow would see it.
        """
        from hwnn.compiler.synthesis import synthesize

        return synthesize(self._home, self.report, portable=portable)

    def bitstream(self) -> "Routed":
        """Route the core and its link, and add that to the report. Missed timing raises."""
        from hwnn.compiler.board_routing import bitstream

        return bitstream(self._home, self.report, self.interface)

    def route_core(self) -> "Routed":
        """Route the core between registers, without the link, for its own Fmax."""
        from hwnn.compiler.board_routing import route_core

        return route_core(self._home, self.report, self.interface)

    def program(self, *, flash: bool = False) -> Path:
        """Load the bitstream onto the board, with openFPGALoader."""
        from hwnn.toolchain.bitstream import program

        return program(self._home, flash=flash)

    def simulate(self, simulator: str | None = None) -> "SimulatedBoard":
        """Start a simulated board. Give its `port` to `hwnn.connect`, and close it after."""
        from hwnn.compiler.circuit import built_circuit
        from hwnn.sim.board_server import SimulatedBoard

        def core() -> Any:
            return built_circuit(self._home, self.network, self.report).core()

        return SimulatedBoard(self._home, self.report, self.interface, core, simulator)
