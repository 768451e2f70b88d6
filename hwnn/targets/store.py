"""The shape of a memory, and where on the device it goes."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Store:
    """The shape of one memory."""

    depth: int
    width: int
    block: bool  # block RAM, or else LUTs
    ram_style: str | None = None  # of one that is written too

    @property
    def address_bits(self) -> int:
        return (self.depth - 1).bit_length()
