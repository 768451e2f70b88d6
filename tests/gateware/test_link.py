from hwnn.gateware.link.endpoint import Link
from hwnn.protocol import frames
from hwnn.protocol.frames import Frame, Identity, Kind
from hwnn.protocol.names import CoreFiles
from hwnn.sim.board_models import CLOCKS_PER_BIT, verilog_model
from tests.echo_core import EchoNetwork, write_echo_build

IDENTITY = Identity(b"model id", buffer_bytes=32, has_scores=True)


def replies_to(folder, data, stall=0, sample_bytes=2):
    """All that a board says to `data`."""
    _, interface = write_echo_build(folder, EchoNetwork.of(sample_bytes), stall=stall)
    with verilog_model(
        folder, CoreFiles(), Link(interface, IDENTITY, CLOCKS_PER_BIT), "icarus"
    ) as step:
        heard = b"".join(step(data[start : start + 100]) for start in range(0, len(data), 100))
        heard += b"".join(step(b"") for _ in range(10 + stall // 40))
    return [frames.decode(reply, IDENTITY.seed) for reply in heard.split(b"~")[:-1]]


def test_each_kind_has_its_reply(tmp_path):
    requests = [Frame(0, 0x7E7D7E), Frame(1, 2, b"~}"), Frame(2, 3, b"\x00\xf0")]
    assert replies_to(tmp_path, b"".join(map(frames.encode, requests))) == [
        Frame(Kind.IDENTIFY, 0x7E7D7E, b"\x01model id\x05\x01"),
        Frame(Kind.PREDICT, 2, b"~}"),
        Frame(Kind.SCORE, 3, b"\x00\xf0" + (0x0FFF << 1).to_bytes(3, "little")),
    ]


def test_a_wide_sample_fills_several_shift_registers(tmp_path, monkeypatch):
    monkeypatch.setattr("hwnn.gateware.link.endpoint.DEEPEST_SHIFT", 2)
    requests = [Frame(Kind.PREDICT, 1, b"abcde"), Frame(Kind.PREDICT, 2, b"vwxyz")]
    assert replies_to(tmp_path, b"".join(map(frames.encode, requests)), sample_bytes=5) == requests


def test_the_board_drops_every_bad_frame(tmp_path):
    good = frames.encode(Frame(Kind.PREDICT, 7, b"ab"))
    bad = [
        frames.encode(Frame(Kind.PREDICT, 1, b"a")),
        frames.encode(Frame(Kind.PREDICT, 2, b"abc")),
        frames.encode(Frame(Kind.PREDICT, 3, b"ab" + bytes(16))),  # the length counter wraps
        frames.encode(Frame(0x81, 4, b"ab")),
        frames.encode(Frame(Kind.PREDICT, 5, b"ab"), seed=1),
        b"~~}~",
        *(good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in range(len(good) - 1)),
    ]
    assert replies_to(tmp_path, b"".join(bad) + good) == [Frame(Kind.PREDICT, 7, b"ab")]


def test_a_full_buffer_drops_whole_frames(tmp_path):
    requests = [Frame(Kind.PREDICT, number, bytes([number, 99 - number])) for number in range(20)]
    replies = replies_to(tmp_path, b"".join(map(frames.encode, requests)), stall=1500)
    assert 6 <= len(replies) < 20
    assert replies == [requests[reply.sequence] for reply in replies]
