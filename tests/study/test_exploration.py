import json
import shlex
from itertools import product

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import hwnn
from hwnn import DoesNotFit, InputError
from hwnn.cli import main
from hwnn.models.kinds import KINDS, estimator_class
from hwnn.study import search, workers
from hwnn.study.datasets import Dataset
from hwnn.study.front import pareto
from hwnn.study.model_specs import ModelSpec
from hwnn.study.spaces import INTERVAL, spaces, with_budgeted_elms
from hwnn.study.strategies import Outcome, count_designs

quick = settings(max_examples=100)


def explore(data, **options):
    return hwnn.explore(data, **{"models": "wisard", "workers": 1, "trials": 16} | options)


def tried(frame):
    return [(t["settings"], t["validation_accuracy"]) for t in frame.attrs["study"]["trials"]]


@quick
@given(st.lists(st.tuples(st.tuples(*[st.integers(0, 3)] * 3), st.sampled_from([0, 0, 1]))))
def test_the_front_is_what_nothing_beats(points):
    outcomes = [Outcome(*point) for point in points]
    allowed = {each.costs for each in outcomes if not each.excess}
    unbeaten = [
        a for a in allowed if not any(b != a and min(np.subtract(a, b)) >= 0 for b in allowed)
    ]
    assert sorted(outcomes[place].costs for place in pareto(outcomes)) == sorted(unbeaten)


@quick
@given(st.lists(st.integers(1, 3), min_size=1, max_size=4), st.integers(1, 30), st.integers(1, 4))
def test_designs_are_counted_as_if_listed(groups, low, choices):
    sizes = range(low, low + choices)
    sums = [np.dot(counts, groups) for counts in product(sizes, repeat=len(groups))]
    assert count_designs(groups, sizes) == sum(s % size == 0 for s in sums for size in range(1, 65))


def test_each_space_names_its_kinds_own_parameters():
    data = Dataset("pairs", np.eye(2), np.arange(2), training_rows=2)
    specs = with_budgeted_elms([ModelSpec(kind, kind, {}) for kind in KINDS])
    found = spaces(specs, 1000, 6, data)
    assert "lut_budget" in found["budgeted-elm"] and "lut_budget" not in found["elm"]
    for spec in specs:
        assert set(found[spec.name]) - {INTERVAL} <= set(estimator_class(spec.kind)().get_params())


def test_the_front_keeps_the_limits_and_its_commands_build_what_it_says(folder, capsys):
    command = "explore --data blobs.csv --board arty_a7 --models wisard elm --set n_hidden=6"
    limits = "--trials 16 --max-luts 400 --max-latency 90 --no-scores --workers 1 --json"
    assert main([*command.split(), *limits.split()]) == 0
    study = json.loads(capsys.readouterr().out)
    assert len(study["trials"]) == 16 and not all(t["within_limits"] for t in study["trials"])
    assert not any("test_accuracy" in trial for trial in study["trials"])
    for row in study["results"]:
        assert main([*shlex.split(row["build"])[1:], "--json"]) == 0
        built = json.loads(capsys.readouterr().out)
        assert built["fits"] and built["resources"]["estimate"]["lut"] == row["lut"] <= 400
        assert built["timing"]["worst_latency_cycles"] == row["worst_latency_cycles"] <= 90
    assert main(["verify", built["folder"], "--data", "blobs.csv", "--rows", "30"]) == 0


def test_test_rows_play_no_part_until_the_end(blobs):
    X, y = blobs
    one = explore((X[:180], y[:180]), test=(X[180:], y[180:]))
    other = explore((X[:180], y[:180]), test=(X[180:] * 100, y[180:][::-1]))
    assert tried(one) == tried(other) and one.trial.tolist() == other.trial.tolist()
    assert one.test_accuracy.tolist() == [each.score(X[180:], y[180:]) for each in one.estimator]
    assert one.test_accuracy.max() > other.test_accuracy.max()


def test_a_budget_is_spent_once_and_a_longer_one_goes_on(blobs, tmp_path, monkeypatch):
    """On a clock that each trial moves by a second."""
    clock, run_trial = [0.0], workers.run_trial

    def slow_trial(*job):
        clock[0] += 1
        return run_trial(*job) | {"seconds": 1}

    monkeypatch.setattr(workers, "run_trial", slow_trial)
    monkeypatch.setattr("hwnn.study.workers.time.monotonic", lambda: clock[0])
    monkeypatch.setattr(search, "monotonic", lambda: clock[0])
    monkeypatch.setattr("hwnn.study.exploration.monotonic", lambda: clock[0])
    monkeypatch.setattr("hwnn.study.page.study_page", lambda study: "")
    first = tried(explore(blobs, trials=None, time=20, out=tmp_path))
    spent = clock[0]
    assert 8 < len(first) < spent <= 20
    assert tried(explore(blobs, trials=None, time=20, out=tmp_path)) == first
    assert clock[0] == spent
    longer = tried(explore(blobs, trials=None, time=32, out=tmp_path))
    assert len(first) < len(longer) < 32
    assert longer == tried(explore(blobs, trials=len(longer)))


def test_the_thesis_strategy_tries_every_combination(blobs):
    frame = explore((blobs[0][:, :2], blobs[1]), strategy="thesis", bits=(2, 3), trials=None)
    designs = [(*each["bits_per_feature"], each["tuple_size"]) for each, _ in tried(frame)]
    assert designs == [
        *((2, 2, size) for size in (1, 2, 4)),
        *((*bits, size) for bits in ((2, 3), (3, 2)) for size in (1, 5)),
        *((3, 3, size) for size in (1, 2, 3, 6)),
    ]


def test_limits_that_nothing_keeps_name_the_nearest_design(blobs):
    with pytest.raises(DoesNotFit, match=r"None of 4 designs .* nearest takes [\d,]+ LUTs"):
        explore(blobs, trials=4, max_luts=2)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"strategy": "thesis", "bits": (15, 25)}, r"6 features make \d,\d{3},\d{3} designs"),
        ({"strategy": "thesis", "bits": (1, 1000)}, r"make at least 10\^18 designs"),
        ({"strategy": "thesis"}, "needs --bits LOW HIGH"),
        ({"strategy": "thesis", "bits": (1, 2), "models": "elm"}, "one wisard alone"),
        ({"bits": (1, 2)}, "--bits is the range of --strategy thesis"),
        ({"time": 0}, "--time must be"),
        ({"max_luts": -1}, "--max-luts must be"),
        ({"min_accuracy": 90}, "a share from 0 to 1"),
        ({"models": "linear"}, "no circuit to explore"),
        ({"settings": {"mapping": "x"}, "trials": 2}, "Every trial failed.*mapping must be"),
    ],
)
def test_bad_input_gets_one_message(blobs, options, message):
    with pytest.raises(InputError, match=message):
        explore(blobs, **options)
