import numpy as np
import pytest

import hwnn
from hwnn.boards import all_boards, load_board
from hwnn.compiler.board_cost import link_speed
from hwnn.errors import CheckFailed
from hwnn.sim.board_check import check_top_level
from tests.echo_core import EchoNetwork, write_echo_build
from tests.random_networks import random_codes, random_ram_network


@pytest.mark.parametrize(("seed", "board"), list(enumerate(b.name for b in all_boards())))
def test_each_top_level_matches_the_model_on_a_faulty_line(tmp_path, seed, board):
    rng = np.random.default_rng(seed)
    network = random_ram_network(rng, classes=3, rams=3, tuple_size=3, counter_bits=2)
    arch, baud_error = [("memory", 0.02), ("logic", -0.02)][seed % 2]
    build = hwnn.build(network, board, out=tmp_path / "a build", arch=arch, bus_width=16)
    codes = random_codes(rng, network.coder, 3 if "arty" in board else 8)
    result = check_top_level(
        build.folder, network, codes, fault_rate=0.02, baud_error=baud_error, seed=seed
    )
    assert result["faults"] > 0 and result["resent"] > 0


def test_the_link_is_as_fast_as_the_report_says(tmp_path):
    network = EchoNetwork.of(6)
    report, interface = write_echo_build(tmp_path, network, scores=False, board="icebreaker")
    result = check_top_level(tmp_path, network, np.ones((30, 6), np.uint8))
    speed = link_speed(report["timing"], interface, load_board("icebreaker"))
    planned = speed["latency_ns"] / 1e9 + 29 / speed["samples_per_second"]
    assert (result["resent"], result["seconds"]) == (0, pytest.approx(planned, rel=0.03))


def test_a_wrong_answer_is_caught(tmp_path):
    class Other(EchoNetwork):
        def evaluate(self, codes):
            return super().evaluate(codes | 1)

    write_echo_build(tmp_path, EchoNetwork.of(1), board="icebreaker")
    with pytest.raises(CheckFailed, match=r"Row 1 came back .* \[2, 253\], not \[3, 252\]"):
        check_top_level(tmp_path, Other.of(1), np.array([[1], [2]], np.uint8))
