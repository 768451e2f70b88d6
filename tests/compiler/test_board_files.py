import re
from dataclasses import replace

import pytest

from hwnn.boards import all_boards, load_board
from hwnn.compiler.board_cost import buffer_bytes, core_speed
from hwnn.errors import InputError
from hwnn.protocol.beats import Interface
from hwnn.targets import families
from tests.echo_core import EchoNetwork, echo_board_files

INTERFACE = Interface.of(EchoNetwork.of(3))
PINS = {  # clock, any pin held high, the FPGA's receive pin, its transmit pin
    "arty_a7": ("E3", "A9", "D10"),
    "arty_a7_100": ("E3", "A9", "D10"),
    "icebreaker": ("35", "6", "9"),
    "tang_nano_9k": ("52", "18", "17"),
    "ulx3s_85f": ("G2", "L2", "M1", "L4"),
}
LOCATIONS = {
    "hwnn_top.xdc": r'LOC (?P<pin>\w+) \[get_ports "(?P<port>\w+)"',
    "hwnn_top.pcf": r"set_io (?P<port>\w+) (?P<pin>\w+)",
    "hwnn_top.lpf": r'LOCATE COMP "(?P<port>\w+)" SITE "(?P<pin>\w+)"',
    "hwnn_top.cst": r'IO_LOC "(?P<port>\w+)" (?P<pin>\w+)',
}


@pytest.mark.parametrize("board", all_boards(), ids=lambda board: board.name)
def test_each_port_of_the_top_level_has_its_pin(board):
    files = echo_board_files(board, INTERFACE, "model", ["a.hex"])
    (name,) = files.keys() & LOCATIONS
    pins = {found["port"]: found["pin"] for found in re.finditer(LOCATIONS[name], files[name])}
    ports = re.search(r"module hwnn_top\((.*)\);", files["hwnn_top.v"])[1].split(", ")
    assert tuple(pins[port] for port in sorted(ports)) == PINS[board.name]


def test_the_files_depend_on_the_model_alone():
    board = load_board("arty_a7")
    files = echo_board_files(board, INTERFACE, "model", ["a.hex", "b.hex"])
    assert files == echo_board_files(board, INTERFACE, "model", ["b.hex", "a.hex"])
    assert files["hwnn_top.v"] != echo_board_files(board, INTERFACE, "other", [])["hwnn_top.v"]
    assert not any(".py" in text for text in files.values())


def test_another_platform():
    platform = "amaranth_boards.icestick.ICEStickPlatform"
    capacity = {"lut": 1280, "ff": 1280, "bram": 16, "dsp": 0}
    board = replace(load_board("icebreaker"), platform=platform, capacity=capacity)
    script = echo_board_files(board, INTERFACE, "model", [])["hwnn_top.sh"]
    assert "nextpnr-ice40 --hx1k --package tq144" in script and "-dsp" not in script


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"platform": "amaranth_boards.nothing.Board"}, "has no platform amaranth_boards.nothing"),
        ({"family": "ecp5"}, "not a board of the family ecp5"),
        ({"clock_mhz": 48}, "runs at 12 MHz, so set clock_mhz = 12"),
        ({"uart": 3}, "needs a clock pin and uart 3"),
    ],
)
def test_a_profile_must_agree_with_its_platform(change, message):
    with pytest.raises(InputError, match=message):
        echo_board_files(replace(load_board("icebreaker"), **change), INTERFACE, "model", [])


def test_the_buffer_holds_two_requests():
    sizes = [
        buffer_bytes(Interface.of(EchoNetwork.of(n)), families()["ice40"])
        for n in (1, 200, 252, 784)
    ]
    assert sizes == [512, 512, 1024, 2048]


def test_cycles_become_time():
    timing = {"latency_cycles": 7, "interval_cycles": 1}
    timing |= {"worst_latency_cycles": 30, "worst_interval_cycles": 20}
    assert core_speed(timing, 25) == {
        "clock_mhz": 25,
        "latency_ns": 280,
        "samples_per_second": 25e6,
        "worst_latency_ns": 1200,
        "worst_samples_per_second": 1.25e6,
    }
