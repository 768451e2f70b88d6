"""Verilog for a design, with every table in an init file that `$readmemh` loads."""

import re
from typing import Any

import numpy as np
from amaranth.back import verilog
from amaranth.lib.memory import Memory
from amaranth.lib.wiring import Component

from hwnn.protocol.bits import hex_lines, to_bytes

# Amaranth writes a memory as an attribute, a declaration and an initial block of one line a word.
_MEMORY = re.compile(
    r'  \(\* init_file = "(?P<file>[\w.]+)" \*\)\n(?P<attributes>(?:  \(\*.*\n)*)'
    r"(?P<declaration>  reg \[\d+:0\] (?P<name>\S+) +\[(?P<last>\d+):0\];\n)"
    r"  initial begin\n(?:    .*\n)*+  end\n"
)


class InitFiles(dict[str, str]):
    """Stands in for the platform while emitting, and collects each memory's file."""


class FileMemory(Memory):
    """A memory that loads `<name>.hex`, from rows of bits [depth, width], lowest bit first.

    `block` puts it in block RAM (True) or in LUTs (False). One that is written too takes a
    `ram_style` instead, and must never be asked for a word in the cycle that writes it.
    """

    def __init__(
        self, name: str, bits: np.ndarray, *, block: bool, ram_style: str | None = None
    ) -> None:
        self._file, self._bits = f"{name}.hex", bits
        attributes = {"init_file": self._file, "rom_style": "block" if block else "logic"}
        if ram_style:
            attributes = {"init_file": self._file, "ram_style": ram_style, "no_rw_check": "1"}
        super().__init__(shape=bits.shape[1], depth=len(bits), init=[], attrs=attributes)

    def elaborate(self, platform: Any) -> Any:
        words = hex_lines(to_bytes(self._bits), self._bits.shape[1])
        if isinstance(platform, InitFiles):
            assert self._file not in platform, f"two memories share {self._file}"
            platform[self._file] = "\n".join(words) + "\n"
        else:  # Amaranth's own simulator reads no files
            self.init = [int(word, 16) for word in words]
        return super().elaborate(platform)


def emit(design: Component, name: str) -> dict[str, str]:
    """`<name>.v` and its init files, by file name."""
    files = InitFiles()
    text = verilog.convert(design, name=name, platform=files, emit_src=False)
    # Naming the last address makes simulators complain of a file that is too short.
    load = r'  initial $readmemh("\g<file>", \g<name> , 0, \g<last>);\n'
    text, replaced = _MEMORY.subn(r"\g<attributes>\g<declaration>" + load, text)
    assert replaced == len(files), "this Amaranth writes memories in an unknown form"
    return {f"{name}.v": text, **files}
