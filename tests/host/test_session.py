"""The driver against a board in plain Python, on a line and a clock that the test controls."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn.errors import CheckFailed
from hwnn.host.session import Session
from hwnn.protocol import frames
from hwnn.protocol.frames import Frame, Identity, Kind
from hwnn.sim.board_faults import Faults


class FakeBoard:
    """Replies with the payload reversed, to one request in every `ticks` reads."""

    in_waiting = 0

    def __init__(self, rate=0.0, seed=0, ticks=1):
        self.identity = Identity(frames.model_id("model"), 128, True)
        self.faults, self.ticks = Faults(rate, seed), ticks
        self.now, self.partial, self.queue, self.served, self.most_bytes = 0, b"", [], [], 0

    def write(self, data):
        *whole, self.partial = (self.partial + self.faults.damage(data)).split(b"~")
        self.queue += filter(None, map(frames.decode, whole))
        self.most_bytes = max(self.most_bytes, sum(4 + len(each.payload) for each in self.queue))

    def read(self, size):
        self.now += 1
        if self.now % self.ticks or not self.queue:
            return b""
        kind, sequence, payload = self.queue.pop(0)
        if kind != Kind.IDENTIFY:
            self.served.append((sequence, payload))
        body = self.identity.to_bytes() if kind == Kind.IDENTIFY else payload[::-1]
        return self.faults.damage(frames.encode(Frame(kind, sequence, body), self.identity.seed))

    def connect(self):
        return Session(self, "PORT", "model", timeout=20, clock=lambda: self.now / 1000)


ROWS = [bytes([row, 0x7E, 0x7D, 255 - row]) for row in range(60)]
ANSWERS = [row[::-1] for row in ROWS]


@settings(max_examples=40)
@given(st.sampled_from([0.002, 0.01, 0.02]), st.integers(0, 2**32), st.sampled_from([1, 7, 70]))
def test_faults_cost_retries_and_never_an_answer(rate, seed, ticks):
    board = FakeBoard(rate, seed, ticks)
    assert board.connect().exchange(Kind.PREDICT, ROWS, 4) == ANSWERS
    assert len(set(board.served)) == len(ROWS)  # a row sent again keeps its sequence number


@pytest.mark.parametrize("ticks", [1, 300])
def test_a_clean_line_sends_each_row_once_however_slow_the_board(ticks):
    board = FakeBoard(ticks=ticks)
    session = board.connect()
    assert session.exchange(Kind.PREDICT, ROWS, 4) == ANSWERS
    assert session.exchange(Kind.PREDICT, [], 4) == []
    assert (session.resent, len(board.served)) == (0, len(ROWS))
    assert 64 < board.most_bytes < 128  # pipelined, within the board's buffer


def test_sequence_numbers_wrap(monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda limit: limit - 20)
    board = FakeBoard()
    assert board.connect().exchange(Kind.PREDICT, ROWS, 4) == ANSWERS
    assert 0 in dict(board.served)


def test_replies_to_an_earlier_program_are_ignored(monkeypatch):
    monkeypatch.setattr("secrets.randbelow", lambda limit: 0)
    board = FakeBoard()
    board.queue = [Frame(Kind.PREDICT, sequence, b"old!") for sequence in range(9)]
    assert board.connect().exchange(Kind.PREDICT, ROWS, 4) == ANSWERS


def test_a_board_programmed_anew_in_mid_session_gives_no_answer():
    board = FakeBoard()
    session = board.connect()
    board.identity = Identity(frames.model_id("another"), 128, True)
    with pytest.raises(CheckFailed, match="PORT holds another model"):
        session.exchange(Kind.PREDICT, ROWS, 4)


def test_another_protocol_version_is_refused():
    board = FakeBoard()
    board.identity = Identity(frames.model_id("model"), 128, True, version=2)
    with pytest.raises(CheckFailed, match="speaks version 2"):
        board.connect()


def test_a_dead_line_times_out():
    with pytest.raises(CheckFailed, match="No hwnn board answered on PORT in 5 s"):
        FakeBoard(rate=1).connect()
    board = FakeBoard()
    session = board.connect()
    board.faults.rate = 1
    with pytest.raises(CheckFailed, match="no answer for 20 s, after 0 of 60 rows"):
        session.exchange(Kind.PREDICT, ROWS, 4)
