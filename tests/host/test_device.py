"""Serial ports that do not take their baud rate at once."""

import os

import numpy as np
import pytest
import serial

from hwnn.host.device import Device
from hwnn.sim.board_server import SimulatedBoard
from tests.echo_core import FINGERPRINT, EchoNetwork, write_echo_build

NETWORK = EchoNetwork.of(2)


@pytest.fixture
def port(tmp_path):
    report, interface = write_echo_build(tmp_path, NETWORK)
    with SimulatedBoard(tmp_path, report, interface, None, "icarus") as board:
        yield board.port


def answers(port):
    with Device(port, NETWORK, FINGERPRINT, timeout=4) as device:
        return device.evaluate(np.array([[1, 2]], np.uint8))[0].tolist()


def test_a_bridge_that_hears_only_after_reopening(port, monkeypatch):
    class Bridge(serial.Serial):
        opened = 0

        def open(self):
            self.opened += 1
            super().open()

        def write(self, data):
            return super().write(data) if self.opened > 1 else len(data)

    monkeypatch.setattr(serial, "Serial", Bridge)
    assert answers(port) == [[1, 2]]


def test_a_pseudo_terminal_is_asked_for_no_fast_rate(port, monkeypatch):
    class MacSerial(serial.Serial):
        def open(self):
            if self.baudrate > 230_400:
                raise OSError(25, os.strerror(25))
            super().open()

    monkeypatch.setattr(serial, "Serial", MacSerial)
    assert answers(port) == [[1, 2]]
