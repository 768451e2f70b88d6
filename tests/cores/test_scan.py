import subprocess
from contextlib import nullcontext
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import Phase, given, settings
from hypothesis import strategies as st

import hwnn
from hwnn import CheckFailed, InputError
from hwnn.compiler.design import Design
from hwnn.compiler.options import Budget, Options
from hwnn.host.hops import HopSender
from hwnn.network.coverage import entries_hit
from hwnn.protocol.beats import Interface
from hwnn.protocol.frames import Identity
from hwnn.verify.vectors import generate
from tests.random_networks import changed
from tests.scan_networks import random_codes, random_scan, simulated, tones


@pytest.mark.parametrize("seed", range(24))
def test_any_network_folded_any_way_gives_the_golden_scores(seed):
    rng = np.random.default_rng(seed)
    small = {"steps": int(rng.choice([2, 5, 8, 13])), "classes": int(rng.choice([1, 2, 3, 5]))}
    network = random_scan(seed, rams=1 + seed % 5, address_bits=1 + seed % 3, **small)
    sliding = not network.last.grid.is_image and seed % 4 < 2
    options = Options(
        bus_width=[None, 8, 32][seed // 2 % 3],
        scores=seed % 5 > 0,
        field_bits=17 if seed % 7 == 3 else None,
        hop=int(rng.choice([1, 3, network.steps, network.steps + 2])) if sliding else None,
        packets=not sliding and seed % 3 == 0,
    )
    assert len(simulated(network, options, -1 if seed % 2 else int(rng.integers(3)))) >= 3


def test_an_image_whose_first_rows_leave_time_picks_its_class_in_turn():
    rows, labels = tones(60, 36)
    model = hwnn.ScanningWiSARDClassifier(400, image_shape=(6, 6), epochs=2, random_state=0)
    network = model.fit(rows[..., 0], labels).network_
    design = Design.of(network, Options(scores=False))
    assert design.candidate.plan().tally.in_turn and design.candidate.timing.interval == 36
    assert len(simulated(network, Options(), -1)) == 3


@settings(max_examples=30, phases=[Phase.generate])
@given(
    st.sampled_from([(30, 1), (64, 3), (9, 9, 1), (12, 40, 3)]), st.integers(2, 12),
    st.integers(600, 2500), st.sampled_from([1, 40, 1000]),
)  # fmt: skip
def test_a_trained_model_has_a_core_within_its_budget(shape, classes, luts, cycles):
    rows = np.random.default_rng(0).normal(size=(24, *shape))
    model = hwnn.ScanningWiSARDClassifier(
        luts, table_budget=60_000, step_cycles=cycles, epochs=1, random_state=0
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("hwnn.models.wisard.scanning.signals.TRIES", 1)
        patch.setattr("hwnn.models.wisard.scanning.search.FEWEST_TRIAL_TABLES", 4)
        network = model.fit(rows, np.arange(24) % classes).network_
    options = Options(scores=False, interval=cycles * network.steps, budget=Budget(luts, 6))
    assert Design.of(network, options).candidate.most_luts <= luts


def test_a_deep_table_is_cut_into_slices_that_need_no_luts():
    network = random_scan(
        3, image=False, steps=16, rams=2, address_bits=8, classes=10, entry_bits=3
    )
    grid = replace(network.last.grid, column_cuts=np.arange(16))
    entries = np.random.default_rng(0).integers(8, size=(2, 16, 256, 10))
    network = changed(network, grid=grid, entries=entries)
    tables = Design.of(network, Options(interval=16)).candidate.stages["tables"]
    assert (tables.lut, tables.bram) == (0, 8)
    assert len(simulated(network, Options(), -1)) == 3


def test_a_longer_interval_folds_further():
    network = random_scan(
        0, image=False, steps=40, rams=7, address_bits=6, channels=1, code_bits=16
    )
    plans = [
        Design.of(network, Options(interval=40 * cycles)).candidate.plan().describe()
        for cycles in (1, 100)
    ]
    assert plans[0]["comparators"] > 30 and plans[1]["comparators"] <= 2
    assert plans[0]["step_cycles"] == 1 and 21 < plans[1]["step_cycles"] <= 100
    with pytest.raises(InputError, match="counts a whole window"):
        Design.of(network, Options(interval=39))


def test_a_hop_is_for_a_signal_alone():
    with pytest.raises(InputError, match="trained on a signal"):
        Design.of(random_scan(0, image=True), Options(hop=2))
    with pytest.raises(InputError, match="Leave out --packets"):
        Options(hop=2, packets=True)


@pytest.fixture(scope="module")
def model():
    rows, labels = tones(90, 20, channels=3)
    return hwnn.ScanningWiSARDClassifier(table_budget=2400, random_state=0).fit(rows, labels)


def test_generated_vectors_read_most_entries(model):
    vectors = np.vstack(list(generate(model.network_).values()))
    many = entries_hit(model.network_, random_codes(model.network_, 20_000))[0]
    assert entries_hit(model.network_, vectors)[0] >= 0.95 * many


@pytest.mark.parametrize("options", [{"interval": 20}, {"hop": 6, "name": "pump"}])
def test_the_files_verify_and_a_changed_entry_shows(model, options, tmp_path):
    build = hwnn.build(model, out=tmp_path, **options)
    rows, name = tones(6, 20, channels=3, seed=1)[0], build.report["name"]
    assert build.verify(rows, simulator="icarus", rows=6).rows == 6
    bench = f"iverilog -o bench {name}.v example/{name}_tb.v && vvp bench"
    assert "PASS: 8" in subprocess.check_output(bench, shell=True, cwd=tmp_path, text=True)
    table = tmp_path / f"{name}_table0.hex"
    words = table.read_text().split()
    table.write_text("".join(f"{int(word, 16) ^ 1:0{len(word)}x}\n" for word in words))
    with pytest.raises(CheckFailed, match="Mismatch on row 0"):
        build.verify(rows, simulator="icarus", rows=6)


def test_the_header_encodes_a_window_as_the_build_does(model, tmp_path):
    build = hwnn.build(model, out=tmp_path, bus_width=16)
    row = tones(1, 20, channels=3, seed=2)[0]
    (tmp_path / "main.c").write_text(
        f"""#include <stdio.h>
        #include "hwnn_core.h"
        int main(void) {{
            const double x[HWNN_CORE_FEATURES] = {{{", ".join(map(repr, row.ravel().tolist()))}}};
            uint8_t sample[HWNN_CORE_SAMPLE_BYTES];
            hwnn_core_encode(x, sample);
            for (int k = 0; k < HWNN_CORE_SAMPLE_BYTES; k += 2)
                printf("%02x%02x\\n", sample[k + 1], sample[k]);
        }}"""
    )
    command = "cc -std=c99 -Wall -Werror main.c && ./a.out"
    printed = subprocess.check_output(command, shell=True, cwd=tmp_path, text=True)
    assert printed.split() == list(build.encode(row)) and len(printed.split()) == 60


@pytest.mark.parametrize("hop", [None, 6])
def test_a_simulated_board_answers_windows_and_follows_a_stream(model, hop, tmp_path):
    build = hwnn.build(model, "icebreaker", out=tmp_path, hop=hop, bus_width=16)
    rows = tones(3, 20, channels=3, seed=3)[0]
    stream = rows.reshape(60, 3)
    with build.simulate("icarus") as board, hwnn.connect(model, board.port) as device:
        assert np.array_equal(device.scores(rows), model.scores(rows))
        # A board with a hop voids its first reply, by which a host learns of any reset.
        assert bool(device._session.resent) == bool(hop)
        answers = device.follow(np.array_split(stream, 7))
        if hop is None:
            with pytest.raises(InputError, match="--hop"):
                next(answers)
            return
        first = next(answers)
        device.predict(rows[:1])  # which must not disturb the stream
        windows = [stream[start : start + 20] for start in range(0, 41, 6)]
        assert [first, *answers] == model.predict(windows).tolist()


class LossySession:
    """A board that answers with its whole window, behind a link that loses some requests."""

    def __init__(self, hop, steps):
        self.identity, self.resent = Identity(b"", 0, False, hop=hop), 0
        self.window, self.random = bytes(steps), np.random.default_rng(0)

    def exchange(self, kind, payloads, size):
        lost = self.random.random(len(payloads)) < 0.1
        self.resent += lost.sum()
        replies = {}
        for row in np.argsort(lost, kind="stable"):
            replies[row] = self.window = (self.window + payloads[row])[-len(self.window) :]
        return [replies[row] for row in range(len(payloads))]


@pytest.mark.parametrize("hop", [3, 8, 11])
def test_lost_requests_never_change_a_streams_windows(hop):
    network = random_scan(2, image=False, steps=8, channels=1, code_bits=8)
    network = changed(network, coder=replace(network.coder, signed_features=()))
    session, stream = LossySession(hop, 8), np.arange(250, dtype=np.uint8)
    replies = HopSender(session, network).follow(np.array_split(stream, 9), 8, nullcontext)
    windows = Interface.of(network, hop=hop).stream_windows(stream[:, None])
    assert b"".join(replies) == windows.tobytes() and session.resent
