"""hwnn's own parsers on damaged input: each gives a result or one clear error, and never crashes.

`make fuzz` runs these for longer, on fresh seeds.
"""

import hashlib
import json
import struct
import tempfile
from contextlib import suppress
from pathlib import Path

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import hwnn
from hwnn import InputError
from hwnn.data import Options, read_rows, read_training
from hwnn.protocol import frames
from hwnn.store import envelope, payload
from tests.data import samples

MODELS = sorted(Path(__file__).with_name("store").glob("*.model"))
ODD_VALUES = [None, True, -1, 0, 1, 3, 2**31, 2**70, 0.5, "", "auto", [], [1], {}, {"tuple": []}]
ODD_TEXTS = [
    *",;\t|\n\r \"'#%@:{}?-.e0",
    "NA",
    "1e999",
    "\0",
    "\ufeff",
    "\n\n",
    "9" * 25,
    "@data\n",
]
NUMBERS = [[row % 7, 1.5 + row / 4, row % 2] for row in range(24)]
LAYOUTS = [
    samples.text(),
    "A title\n\n" + samples.text(separator=";").replace(".", ","),
    samples.text(NUMBERS, None, " "),
    "".join(f"{label} 1:{a} 3:{b}\n" for a, b, label in NUMBERS),
    "@relation r\n@attribute a real\n@attribute b real [0, 9]\n@attribute c {0, 1}\n"
    "@inputs a, b\n@outputs c\n@data\n" + samples.text(NUMBERS, None),
    "@relation 'r: -C -1'\n@attribute a numeric\n@attribute b numeric\n@attribute c {0,1}\n@data\n"
    + samples.text(NUMBERS, None),
    "@problemName p\n@classLabel true 0 1\n@data\n"
    + "".join(f"{a},{b},1:{b},{a},2:{label}\n" for a, b, label in NUMBERS),
]
seeds = st.integers(0, 2**32 - 1).map(np.random.default_rng)


def spliced(data, pieces, random):
    for _ in range(random.integers(1, 5)):
        at = int(len(data) * random.random() ** 2)  # headers say the most
        gone = random.choice([0, 0, 1, 1, 3, 20, len(data)])
        data = data[:at] + pieces[random.integers(len(pieces))] + data[at + gone :]
    return data


def places(node):
    """Each container in a JSON value, with each of its keys."""
    for key in (
        range(len(node)) if isinstance(node, list) else node if isinstance(node, dict) else ()
    ):
        yield node, key
        yield from places(node[key])


def load_and_use(content):
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        Path(folder, "m.pkl").write_bytes(content)
        model = hwnn.load(Path(folder, "m.pkl"))
        if network := vars(model).get("network_"):
            codes = np.outer([0, 1], network.coder.top_codes).astype(network.coder.code_type)
            assert len(network.decode(network.evaluate(codes).outputs)) == 2
            assert network.describe()["features"] == codes.shape[1]


@given(st.sampled_from(MODELS), seeds)
def test_a_model_file_with_damaged_bytes(path, random):
    load_and_use(spliced(path.read_bytes(), [b"", random.bytes(1), random.bytes(8)], random))


@given(st.sampled_from(MODELS), seeds)
def test_a_model_file_with_wrong_contents_under_a_right_checksum(path, random):
    whole = envelope.unwrap(path.read_bytes())
    (size,) = struct.unpack_from("<Q", whole, 44)
    tree, arrays = json.loads(whole[52 : 52 + size]), bytearray(whole[52 + size :])
    if random.random() < 0.3:
        for at in random.integers(len(arrays), size=3):
            arrays[at] = random.choice([0, 1, 127, 255])
    else:
        found = list(places(tree))
        node, key = found[random.integers(len(found))]
        node[key] = ODD_VALUES[random.integers(len(ODD_VALUES))]
    text = json.dumps(tree).encode()
    body = struct.pack("<Q", len(text)) + text + arrays
    load_and_use(envelope.wrap(payload.MAGIC + whole[8:12] + hashlib.sha256(body).digest() + body))


@given(st.binary(max_size=30), seeds)
def test_a_damaged_frame_is_dropped(contents, random):
    seed = frames.Identity.from_bytes(contents).seed if len(contents) > 10 else 0
    frame = frames.Frame(frames.Kind.IDENTIFY, 7, contents)
    sent = frames.encode(frame, seed)[:-1]
    damaged = spliced(sent, [b"", b"}", b"}}", random.bytes(1)], random)
    assert frames.decode(damaged, seed) in (None, frame)
    assert frames.decode_identity(damaged) in (None, frames.decode_identity(sent))


@given(st.sampled_from(LAYOUTS), seeds, st.booleans())
def test_a_damaged_data_file(text, random, regression):
    with tempfile.TemporaryDirectory() as folder:
        clean, damaged = Path(folder, "clean"), Path(folder, "damaged")
        clean.write_text(text, "utf-8")
        damaged.write_text(spliced(text, ["", *ODD_TEXTS], random), "utf-8")
        schema = read_training(clean).schema
        with suppress(InputError):
            table = read_training(damaged, regression=regression)
            assert table.X.shape == (len(table.y), table.schema.width) and table.summary()
        with suppress(InputError):
            assert read_rows(damaged, schema, Options()).X.shape[1] == schema.width
