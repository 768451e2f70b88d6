"""`verify --prove`: it passes what is right, and fails each kind of fault."""

import json
import re
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.datasets import load_wine

import hwnn
from hwnn import CheckFailed
from hwnn.boolean.graph import Graph, constant, extremes
from hwnn.cli import main
from hwnn.netlist import sums
from hwnn.netlist.one_clock import has_logic
from hwnn.verify.proof import specification
from hwnn.verify.proof.prove import PartlyProved, prove
from hwnn.verify.proof.solver import Solver
from tests.random_networks import (
    random_chain,
    random_layered_network,
    random_ram_network,
    random_summing_network,
)

X, y = load_wine(return_X_y=True, as_frame=True)
RARE = "(s_axis_tdata[39:0] == 40'h9a3c5e7b21)"


@pytest.fixture(scope="module")
def model():
    return hwnn.TunedWiSARDClassifier(rams_per_class=8, random_state=0).fit(X, y)


@pytest.fixture
def build(model, tmp_path):
    return hwnn.build(model, out=tmp_path / "core", latency=2)


def edit(path, pattern, replacement):
    text, edits = re.subn(pattern, replacement, path.read_text(), count=1)
    assert edits
    path.write_text(text)


class Plain:
    """An algebra that knows no netlist."""

    ways = 3

    def __init__(self):
        self.graph = Graph()

    def named(self, literal):
        return literal

    def total(self, terms, start):
        return self.graph.total(
            terms, start, max(map(abs, extremes(terms, start))).bit_length() + 1
        )


def drawn_network(rng, layered):
    if layered:
        return random_layered_network(rng, kinds=["dense", "taps"], nodes=3)
    if rng.random() < 0.4:
        return random_chain(rng)
    return (
        random_summing_network(rng, rng.random() < 0.5)
        if rng.random() < 0.3
        else random_ram_network(rng)
    )


@settings(max_examples=40)
@given(st.integers(0, 2**32), st.booleans())
def test_the_specification_is_the_model(seed, layered):
    rng = np.random.default_rng(seed)
    network = drawn_network(rng, layered)
    if not has_logic(network.layers):
        return
    widths = network.coder.widths
    codes = rng.integers(0, 1 << widths, (3, len(widths))).astype(network.coder.code_type)
    golden = network.evaluate(codes)
    for row, *answer in zip(codes.tolist(), golden.outputs, golden.scores, strict=True):
        words = list(map(constant, row, widths.tolist()))
        fields = network.output_fields, network.score_fields
        expected = [
            [bit for value in values.tolist() for bit in constant(value, field.width)]
            for values, field in zip(answer, fields, strict=True)
        ]
        assert list(specification.answer(Plain(), network, words)) == expected


@settings(max_examples=30)
@given(st.integers(0, 2**32))
def test_cuts_never_hide_an_example(seed):
    rng, graph = np.random.default_rng(seed), Graph()
    cases = list(product([0, 1], repeat=4))
    inputs = [graph.variable(sum(c[n] << at for at, c in enumerate(cases))) for n in range(4)]
    literals = [0, *inputs]
    for _ in range(25):
        literals.append(graph.mux(*(rng.choice(literals, 3) ^ rng.integers(0, 2, 3)).tolist()))
    solver = Solver(graph, 60)
    solver.cuts = {literal >> 1 for literal in literals if rng.random() < 0.5}
    for literal in literals:
        example = solver.example(literal)
        assert (example is None) == (not graph.cases(literal) & 0xFFFF)
        if example is not None:
            case = cases.index(tuple(int(example.get(each >> 1, 0)) for each in inputs))
            assert graph.cases(literal) >> case & 1


@pytest.mark.parametrize(
    ("estimator", "board", "options"),
    [
        (hwnn.WiSARDClassifier(5, 4, counter_bits=2), "ulx3s_85f", {"arch": "logic"}),
        (hwnn.TunedWiSARDRegressor(lut_budget=80), "icebreaker", {"packets": True}),
        (hwnn.WiSARDDetector(100), None, {"arch": "logic", "bus_width": 16}),
        (hwnn.ELMClassifier(lut_budget=150), "tang_nano_9k", {"latency": 1}),
        (hwnn.ELMRegressor(lut_budget=150), None, {"field_bits": 16, "inline": True}),
    ],
)
def test_each_kind_is_proved(estimator, board, options, tmp_path):
    estimator.set_params(random_state=0).fit(X.iloc[:, :4], y)
    proved = hwnn.build(estimator, board, out=tmp_path, **options).prove().proved
    assert sum("equals the model" in statement for statement in proved) == 2
    assert len(proved) == 10


def test_one_wrong_input_in_a_trillion_is_found_and_replayed(build, capsys):
    edit(build.folder / "hwnn_core.v", r"(assign tables_\d+ = )(.*);", rf"\1{RARE} ^ (\2);")
    folder, junit = str(build.folder), build.folder.with_name("junit.xml")
    assert main(["verify", folder, "--simulator", "icarus"]) == 0
    capsys.readouterr()
    assert main(["verify", folder, "--prove", "--json", "--junit", str(junit)]) == 1
    assert json.loads(capsys.readouterr().out)["proved"] == []
    assert "<failure" in junit.read_text()
    row = str(build.folder / "logs/counterexample.csv")
    assert main(["verify", folder, "--data", row, "--simulator", "icarus"]) == 1
    assert "row 0" in capsys.readouterr().err


def test_an_edit_that_keeps_the_function_passes(build):
    never = f"({RARE} & s_axis_tdata[1])"
    edit(build.folder / "hwnn_core.v", r"(assign tables_\d+ = )(.*);", rf"\1{never} ^ (\2);")
    assert len(build.prove().proved) == 10


def test_a_wrong_cell_of_the_mapped_core_is_found(build):
    pattern = r"\.INIT\((\d+)'h(\w+)\)(\s+\) \w+ \([^;]*\.O6?\(tables)"

    def inverted(found):
        return f".INIT(~{found[1]}'h{found[2]}){found[3]}"

    edit(build.folder / "mapped/hwnn_core.v", pattern, inverted)
    with pytest.raises(CheckFailed, match=r"mapped/hwnn_core\.v differs from the model"):
        build.prove()


def test_a_fault_of_the_compiler_is_found(model, tmp_path, monkeypatch):
    """The files and the netlist that guides the proof are wrong alike."""
    right = sums._compress
    monkeypatch.setattr(sums, "_compress", lambda *arguments: right(*arguments)[::-1])
    with pytest.raises(CheckFailed, match="differs from the model"):
        hwnn.build(model, out=tmp_path).prove()


@pytest.mark.parametrize(
    ("pattern", "replacement", "broken"),
    [
        (r"(assign s_axis_tready = )(.*);", r"\1m_axis_tready & (\2);", "no deadlock"),
        (r"(assign m_axis_tuser = )(.*);", r"\1m_axis_tready ? \2 : 0;", "steady"),
        (r"(assign \S+ += )handshake_\d+ \? ([^;]*tables_)", r"\g<1>1 ? \2", "steady"),
        (r"s_axis_tvalid \}", "s_axis_tvalid & s_axis_tlast }", "one answer a sample"),
        (r"(assign \S+ += )rst \?", r"\g<1>0 ?", "after a reset"),
    ],
)
def test_each_property_of_the_handshake_can_fail(build, pattern, replacement, broken):
    edit(build.folder / "hwnn_core.v", pattern, replacement)
    with pytest.raises(CheckFailed, match=f"does not hold.*{broken}"):
        build.prove()


def test_a_time_out_is_no_pass(build):
    with pytest.raises(CheckFailed, match="did not end"):
        prove(build.folder, build.network, build.report, seconds=0)


@pytest.mark.parametrize(
    ("estimator", "options", "statements"),
    [
        (hwnn.ELMClassifier(4), {"arch": "mac", "interval": 4}, 4),
        (hwnn.WiSARDClassifier(4, 4), {"arch": "memory", "bus_width": 16}, 3),
        (hwnn.ScanningWiSARDClassifier(step_cycles=2, table_budget=600), {}, 4),
    ],
)
def test_other_cores_prove_their_handshake_and_do_not_pass(
    estimator, options, statements, tmp_path
):
    estimator.set_params(random_state=0).fit(X.iloc[:, :6].to_numpy(), y)
    with pytest.raises(PartlyProved) as failure:
        hwnn.build(estimator, out=tmp_path, **options).prove()
    assert len(failure.value.proved) == statements


@pytest.mark.parametrize(
    ("pattern", "replacement", "broken"),
    [
        (r"(assign m_axis_tlast = )(.*);", r"\1m_axis_tready;", "steady"),
        (r"(assign m_axis_tvalid = )(.*);", r"\1!rst;", "steady|after a reset"),
        (r"(assign m_axis_tvalid = )(.*);", r"\1 0;", "no deadlock"),
        (r"(assign s_axis_tready = )(.*);", r"\1 0;", "no answer without"),
    ],
)
def test_each_bounded_property_can_fail(model, pattern, replacement, broken, tmp_path):
    build = hwnn.build(model, out=tmp_path, latency=2, bus_width=64)
    edit(tmp_path / "hwnn_core.v", pattern, replacement)
    with pytest.raises(CheckFailed, match=f"does not hold.*({broken})"):
        build.prove()
