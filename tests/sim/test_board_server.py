import os
import select
import threading

import numpy as np
import pytest

from hwnn.errors import CheckFailed, InputError
from hwnn.host.device import Device
from hwnn.sim.board_server import SimulatedBoard
from tests.echo_core import FINGERPRINT, EchoCore, EchoNetwork, write_echo_build


def start(folder, network, simulator="icarus", stall=0, **options):
    report, interface = write_echo_build(folder, network, stall=stall, **options)
    return SimulatedBoard(folder, report, interface, lambda: EchoCore(interface, stall), simulator)


@pytest.mark.parametrize(
    ("features", "width", "bus_width", "stall", "simulator"),
    [
        (1, 1, None, 0, "icarus"),
        (5, 8, 8, 3, "icarus"),
        (5, 11, 24, 0, "icarus"),
        (7, 3, 256, 0, "icarus"),
        (3, 8, 16, 2000, "icarus"),
        (3, 8, 16, 5, "amaranth"),
    ],
)
def test_any_shape_of_core_answers_exactly(tmp_path, features, width, bus_width, stall, simulator):
    network = EchoNetwork.of(features, width)
    codes = network.codes(5)
    golden = network.evaluate(codes)
    with start(tmp_path, network, simulator, stall, bus_width=bus_width) as board:
        with Device(board.port, network, FINGERPRINT) as device:
            assert device.predict(codes).tolist() == (golden.outputs / 2).tolist()
            assert device.scores(codes).tolist() == golden.scores.tolist()
            assert device.resent == 0


def test_a_slow_core_never_overflows_the_buffer(tmp_path, monkeypatch):
    monkeypatch.setenv("HWNN_CACHE_DIR", str(tmp_path / "cache"))
    network = EchoNetwork.of(40)
    codes = network.codes(300)
    with start(tmp_path, network, "verilator", stall=3000, bus_width=160) as board:
        for _ in range(2):  # programs may come and go
            with Device(board.port, network, FINGERPRINT) as device:
                assert np.array_equal(device.evaluate(codes)[0], network.evaluate(codes).outputs)
                assert device.resent == 0


def test_refusals_name_the_way_out(tmp_path):
    network = EchoNetwork.of(2)
    with start(tmp_path, network, scores=False) as board:
        with pytest.raises(CheckFailed, match=r"holds another model.*hwnn program"):
            Device(board.port, network, "another model")
        with Device(board.port, network, FINGERPRINT, labels=np.array([10, 20])) as device:
            assert device.predict([[1, 0], [0, 0]]).tolist() == [20, 10]
            with pytest.raises(InputError, match="without --no-scores"):
                device.scores([[1, 2]])
            with pytest.raises(InputError, match="Cannot open the serial port"):
                Device(board.port, network, FINGERPRINT)
    with pytest.raises(InputError, match="'ghdl' is not a simulator"):
        start(tmp_path, network, "ghdl")
    with pytest.raises(InputError, match="Cannot open the serial port"):
        Device(str(tmp_path / "no port"), network, FINGERPRINT)


def test_an_unplugged_board_is_an_error(tmp_path):
    network = EchoNetwork.of(2)
    with start(tmp_path, network) as board:
        device = Device(board.port, network, FINGERPRINT)
    with device, pytest.raises(CheckFailed, match="Lost the board"):
        device.predict([[1, 2]])


def test_a_loopback_is_not_a_board():
    far, near = os.openpty()
    done = threading.Event()

    def echo():
        while not done.is_set():
            if select.select([far], [], [], 0.02)[0]:
                os.write(far, os.read(far, 100))

    thread = threading.Thread(target=echo)
    thread.start()
    try:
        with pytest.raises(CheckFailed, match="No hwnn board answered"):
            Device(os.ttyname(near), EchoNetwork.of(2), FINGERPRINT, timeout=0.3)
    finally:
        done.set()
        thread.join()
        os.close(far)
        os.close(near)
