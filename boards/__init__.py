"""Board profiles: one TOML file a board."""

import difflib
import os
import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from hwnn.errors import InputError
from hwnn.targets import families

RESOURCES = ("lut", "ff", "bram", "dsp")
BARE_PART_MHZ = 100
DEFAULT_BAUD = 1_000_000
MIN_CLOCKS_PER_BIT = 4
MAX_BAUD_ERROR = 0.02

_PROFILES = Path(__file__).parent
_REQUIRED = ("family", "part", "capacity")
_TEXTS = ("title", "platform", "family", "part", "programmer")
_KEYS = {*_REQUIRED, *_TEXTS, "clock_mhz", "max_clock_mhz", "baud", "uart", "drive_high"}


@dataclass(frozen=True)
class Board:
    """A board, or without a `platform` a bare part, which has no pins to give a core."""

    name: str
    title: str
    platform: str | None  # the amaranth-boards class, as module.Class
    family: str
    part: str
    clock_mhz: float  # the board's oscillator, which clocks the core by default
    capacity: dict[str, int] = field(hash=False)
    programmer: str | None = None  # openFPGALoader's name for the board
    baud: int = DEFAULT_BAUD
    uart: int = 0  # the number of the platform's "uart" resource
    drive_high: list[str] = field(default_factory=list, hash=False)  # "resource.subsignal" pins
    max_clock_mhz: float | None = None  # where the part allows another than its family's slowest

    @property
    def clocks_per_bit(self) -> int:
        return round(self.clock_mhz * 1e6 / self.baud)


def all_boards() -> list[Board]:
    return [_read(path) for path in sorted(_PROFILES.glob("*.toml"))]


def load_board(name_or_path: "str | os.PathLike[str] | Board") -> Board:
    """A bundled board by its name, or any board by the path of its TOML profile."""
    if isinstance(name_or_path, Board):
        return name_or_path
    text = os.fspath(name_or_path)
    if text.lower().endswith(".toml"):
        return _read(Path(text))
    names = sorted(path.stem for path in _PROFILES.glob("*.toml"))
    if text in names:
        return _read(_PROFILES / f"{text}.toml")
    close = difflib.get_close_matches(text.lower(), names, n=1)
    raise InputError(
        f"There is no board named {text!r}. "
        + (f"Did you mean {close[0]}? " if close else "")
        + f"Choose from {', '.join(names)}, or give the path of a .toml profile."
    )


def _read(path: Path) -> Board:
    try:
        profile = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        _check(profile)
        defaults: dict[str, Any] = {
            "title": path.stem,
            "platform": None,
            "clock_mhz": BARE_PART_MHZ,
        }
        board = Board(name=path.stem, **defaults | profile)
        if board.platform and (fault := baud_fault(board)):
            raise ValueError(fault)
    except OSError as error:
        raise InputError(f"Cannot read the board profile {path}: {error.strerror}.") from None
    except ValueError as error:
        raise InputError(f"{path} is not a valid board profile: {error}.") from None
    return board


def _check(profile: dict[str, Any]) -> None:
    if unknown := sorted(profile.keys() - _KEYS):
        raise ValueError(f"{unknown[0]!r} is not one of its keys ({', '.join(sorted(_KEYS))})")
    required = (*_REQUIRED, "clock_mhz") if "platform" in profile else _REQUIRED
    if missing := [key for key in required if key not in profile]:
        raise ValueError(f"it lacks {', '.join(missing)}")
    for key in _TEXTS:
        if not isinstance(profile.get(key, ""), str):
            raise ValueError(f"{key} must be text in quotes")
    if profile["family"] not in families():
        raise ValueError(f"family must be one of {', '.join(families())}")
    # Reading a profile must not be a way to import just any module.
    if "platform" in profile and not re.fullmatch(
        r"amaranth_boards\.[a-z]\w*\.\w+", profile["platform"]
    ):
        raise ValueError("platform must have the form amaranth_boards.MODULE.CLASS")
    if "platform" not in profile and not re.fullmatch(r"\w[\w./-]*", profile["part"], re.ASCII):
        raise ValueError("with no platform, part must be the tools' own name for it")
    pins = profile.get("drive_high", [])
    if not (
        isinstance(pins, list) and all(re.fullmatch(r"\w+(\.[a-z]\w*)?", str(pin)) for pin in pins)
    ):
        raise ValueError('drive_high must list pins, such as ["esp32.gpio0"]')
    clock = profile.get("clock_mhz", BARE_PART_MHZ)
    if type(clock) not in (int, float) or not 0 < clock < 2000:
        raise ValueError("clock_mhz must be the oscillator's frequency in MHz")
    limit = profile.get("max_clock_mhz", clock)
    if type(limit) not in (int, float) or not clock <= limit < 2000:
        raise ValueError("max_clock_mhz must be a frequency in MHz, and no less than clock_mhz")
    capacity = profile["capacity"]
    if not isinstance(capacity, dict) or capacity.keys() != set(RESOURCES):
        raise ValueError(f"[capacity] must give exactly {', '.join(RESOURCES)}")
    for key, value in {**capacity, "uart": profile.get("uart", 0)}.items():
        if type(value) is not int or value < 0:
            raise ValueError(f"{key} must be a whole number, 0 or more")
    if type(profile.get("baud", 1)) is not int or profile.get("baud", 1) < 1:
        raise ValueError("baud must be a whole number above 0")


def baud_fault(board: Board) -> str | None:
    exact = board.clock_mhz * 1e6 / board.baud
    if exact < MIN_CLOCKS_PER_BIT or abs(board.clocks_per_bit / exact - 1) > MAX_BAUD_ERROR:
        return (
            f"a {board.clock_mhz:g} MHz clock cannot make {board.baud} baud; set baud so that a "
            f"bit lasts a whole number of clocks (within {MAX_BAUD_ERROR:.0%}), "
            f"{MIN_CLOCKS_PER_BIT} or more"
        )
    return None
