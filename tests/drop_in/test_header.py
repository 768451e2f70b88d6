"""The C header encodes and decodes exactly as hwnn does."""

import csv
import ctypes
import subprocess
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwnn
from hwnn.cli import main
from hwnn.data.cells import MISSING
from hwnn.inputs.coder import Coder
from hwnn.layers.tests.layer import Tests
from hwnn.protocol.beats import answer_words
from tests.random_networks import random_ram_network

AWKWARD = ('say "hi"', "*/ int x; /*", "back\\slash\\", "né 日本", "??/\n%s", "`a|b`", "1")
STRICT = ["-Wall", "-Wextra", "-Werror", "-pedantic", "-O2"]
EXPORTS = """#include "pump.h"
void encode(const double *x, uint8_t *sample) { pump_encode(x, sample); }
#if PUMP_CLASSES
const char *label(int index) { return pump_label(index); }
const char *column(int index) { return pump_features[index].name; }
int category(int feature, const char *text) { return pump_category(feature, text); }
#else
double output(const uint8_t *answer) { return pump_output(answer, 0); }
#endif
"""
EDGES = np.array([-1e9, -0.1, -0.1, 0, 1e-300, 3.3, 1e300])
CODER = Coder(
    AWKWARD,
    np.array([8, 3, 3, 12, 16, 1, 5]),
    np.array([-1.7, 0, 0, 0, 1e6, 0, 0]),
    np.array([13.3, 1, 1, 1, 0.125, 1, 2]),
    np.array([9, 2, 0, 100, 7, 1, 3]),
    {2: AWKWARD[:5]},
    edges={1: EDGES},
    signed_features=(3,),
)


def library(build):
    (build.folder / "exports.c").write_text(EXPORTS)
    for command in (
        ["g++", "-x", "c++", "-std=c++11", "-fsyntax-only"],
        [
            "gcc",
            "-std=c99",
            "-march=native",
            "-ffp-contract=fast",
            "-shared",
            "-fPIC",
            "-o",
            "pump.so",
        ],
    ):
        subprocess.run([*command, *STRICT, "exports.c"], cwd=build.folder, check=True)
    return ctypes.CDLL(str(build.folder / "pump.so"))


@pytest.fixture(scope="module", params=[{}, {"field_bits": 17, "bus_width": 32}])
def built(request, tmp_path_factory):
    network = random_ram_network(np.random.default_rng(0), classes=7, rams=2, tuple_size=3)
    features = network.layers[0].features % 7
    layers = Tests.of(CODER, features, features * 0 + 1), network.last
    network = replace(network, coder=CODER, classes=AWKWARD, layers=layers)
    folder = tmp_path_factory.mktemp("header")
    build = hwnn.build(network, out=folder, name="pump", bus="axi-lite", **request.param)
    return build, library(build)


def doubles(feature):
    """Anything at all, and the doubles on and beside each place where the word changes."""
    halves = st.integers(-2100, 300).map(
        lambda n: (n + 0.5) / CODER.scale[feature] + CODER.offset[feature]
    )
    edges = st.sampled_from(EDGES) if feature == 1 else halves
    beside = st.builds(lambda x, way: np.nextafter(x, x + way * 1e301), edges, st.integers(-1, 1))
    return beside | st.floats(allow_infinity=False) | st.just(np.nan)


@settings(max_examples=300)
@given(st.tuples(*map(doubles, range(7))), st.sampled_from([*AWKWARD, None]))
def test_its_bytes_are_those_of_encode(built, numbers, category):
    build, c = built
    index = np.nan if category is None else c.category(2, category.encode())
    sample = ctypes.create_string_buffer(b"\xff" * 32)
    c.encode((ctypes.c_double * 7)(*numbers[:2], index, *numbers[3:]), sample)
    beats = build.encode(np.array([[*numbers[:2], category, *numbers[3:]]], object))
    expected = b"".join(bytes.fromhex(beat)[::-1] for beat in beats)
    assert sample.raw[:32] == expected.ljust(32, b"\xff")


@pytest.mark.parametrize(
    "option", ["-ffast-math", "-ffinite-math-only", "-fsingle-precision-constant", "-Ddouble=float"]
)
def test_other_arithmetic_does_not_compile(built, option):
    command = ["gcc", "-fsyntax-only", option, "-fno-builtin", "exports.c"]
    done = subprocess.run(command, cwd=built[0].folder, capture_output=True, text=True)
    assert done.returncode and ("pump.h needs" in done.stderr or "pump_needs" in done.stderr)


def test_a_category_is_read_as_the_command_line_reads_it(tmp_path, capsys):
    known = ("0", "1", "1.5", "1000", "?", "AA", "Aa", "Café", "White", "etc.")
    texts = [*known, *sorted(MISSING), " White ", "WHITE", "white.", "Whit", "CAFÉ", "cafe", "ETC"]
    texts += [
        "aa",
        "+1",
        "1.0",
        "01",
        "1.50",
        "15e-1",
        "1,5",
        "1,000",
        "1e3",
        "-0",
        "-1",
        "2",
        "1e",
    ]
    texts += ["True", "FALSE", "true.", ".", "e", "na"]
    coder = Coder(
        ("colour", "x"),
        np.array([4, 4]),
        *np.array([[0, 0], [1, 1.0]]),
        np.zeros(2, int),
        {0: known},
    )
    rows = np.array([[text, 1] for text in known], object)
    model = hwnn.WiSARDClassifier(2, 2, random_state=0).fit(rows, np.arange(len(known)) % 2)
    c = library(hwnn.build(replace(model.network_, coder=coder), out=tmp_path / "out", name="pump"))
    with (tmp_path / "rows.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([coder.names, *([text, 0] for text in texts)])
    assert main(["encode", str(tmp_path / "out"), "--data", str(tmp_path / "rows.csv")]) == 0
    words = [int(beat, 16) for beat in capsys.readouterr().out.split()]
    due = dict(zip(texts, words, strict=True))
    assert {text: c.category(0, text.encode()) for text in texts} == due


def test_users_text_stays_text(built):
    build, c = built
    c.label.restype = c.column.restype = ctypes.c_char_p
    for name in (c.label, c.column):
        assert tuple(name(index).decode() for index in range(7)) == AWKWARD
    assert c.label(7) is None
    for path in (*build.folder.rglob("*.v"), build.folder / "pump.core"):
        assert "int x" not in path.read_text() and path.read_text().isascii()
    rows = [line for line in (build.folder / "README.md").read_text().splitlines() if '`"' in line]
    assert [row.count("|") for row in rows if row.startswith("|")] == [8] * 7 + [3] * 7


def test_the_report_spells_out_each_feature(built):
    build, _ = built
    features = build.report["interface"]["features"]
    assert [f["lsb"] for f in features][:4] in ([0, 8, 11, 14], [0, 17, 34, 51])
    assert (features[0]["offset"], features[0]["scale"]) == (-1.7, 13.3)
    assert features[3]["signed"] and features[2]["categories"] == list(AWKWARD[:5])


def test_a_negative_output_keeps_its_sign(models, readings, tmp_path):
    (model, options), rows = models["regressor"], readings[0][:20]
    build = hwnn.build(model, out=tmp_path, name="pump", **options)
    c, interface = library(build), build.interface
    c.output.restype = ctypes.c_double
    golden = model.network_.evaluate(model.network_.coder.encode(rows))
    answers = [
        w.to_bytes(interface.output_bits // 8, "little") for w in answer_words(golden, interface)[0]
    ]
    assert [c.output(answer) for answer in answers] == model.predict(rows).tolist()
    levels = [int.from_bytes(answer, "little", signed=True) for answer in answers]
    assert levels == golden.outputs[:, 0].tolist() and min(levels) < 0
