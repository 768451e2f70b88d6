"""Memories that init files fill, cut into pieces that every tool takes whole."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from amaranth import Cat, Const, Module, Signal, Value
from amaranth.lib.memory import Memory

from hwnn.arithmetic import ceil_div
from hwnn.gateware.trees import select
from hwnn.protocol.bits import hex_lines, to_bytes
from hwnn.targets.family import Family
from hwnn.targets.store import Store

LARGEST_VARIABLE = 1_000_000  # bits; Vivado refuses a larger array
DEEPEST_BANK = 1 << 16  # of a memory that is larger than that


@dataclass
class Memories:
    """Stands in for the platform while a core is elaborated.

    With a `prefix` it collects each memory's init file. Without one, memories hold their words.
    """

    family: Family
    prefix: str | None = None
    files: dict[str, str] = field(default_factory=dict)


class FileMemory(Memory):
    """A memory that loads `<name>.hex`, from rows of bits [depth, width], lowest bit first.

    `block` puts it in block RAM (True) or in LUTs (False). One that is written too takes a
    `ram_style` instead, and must never be asked for a word in the cycle that writes it.
    """

    def __init__(
        self, name: str, bits: np.ndarray, *, block: bool, ram_style: str | None = None
    ) -> None:
        self._name, self._bits, self._whole = name, bits, False
        self._store = Store(len(bits), bits.shape[1], block, ram_style)
        # Yosys obeys `rom_block` first, and Vivado knows only `rom_style`.
        attributes = {"rom_block": "logic", "rom_style": "distributed"}
        if ram_style:
            attributes = {"ram_style": ram_style, "no_rw_check": "1"}
        elif block:
            attributes = {"rom_style": "block"}
        super().__init__(shape=bits.shape[1], depth=len(bits), init=[], attrs=attributes)

    def elaborate(self, platform: Any) -> Any:
        if isinstance(platform, Memories) and not self._whole:
            if self._store.block and platform.family.fills_blocks:
                return self._in_pieces(*platform.family.block_shape(self._store), fill=True)
            if self._bits.size > LARGEST_VARIABLE:
                return self._in_pieces(min(self.depth, DEEPEST_BANK), 1, fill=False)
        words = hex_lines(to_bytes(self._bits), self._store.width)
        if isinstance(platform, Memories) and platform.prefix:
            self.attrs["init_file"] = file = f"{platform.prefix}_{self._name}.hex"
            assert file not in platform.files, f"two memories share {file}"
            platform.files[file] = "\n".join(words) + "\n"
        else:
            self.init = [int(word, 16) for word in words]
        return super().elaborate(platform)

    def _in_pieces(self, depth: int, unit: int, *, fill: bool) -> Module:
        """Banks of `depth` words, side by side, in memories whose widths are multiples of `unit`.

        To `fill` its blocks, a piece has no constant column, which synthesis would take out.
        """
        m, width, banks = Module(), self._store.width, ceil_div(self.depth, depth)
        padded = np.pad(self._bits, ((0, banks * depth - self.depth), (0, 0)))
        folded = padded.reshape(banks, depth, width).swapaxes(0, 1).reshape(depth, -1)
        low, columns = (depth - 1).bit_length(), np.arange(banks * width)
        runs = np.split(columns, banks) if self.write_ports else [columns]
        if fill and not self.write_ports:
            runs = [np.flatnonzero(folded.min(axis=0) < folded.max(axis=0))]
        most = LARGEST_VARIABLE // depth
        most -= most % (unit if fill else 9 if most >= 9 else 1)
        pieces = [run[start : start + most] for run in runs for start in range(0, len(run), most)]
        found: list[list[Value]] = [
            [Const(b, 1) for b in folded[0].tolist()] for _ in self.read_ports
        ]
        for number, own in enumerate(pieces):
            held = np.append(own, [own[0]] * (-len(own) % unit)).astype(int)
            name, style = f"{self._name}_part{number}", self._store.ram_style
            piece = FileMemory(name, folded[:, held], block=self._store.block, ram_style=style)
            m.submodules[name], piece._whole = piece, True
            for outer in self.write_ports:
                inner = piece.write_port()
                m.d.comb += [
                    inner.addr.eq(outer.addr),
                    inner.data.eq(Cat(outer.data[bit] for bit in (held % width).tolist())),
                    inner.en.eq(outer.en & (outer.addr[low:] == int(own[0]) // width)),
                ]
            for outer, bits in zip(self.read_ports, found, strict=True):
                inner = piece.read_port()
                m.d.comb += [inner.addr.eq(outer.addr), inner.en.eq(outer.en)]
                for place, column in enumerate(own.tolist()):
                    bits[column] = inner.data[place]
        for outer, bits in zip(self.read_ports, found, strict=True):
            bank = Signal(range(max(2, banks)), reset_less=True)
            with m.If(outer.en):
                m.d.sync += bank.eq(outer.addr[low:])
            words = [Cat(bits[start : start + width]) for start in range(0, len(bits), width)]
            m.d.comb += outer.data.eq(select(words, bank))
        return m
