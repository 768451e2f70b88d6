"""The mapped core: its count is the file's, and it answers on Yosys's models of the cells."""

import re
from collections import Counter

import numpy as np
import pytest
from sklearn.datasets import load_digits

import hwnn
from hwnn import CheckFailed, DoesNotFit, InputError
from tests.random_networks import random_layered_network, random_ram_network

X, y = load_digits(n_class=5, return_X_y=True)
BOARDS = ["arty_a7", "icebreaker", "ulx3s_85f", "tang_nano_9k"]
SITES = {r"(SB_)?LUT\d(_2)?|ALU": 1, "CCU2C": 2}


@pytest.fixture(scope="module")
def model():
    return hwnn.TunedWiSARDClassifier(130, random_state=0).fit(X[:300], y[:300])


def added_by_nextpnr(cells):
    """On ECP5 a cell at each end of a chain, and two constants. On Gowin a head, then a pad."""
    lengths = []
    for kind, pins in cells:
        if kind in ("CCU2C", "ALU"):
            lengths += [0] * (".CIN(1'h" in pins)
            lengths[-1] += 1
    if any(kind == "TRELLIS_FF" for kind, _ in cells):
        return 4 * len(lengths) + 2
    return sum(1 + (length + 1) % 2 for length in lengths)


def recount(text):
    """From the file's text alone. A carry bit that no LUT feeds would take a site of its own."""
    cells = re.findall(r"^  ([A-Z]\w+) (?:#\(.*?\n  \) )?\w+ \((.*?)\n  \);", text, re.S | re.M)
    kinds = Counter(kind for kind, _ in cells)
    assert not re.search(r"always|^  assign .*[&|^~?+]", text, re.M), "logic outside the cells"
    from_luts = {net for _, pins in cells for net in re.findall(r"\.O6?\((\w+)\)", pins)}
    carries = [re.search(r"\.S\((.*)\)", pins)[1] for kind, pins in cells if kind == "CARRY4"]
    unfed = [
        net
        for nets in carries
        for net in re.findall(r"\b[a-z]\w+", nets.replace("'h", ""))
        if net not in from_luts
    ]
    luts = sum(
        n * w for kind, n in kinds.items() for p, w in SITES.items() if re.fullmatch(p, kind)
    )
    return {
        "lut": luts + len(unfed) + added_by_nextpnr(cells),
        "ff": sum(n for kind, n in kinds.items() if re.search("FDRE|FF", kind)),
        "carry": sum(kinds[kind] for kind in ("CARRY4", "SB_CARRY", "CCU2C", "ALU")),
    }


def checked(model, board, folder, **options):
    build = hwnn.build(model, board, out=folder, **options)
    counted = recount((folder / "mapped/hwnn_core.v").read_text())
    assert counted == {key: build.report["resources"]["mapped"][key] for key in counted}
    assert build.verify(simulator="icarus", rows=24).mapped
    return build.report


@pytest.mark.parametrize("board", BOARDS[:2])
def test_shorter_latencies_are_met(model, board, tmp_path):
    default = checked(model, board, tmp_path, scores=False, latency=99)
    latencies = range(default["timing"]["latency_cycles"] - 1, 0, -1)
    for latency in [*latencies[:-1:2], 1] if board == "arty_a7" else (latencies[0], 1):
        report = checked(model, board, tmp_path, scores=False, latency=latency)
        assert report["timing"]["latency_cycles"] <= latency
        assert board != "arty_a7" or report["resources"]["mapped"]["lut"] <= 130
    assert report["resources"]["mapped"]["ff"] < default["resources"]["mapped"]["ff"] / 2


@pytest.mark.parametrize("board", BOARDS)
def test_wide_tables_signed_sums_and_beats(board, tmp_path):
    rng = np.random.default_rng(5)
    ram = random_ram_network(rng, classes=3, rams=5, tuple_size=8, sparse=False, counter_bits=1)
    checked(ram, board, tmp_path, arch="logic", bus_width=8, field_bits=16, packets=True)
    layered = random_layered_network(rng, kinds=["taps"], head="argmax", nodes=2)
    checked(layered, board, tmp_path, arch="logic", latency=4)


def test_a_fault_in_the_mapped_core_alone_fails(model, tmp_path):
    build = hwnn.build(model, out=tmp_path)
    path = tmp_path / "mapped/hwnn_core.v"
    path.write_text(re.sub(r"(LUT6 #\(\s*\.INIT\(64'h)\w+", r"\g<1>0", path.read_text(), count=1))
    with pytest.raises(CheckFailed, match=r"In mapped/hwnn_core\.v: Mismatch"):
        build.verify(simulator="icarus", rows=60)
    path.unlink()
    with pytest.raises(CheckFailed, match=r"mapped/hwnn_core\.v is missing"):
        build.verify()


def test_what_cannot_be_met_is_refused_with_what_can(model, tmp_path):
    def build(**options):
        return hwnn.build(model, out=tmp_path, **options).report

    for error, wish, rest, pattern in [
        (InputError, {"latency": 1}, {"clock_mhz": 200}, r"least --latency .* (\d+)"),
        (InputError, {"clock_mhz": 900}, {}, r"most --clock-mhz .* (\d+)"),
        (DoesNotFit, {"max_luts": 20}, {}, r"least --max-luts .* (\d+)"),
    ]:
        with pytest.raises(error, match=pattern) as refusal:
            build(**wish, **rest)
        build(**dict.fromkeys(wish, int(re.search(pattern, str(refusal.value))[1])), **rest)
    slow, fast = (build(clock_mhz=mhz)["timing"]["latency_cycles"] for mhz in (20, 200))
    assert slow == 1 < fast


def test_a_board_gets_the_registers_that_its_clock_needs(model, tmp_path):
    def planned(board, **options):
        return hwnn.build(model, board, out=tmp_path, scores=False, **options).report

    alone, arty, asked = planned(None), planned("arty_a7"), planned("arty_a7", clock_mhz=100)
    assert arty["timing"] == asked["timing"] and arty["plan"]["estimated_fmax_mhz"] >= 100
    assert arty["resources"]["mapped"]["ff"] < alone["resources"]["mapped"]["ff"] / 2
    assert arty["predicted"]["core"]["latency_ns"] == 10 * arty["timing"]["latency_cycles"]


def test_a_clock_past_the_parts_limit_is_refused(tmp_path):
    network = random_ram_network(np.random.default_rng(0), classes=2, rams=2, tuple_size=4)
    with pytest.raises(InputError, match=r"most --clock-mhz for this part is 464\."):
        hwnn.build(network, "arty_a7", out=tmp_path, arch="memory", clock_mhz=600)


def test_a_core_that_fits_only_by_its_luts_is_refused(model, tmp_path):
    options = {"out": tmp_path / "out", "latency": 99}
    mapped = hwnn.build(model, "icebreaker", **options).report["resources"]["mapped"]
    capacity = f"lut = {mapped['occupied'] - 1}\nff = 5280\nbram = 0\ndsp = 0"
    (tmp_path / "part.toml").write_text(f'family = "ice40"\npart = "up5k"\n[capacity]\n{capacity}')
    assert mapped["lut"] < mapped["occupied"] - 1
    with pytest.raises(DoesNotFit, match=f"needs {mapped['occupied']} LUTs"):
        hwnn.build(model, tmp_path / "part.toml", **options)


def test_a_budget_in_other_luts_is_explained(model, tmp_path):
    report = hwnn.build(model, "icebreaker", out=tmp_path, scores=False).report
    (note,) = report["notes"]
    assert "130 counts 6-input" in note and f"takes {report['resources']['mapped']['lut']}" in note
    assert not hwnn.build(model, "arty_a7", out=tmp_path, scores=False).report["notes"]


@pytest.mark.parametrize("board", BOARDS[1:])
def test_a_budget_for_a_board_bounds_what_nextpnr_packs(board, tmp_path):
    model = hwnn.TunedWiSARDClassifier(200, board=board, random_state=0).fit(X[:200], y[:200])
    build = hwnn.build(model, board, out=tmp_path, scores=False)
    assert 150 < build.report["resources"]["mapped"]["occupied"] <= 200
