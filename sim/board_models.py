"""A core behind the link, in a simulator that advances as bytes are given to it."""

import logging
import subprocess
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import jinja2
from amaranth import Module
from amaranth.back import verilog
from amaranth.sim import Simulator

from hwnn.errors import CheckFailed
from hwnn.gateware.link.endpoint import Link, core_ports
from hwnn.protocol.frames import BITS_PER_BYTE
from hwnn.protocol.names import CoreFiles
from hwnn.toolchain.simulators import Harness, cached_program, verilated_program
from hwnn.toolchain.yosys import read_sources

log = logging.getLogger(__name__)

CLOCKS_PER_BIT = 4  # the fewest that the link allows: a real baud rate would only add idle clocks
IDLE_BITS = 8 * BITS_PER_BYTE

# Sends up to 255 bytes, or idles for IDLE_BITS if there are none. Gives the bytes that came back.
Step = Callable[[bytes], bytes]

_VERILATOR = (
    "verilator --binary --timing -Wno-fatal -Wno-lint -Wno-style -j 0 --top-module hwnn_pump "
    "--Mdir . -MAKEFLAGS OPT_FAST=-O1 -MAKEFLAGS OPT_GLOBAL=-O0 -o board"
)


@contextmanager
def verilog_model(folder: Path, core: CoreFiles, link: Link, simulator: str) -> Iterator[Step]:
    """Runs the folder's own Verilog and init files, under "icarus" or "verilator"."""
    template = Path(__file__).with_name("board_pump.v.jinja").read_text()
    ports = {name: member.shape for name, member in core_ports(link.interface).items()}
    pump = jinja2.Template(template, trim_blocks=True).render(
        core=core.module, ports=ports, clocks_per_bit=CLOCKS_PER_BIT, idle_bits=IDLE_BITS
    )
    files = {
        "hwnn_pump.v": pump.encode(),
        "hwnn_link.v": verilog.convert(link, name="hwnn_link", emit_src=False).encode(),
        **read_sources(folder, core.all),
    }
    with tempfile.TemporaryDirectory(prefix="hwnn-") as scratch:
        work = Path(scratch)
        for name, data in files.items():
            (work / name).write_bytes(data)
        command = _compile([name for name in files if name.endswith(".v")], simulator, work)
        pipe = subprocess.PIPE
        # In a session of its own, so that Ctrl-C stops the server and the server stops this.
        with subprocess.Popen(
            command, cwd=work, stdin=pipe, stdout=pipe, bufsize=0, start_new_session=True
        ) as process:
            try:
                yield lambda data: _step(process, data)
            finally:
                process.kill()


def _compile(sources: list[str], simulator: str, work: Path) -> list[str]:
    def run(command: list[str]) -> None:
        done = subprocess.run(command, cwd=work, capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise CheckFailed(f"{command[0]} cannot compile the core: {done.stderr[-1000:]}")

    if simulator == "icarus":
        run(["iverilog", "-g2005", "-s", "hwnn_pump", "-o", "board", *sources])
        return ["vvp", "-n", "board"]
    cached = verilated_program(
        _VERILATOR.encode(), Harness(tuple(work / name for name in sources), {})
    )

    def make() -> None:
        log.info("Compiling the board with Verilator, once for this core.")
        run([*_VERILATOR.split(), *sources])

    return [str(cached_program(cached, work / "board", make))]


def _step(process: Any, data: bytes) -> bytes:
    try:
        process.stdin.write(bytes([len(data)]) + data)
        line = process.stdout.readline().decode(errors="replace")
        if line:
            return bytes.fromhex(line)
    except BrokenPipeError:
        line = ""
    except ValueError:
        pass
    raise CheckFailed(
        f"The simulated board gave {line.strip()[:200] or 'nothing'} in place of bytes. "
        "Run `hwnn verify` on the build."
    )


@contextmanager
def amaranth_model(core: Any, link: Link) -> Iterator[Step]:
    """Runs the design itself, which needs nothing but Python."""
    m = Module()
    m.submodules.link, m.submodules.core = link, core
    for name in core_ports(link.interface):
        ends = getattr(core, name), getattr(link, name)
        sink, source = ends if link.signature.members[name].flow.name == "Out" else ends[::-1]
        m.d.comb += sink.eq(source)
    to_send: list[int] = []  # bits, the next one last
    heard: list[int] = []

    async def pump(context: Any) -> None:
        while True:
            context.set(link.rx, to_send[-1] if to_send else 1)
            for _ in range(CLOCKS_PER_BIT):
                await context.tick()
            if (level := context.get(link.tx)) == 0 or len(heard) % BITS_PER_BYTE:
                heard.append(level)
            del to_send[-1:]

    simulator = Simulator(m)
    simulator.add_clock(1e-6)
    simulator.add_testbench(pump)

    def step(data: bytes) -> bytes:
        bits = [(0x200 | byte << 1) >> place & 1 for byte in data for place in range(BITS_PER_BYTE)]
        # The pump has already begun a bit, so the first one given to it must be idle.
        to_send[:] = [*reversed(bits), 1] if bits else [1] * IDLE_BITS
        while to_send:
            simulator.advance()
        received = bytearray()
        while len(heard) >= BITS_PER_BYTE:
            received.append(sum(level << place for place, level in enumerate(heard[1:9])))
            del heard[:BITS_PER_BYTE]
        return bytes(received)

    yield step
