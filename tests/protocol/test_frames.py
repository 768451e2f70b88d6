from hypothesis import given, settings
from hypothesis import strategies as st

from hwnn.protocol.frames import Frame, Identity, Kind, decode, decode_identity, encode, model_id

tricky_bytes = st.lists(st.sampled_from(b"~}^] \x00"), max_size=12).map(bytes)
any_frame = st.builds(Frame, st.integers(0, 255), st.integers(0, 2**24 - 1), tricky_bytes)


def test_the_documented_example():
    assert (
        encode(Frame(Kind.PREDICT, 5, b"\x10\x7e")).hex(" ")
        == "01 05 00 00 10 7d 5e 1c b3 01 4f 7e"
    )


@settings(max_examples=100)
@given(any_frame, st.integers(0, 2**32 - 1))
def test_a_frame_survives_only_whole_and_with_its_own_seed(frame, seed):
    *body, flag = encode(frame, seed)
    assert flag == 0x7E and flag not in body
    assert decode(bytes(body), seed) == frame
    assert decode(bytes(body), seed ^ 1) is None
    for at in range(len(body)):
        assert decode(bytes(body[:at] + body[at + 1 :]), seed) in (None, frame)
        assert decode(bytes([*body[:at], body[at] ^ 4, *body[at + 1 :]]), seed) is None


def test_an_identity_carries_its_own_seed():
    identity = Identity(model_id("abc"), 2048, True)
    assert identity.to_bytes().hex() == "01" + "ba7816bf8f01cfea" + "0b01"
    reply = encode(Frame(Kind.IDENTIFY, 9, identity.to_bytes()), identity.seed)
    assert decode_identity(reply[:-1]) == (9, identity)
    assert decode_identity(encode(Frame(Kind.IDENTIFY, 9))[:-1]) is None
