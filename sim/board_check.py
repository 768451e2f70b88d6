"""Check a build's top level, unchanged and at its real baud rate, against the golden model."""

import json
import tempfile
from pathlib import Path
from typing import Any

import numpy as np
from cocotb_tools.runner import get_runner

from hwnn.compiler.report import core_files, interface_of
from hwnn.errors import CheckFailed, InputError
from hwnn.host.device import pack_samples, unpack_replies
from hwnn.network.base import Network
from hwnn.protocol.frames import BITS_PER_BYTE, Kind, line_bytes, payload_sizes
from hwnn.protocol.names import PLL, TOP
from hwnn.toolchain.bitstream import read_board
from hwnn.toolchain.yosys import read_source, read_sources

# The clock runs in Verilog: a byte lasts up to a thousand clocks, far too many for Python.
_PINS = """`timescale 1ns / 1ps
module hwnn_pins;
  reg clock = 0, rx = 1;
  wire tx;
  always #{half_period:.3f} clock = ~clock;
  hwnn_top top (.{clock}(clock), .{rx}(rx), .{tx}(tx));
endmodule
"""


def check_top_level(
    folder: Path,
    network: Network,
    codes: np.ndarray,
    *,
    fault_rate: float = 0.0,
    baud_error: float = 0.0,
    seed: int = 0,
) -> dict[str, Any]:
    """Raise on the first wrong answer. Returns `faults`, `resent` and simulated `seconds`.

    Needs Icarus Verilog and cocotbext-uart. `baud_error` is how far off the host's clock is.
    """
    board, report = read_board(folder), json.loads(read_source(folder, "report.json"))
    kind = Kind.SCORE if report["interface"]["scores_on_port"] else Kind.PREDICT
    interface = interface_of(report)
    if interface.hop:
        raise InputError("This check sends whole samples. Build without --hop, or use `simulate`.")
    sizes = payload_sizes(interface)[kind]
    line = 2 * sum(map(line_bytes, sizes)) * BITS_PER_BYTE / board["baud"]
    timing = report["timing"]
    busy = timing["worst_latency_cycles"] + (
        timing["interval_cycles"] if interface.steps > 1 else 0
    )
    job = {
        "fingerprint": report["fingerprint"],
        "kind": kind,
        "sample_bytes": sizes.request,
        "reply_bytes": sizes.reply,
        "round_trip": line + busy / board["clock_mhz"] / 1e6,
        "baud": board["baud"],
        "baud_error": baud_error,
        "fault_rate": fault_rate,
        "seed": seed,
    }
    oscillator = board.get("oscillator_mhz", board["clock_mhz"])
    pins = _PINS.format(half_period=500 / oscillator, **board["ports"])
    outer = [name for name in (f"{TOP}.v", f"{PLL}.v") if name in board["sources"]]
    result = _simulate(
        read_sources(folder, [*core_files(report, portable=True).all, *outer])
        | {
            "hwnn_pins.v": pins.encode(),
            "job.json": json.dumps(job).encode(),
            "samples.bin": b"".join(pack_samples(network, codes, interface.field_bits)),
        }
    )
    if "error" in result:
        raise CheckFailed(result["error"])

    outputs, scores = unpack_replies(interface, kind, bytes.fromhex(result.pop("replies")))
    golden = network.evaluate(codes)
    got = np.hstack([outputs, scores])
    expected = np.hstack([golden.outputs, golden.scores])[:, : got.shape[1]]
    for row in np.flatnonzero((got != expected).any(axis=1)):
        raise CheckFailed(
            f"Row {row} came back over the link as {got[row].tolist()}, "
            f"not {expected[row].tolist()} (outputs, then scores)."
        )
    return result


def _simulate(files: dict[str, bytes]) -> dict[str, Any]:
    with tempfile.TemporaryDirectory(prefix="hwnn-") as scratch:
        work = Path(scratch)
        for name, data in files.items():
            (work / name).write_bytes(data)
        runner, log = get_runner("icarus"), work / "log.txt"
        try:
            runner.build(
                sources=sorted(work.glob("*.v")),
                hdl_toplevel="hwnn_pins",
                build_args=["-g2005"],
                build_dir=work,
                log_file=log,
            )
            runner.test("hwnn.sim.board_bench", "hwnn_pins", build_dir=work, log_file=log)
            return json.loads((work / "result.json").read_text())
        except (OSError, RuntimeError, SystemExit):
            raise CheckFailed(f"The simulation failed:\n{log.read_text()[-2000:]}") from None
