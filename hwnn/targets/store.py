"""The shape of a memory, and where on the device it goes."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any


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


def stores_as_dict(stores: Mapping[str, Store]) -> dict[str, Any]:
    return {name: asdict(store) for name, store in stores.items()}


def stores_of(stored: Mapping[str, Any]) -> dict[str, Store]:
    return {name: Store(**fields) for name, fields in stored.items()}
