"""A board's amaranth-boards platform, and the clock that its core runs on."""

import importlib
from dataclasses import replace
from textwrap import indent
from typing import Any, NamedTuple

from amaranth import vendor
from amaranth.build.res import ResourceError

from hwnn.boards import Board, baud_fault
from hwnn.compiler.options import Options
from hwnn.errors import InputError
from hwnn.protocol.names import PLL
from hwnn.targets import families

PLL_TOLERANCE = 0.01  # how far below the wanted clock a PLL may be

_PLL = """`timescale 1ns / 1ps
// {mhz:g} MHz from the board's {oscillator:g} MHz. A simulation gets an ideal clock instead.
module {name} (input oscillator, output clock, output locked);
`ifdef SYNTHESIS
{cell}
`else
  reg ideal = 0;
  always #{half_period:.3f} ideal = ~ideal;
  assign clock = ideal, locked = 1'b1;
`endif
endmodule
"""


class Clocking(NamedTuple):
    """The core's clock, and the Verilog of the PLL that makes it unless the oscillator does."""

    mhz: float
    pll: str | None = None


def clocking(options: Options) -> Clocking:
    board, wanted = options.target.board, options.clock_mhz
    if wanted is None or wanted == board.clock_mhz or not options.has_top:
        return Clocking(wanted or board.clock_mhz)
    settings = list(options.target.family.plls(board.clock_mhz, platform_of(board)))
    # Never faster than the core was pipelined for.
    close = [pll for pll in settings if -1e-9 <= 1 - pll.mhz / wanted <= PLL_TOLERANCE]
    if not close:
        below = max((pll.mhz for pll in settings if pll.mhz < wanted), default=None)
        above = min((pll.mhz for pll in settings if pll.mhz > wanted), default=None)
        nearest = " and ".join(
            f"{mhz + 0.0005:.3f}".rstrip("0").rstrip(".") if round(mhz, 3) != mhz else f"{mhz:g}"
            for mhz in (below, above)
            if mhz
        )
        raise InputError(
            f"The PLL of {board.name} cannot make {wanted:g} MHz from {board.clock_mhz:g} MHz. "
            f"Nearest: {nearest or 'none'}."
        )
    mhz, cell = max(close, key=lambda pll: pll.mhz)
    if fault := baud_fault(replace(board, clock_mhz=mhz)):
        raise InputError(f"Choose another --clock-mhz, or edit the board's profile: {fault}.")
    figures = {"mhz": mhz, "oscillator": board.clock_mhz, "half_period": 500 / mhz}
    return Clocking(round(mhz, 6), _PLL.format(name=PLL, cell=indent(cell, "  "), **figures))


def platform_of(board: Board) -> Any:
    def refuse(reason: str) -> InputError:
        return InputError(f"The profile of {board.name} cannot be used: {reason}.")

    module, _, name = (board.platform or "").rpartition(".")
    try:
        kind = getattr(importlib.import_module(module), name)
    except (ImportError, AttributeError):
        raise refuse(f"amaranth-boards has no platform {board.platform}") from None
    flow = families()[board.family].flow
    if not (isinstance(kind, type) and issubclass(kind, getattr(vendor, flow.platform))):
        raise refuse(f"{name} is not a board of the family {board.family}")
    try:
        platform = kind()
        platform.lookup("uart", board.uart)
        mhz = platform.default_clk_frequency / 1e6
    except (ResourceError, AttributeError, TypeError) as error:
        raise refuse(f"{name} needs a clock pin and uart {board.uart} ({error})") from None
    if flow.platform_family and platform.family != flow.platform_family:
        raise refuse(f"{name} is not a board of the family {board.family}")
    if abs(mhz / board.clock_mhz - 1) > 1e-3:
        raise refuse(f"the clock of {name} runs at {mhz:g} MHz, so set clock_mhz = {mhz:g}")
    return platform
