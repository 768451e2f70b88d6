"""A cocotb bench at a board's pins: the real driver, on a serial line that damages bytes.

It reads job.json and samples.bin and writes result.json; board_check.py judges that.
"""

import json
import logging
import random
from pathlib import Path
from typing import Any

import cocotb
from cocotb.simtime import get_sim_time
from cocotb.task import bridge, resume
from cocotb.triggers import Timer
from cocotbext.uart import UartSink, UartSource

from hwnn.errors import CheckFailed
from hwnn.host.session import Session
from hwnn.protocol.frames import BITS_PER_BYTE, Kind
from hwnn.sim.board_faults import Faults


class SimulatedPort:
    """A blocking serial port in simulated time, for a driver that runs in a `bridge` thread."""

    in_waiting = 0

    def __init__(self, dut: Any, job: dict[str, Any]) -> None:
        logging.getLogger(f"cocotb.{dut._path}").setLevel(logging.WARNING)
        baud = job["baud"] * (1 + job["baud_error"])
        self._rx, self._bit_ns = dut.rx, 1e9 / baud
        self._source, self._sink = UartSource(dut.rx, baud), UartSink(dut.tx, baud)
        self._random = random.Random(job["seed"])
        self.faults = Faults(job["fault_rate"], job["seed"])
        self.read, self.write = resume(self._read), resume(self._write)
        self.seconds = 0.0

    async def _read(self, _: int) -> bytes:
        await Timer(round(4 * BITS_PER_BYTE * self._bit_ns), "ns")
        self.seconds = get_sim_time("ns") / 1e9
        return self.faults.damage(bytes(self._sink.read_nowait()))

    async def _write(self, data: bytes) -> None:
        if self.faults.rate and self._source.idle() and self._random.random() < 0.3:
            # Pull the idle line low: a glitch, a stray start bit, or a break.
            self._rx.value = 0
            await Timer(round(self._random.choice([0.2, 1, 25]) * self._bit_ns), "ns")
            self._rx.value = 1
            self.faults.count += 1
        self._source.write_nowait(self.faults.damage(data))


@cocotb.test()
async def converse(dut: Any) -> None:
    job = json.loads(Path("job.json").read_text())
    data, size = Path("samples.bin").read_bytes(), job["sample_bytes"]
    samples = [data[start : start + size] for start in range(0, len(data), size)]
    port = SimulatedPort(dut, job)

    def talk() -> dict[str, Any]:
        try:
            session = Session(
                port,  # type: ignore[arg-type]
                "the bench",
                job["fingerprint"],
                timeout=100 * job["round_trip"],
                probe_after=job["round_trip"],
                clock=lambda: port.seconds,
                sequence=0,  # some numbers need escapes, which would change the timing
            )
            start = port.seconds
            replies = session.exchange(Kind(job["kind"]), samples, job["reply_bytes"])
        except CheckFailed as error:
            return {"error": str(error)}
        return {
            "replies": b"".join(replies).hex(),
            "resent": session.resent,
            "faults": port.faults.count,
            "seconds": port.seconds - start,
        }

    Path("result.json").write_text(json.dumps(await bridge(talk)()))
