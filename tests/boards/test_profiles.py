from pathlib import Path

import pytest

from hwnn import boards
from hwnn.boards import all_boards, load_board
from hwnn.errors import InputError

PROFILE = Path(boards.__file__).with_name("icebreaker.toml").read_text()


def test_the_bundled_boards():
    facts = {b.name: (b.family, b.clock_mhz, *b.capacity.values()) for b in all_boards()}
    assert facts == {
        "arty_a7": ("xc7", 100, 20_800, 41_600, 50, 90),
        "arty_a7_100": ("xc7", 100, 63_400, 126_800, 135, 240),
        "icebreaker": ("ice40", 12, 5_280, 5_280, 30, 8),
        "tang_nano_9k": ("gowin", 27, 8_640, 6_480, 26, 20),
        "ulx3s_85f": ("ecp5", 25, 83_640, 83_640, 208, 156),
    }


def test_a_profile_saved_on_windows(tmp_path):
    path = tmp_path / "My Board.toml"
    path.write_text("baud = 3_000_000\n" + PROFILE, encoding="utf-8-sig", newline="\r\n")
    board = load_board(path)
    assert (board.name, board.clocks_per_bit, board.capacity["lut"]) == ("My Board", 4, 5280)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("clock_mhz", "clock", "'clock' is not one of its keys"),
        ('family = "ice40"', "", "it lacks family"),
        ('"ice40"', '"virtex"', "family must be one of ecp5"),
        ("amaranth_boards.icebreaker", "os.path", "platform must have the form"),
        ("clock_mhz = 12", 'clock_mhz = "12"', "clock_mhz must be"),
        ("clock_mhz = 12", "clock_mhz = 12.5", "cannot make 1000000 baud"),
        ("dsp = 8", "", "must give exactly lut, ff, bram, dsp"),
        ("dsp = 8", "dsp = -1", "dsp must be a whole number"),
        ("[capacity]", "[capacity", "line 8"),
    ],
)
def test_a_bad_profile_is_refused(tmp_path, old, new, message):
    (tmp_path / "b.toml").write_text(PROFILE.replace(old, new))
    with pytest.raises(InputError, match=message):
        load_board(tmp_path / "b.toml")


def test_an_unknown_board_is_refused(tmp_path):
    with pytest.raises(InputError, match=r"Did you mean arty_a7\? Choose from"):
        load_board("Arty-A7")
    with pytest.raises(InputError, match="Cannot read the board profile"):
        load_board(tmp_path / "none.toml")
