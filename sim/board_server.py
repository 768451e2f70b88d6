"""A simulated board on a pseudo-terminal, which any serial program can open."""

import logging
import os
import select
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any, Self

from hwnn.compiler.board_files import make_link
from hwnn.compiler.board_routing import require_built_tables
from hwnn.compiler.report import Report, core_files
from hwnn.errors import InputError
from hwnn.protocol.beats import Interface
from hwnn.sim.board_models import CLOCKS_PER_BIT, IDLE_BITS, Step, amaranth_model, verilog_model
from hwnn.targets import families
from hwnn.toolchain.simulators import installed

log = logging.getLogger(__name__)

SIMULATORS = ("verilator", "icarus", "amaranth")  # the fastest first
STEP_BYTES = 64
POLL_SECONDS = 0.05


class SimulatedBoard:
    """The build's core behind the link's own gateware. Open `port` as if it were the board's.

    `core` makes the Amaranth design, for when no Verilog simulator is installed.
    """

    def __init__(
        self,
        folder: Path,
        report: Report,
        interface: Interface,
        core: Callable[[], Any],
        simulator: str | None = None,
    ) -> None:
        if os.name != "posix":
            raise InputError("The simulated board needs pseudo-terminals: use Linux, macOS or WSL.")
        import tty

        self.simulator = _choose(simulator)
        require_built_tables(folder)
        link = make_link(
            interface, report["fingerprint"], families()[report["family"]], CLOCKS_PER_BIT
        )
        timing = report["timing"]
        # The longest that the board can work without sending a byte: feeding, then computing.
        feeding = interface.beats * (interface.bus_bits // 2 + 4)
        silent = feeding + timing["worst_interval_cycles"] + timing["worst_latency_cycles"]
        silent *= 2 + (interface.hop or 0) // interface.steps if interface.hop else 1
        self._patience = 2 + silent // (IDLE_BITS * CLOCKS_PER_BIT)
        self._stop = threading.Event()
        self._failure: Exception | None = None
        with ExitStack() as stack:
            step = stack.enter_context(
                amaranth_model(core(), link)
                if self.simulator == "amaranth"
                else verilog_model(folder, core_files(report, portable=True), link, self.simulator)
            )
            step(b"")  # a design that cannot start fails here, before anyone is given the port
            # Holding the user's end open too lets programs come and go.
            self._board_end, user_end = os.openpty()
            stack.callback(os.close, self._board_end)
            stack.callback(os.close, user_end)
            tty.setraw(user_end)
            os.set_blocking(self._board_end, False)
            self.port = os.ttyname(user_end)
            self._thread = threading.Thread(target=self._serve, args=[step], daemon=True)
            self._thread.start()
            self._resources = stack.pop_all()

    def wait(self) -> None:
        """Serve until interrupted, or until the simulation fails."""
        self._stop.wait()

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        self._resources.close()
        if self._failure:
            raise self._failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _serve(self, step: Step) -> None:
        quiet_steps = self._patience
        try:
            while not self._stop.is_set():
                resting = quiet_steps >= self._patience
                readable, _, _ = select.select(
                    [self._board_end], [], [], POLL_SECONDS if resting else 0
                )
                if resting and not readable:
                    continue
                reply = step(os.read(self._board_end, STEP_BYTES) if readable else b"")
                quiet_steps = 0 if readable or reply else quiet_steps + 1
                with suppress(BlockingIOError):  # as on a real line, what nobody reads is lost
                    os.write(self._board_end, reply)
        except Exception as error:
            self._failure = error
            self._stop.set()


def _choose(simulator: str | None) -> str:
    present = [name for name in SIMULATORS if name == "amaranth" or installed(name)]
    if simulator is None:
        if present[0] == "amaranth":
            log.info("No Verilog simulator is installed, so this runs the design, not its files.")
        return present[0]
    if simulator not in present:
        reason = "is not installed" if simulator in SIMULATORS else "is not a simulator"
        raise InputError(f"{simulator!r} {reason}. Choose from {', '.join(present)}.")
    return simulator
