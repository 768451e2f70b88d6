"""Reloading and teaching a simulated board, on a clean line and a bad one."""

import copy
import random
from contextlib import contextmanager

import numpy as np
import pytest
from sklearn.datasets import load_iris

import hwnn
from hwnn.cli import main
from hwnn.errors import CheckFailed, DoesNotFit, InputError
from hwnn.host import changes
from hwnn.protocol.frames import FLAG, Kind
from hwnn.store.model_file import fingerprint

X, y = load_iris(return_X_y=True)
y = np.array(["setosa", "versicolor", "virginica"])[y]
ROWS = X[::25]


def bloom():
    settings = {"table": "bloom", "filter_size": 16, "counter_bits": 4, "bleaching": 1}
    return hwnn.WiSARDClassifier(8, 4, **settings, random_state=0).fit(X[::15], y[::15])


def after(model, rows):
    return copy.deepcopy(model).partial_fit(X[rows], y[rows])


@pytest.fixture(scope="module")
def build(tmp_path_factory):
    return hwnn.build(bloom(), out=tmp_path_factory.mktemp("learning"), learning=True)


@contextmanager
def running(build, model):
    with build.simulate("icarus") as simulated:
        with hwnn.connect(model, simulated.port, build=build, timeout=120) as board:
            yield board


class BadLine:
    """Loses or doubles requests, loses replies, and fails for good after `most` changes."""

    in_waiting = 0

    def __init__(self, board, rate=0.0, most=None):
        self.port, self.rate, self.most, self.random = board._serial, rate, most, random.Random(1)
        board._session._port = self

    def write(self, data):
        for frame in filter(None, data.split(bytes([FLAG]))):
            changing = frame[0] in (Kind.WRITE, Kind.LEARN)
            if changing and self.most is not None:
                if self.most == 0:
                    self.most = None
                    raise OSError("unplugged")
                self.most -= 1
            faulty = changing and self.random.random() < self.rate
            self.port.write((frame + bytes([FLAG])) * (self.random.choice([0, 2]) if faulty else 1))

    def read(self, size):
        data = self.port.read(size)
        return b"" if self.random.random() < self.rate / 20 else data


def test_each_row_counts_once_on_a_bad_line(build, monkeypatch):
    monkeypatch.setattr(changes, "BATCH", 4)
    model, rows = bloom(), np.repeat([3, 60, 61, 140, 75, 120], 2)
    with running(build, model) as board:
        BadLine(board, rate=0.3)
        learned = board.partial_fit(X[rows], y[rows]).read_model()
        assert board.resent > 0
        assert fingerprint(learned.network_) == fingerprint(after(model, rows).network_)
        assert fingerprint(learned.network_) != fingerprint(model.network_)
        assert (board.scores(ROWS) == learned.scores(ROWS)).all()


def test_a_lesson_cut_short_answers_for_no_model_but_can_be_saved(build):
    model, rows = bloom(), np.arange(51, 59)
    with running(build, model) as board:
        BadLine(board, most=3)
        with pytest.raises(CheckFailed, match="unplugged"):
            board.partial_fit(X[rows], y[rows])
        with pytest.raises(CheckFailed, match="holds another model"):
            board.predict(ROWS)
        saved = board.read_model()
        assert fingerprint(saved.network_) == fingerprint(after(model, rows[:3]).network_)
        assert (board.scores(ROWS) == saved.scores(ROWS)).all()


def test_a_reload_cut_short_answers_for_neither_model(build):
    old, new = bloom(), after(bloom(), slice(1, None, 9))
    with running(build, old) as board:
        BadLine(board, most=1)
        with pytest.raises(CheckFailed, match="unplugged"):
            board.load(new)
        for ask in (lambda: board.predict(ROWS), lambda: board.partial_fit(X[:1], y[:1])):
            with pytest.raises(CheckFailed, match="holds another model"):
                ask()
        with pytest.raises(CheckFailed, match="belong to no state of this model"):
            board.read_model()
        assert (board.load(new).scores(ROWS) == new.scores(ROWS)).all()
        assert (new.scores(ROWS) != old.scores(ROWS)).any()

        # A power cycle: the same line now leads to a board with the bitstream's own counters.
        with running(build, old) as fresh:
            board._session._port = fresh._serial
            with pytest.raises(CheckFailed, match="restarted"):
                board.predict(ROWS)


def test_the_commands(build, tmp_path, capsys):
    old, new, learned, data = (str(tmp_path / name) for name in ("a", "b", "c", "rows.csv"))
    hwnn.save(bloom(), old)
    hwnn.save(model := after(bloom(), slice(2, None, 9)), new)
    np.savetxt(data, np.column_stack([ROWS, y[::25]]), "%s", ",")
    with build.simulate("icarus") as simulated:
        board = [str(build.folder), "--port", simulated.port]
        predict = ["predict", "--data", data, "--port", simulated.port, "--model"]
        assert main(["load", *board, "--model", new]) == 0
        assert main([*predict, old]) == 1
        assert main(["teach", *board, "--model", new, "--data", data, "-o", learned]) == 0
        assert main(["read", *board, "--model", old, "-o", old]) == 0
        capsys.readouterr()
        assert main([*predict, learned]) == 0
    model.partial_fit(ROWS, y[::25])
    assert capsys.readouterr().out.split() == model.predict(ROWS).tolist()
    for path in (old, learned):
        assert fingerprint(hwnn.load(path).network_) == fingerprint(model.network_)
    assert main(["words", str(build.folder), "--model", new]) == 0
    assert len(capsys.readouterr().out.splitlines()) == len(build.words(new)) > 16


def test_teach_takes_numbered_classes_and_an_npzs_training_pair(tmp_path):
    numbers = np.unique(y, return_inverse=True)[1]
    model = bloom().fit(X[::15], numbers[::15])
    path, data, learned = (str(tmp_path / name) for name in ("a", "rows.npz", "b"))
    hwnn.save(model, path)
    np.savez(data, x_train=ROWS, y_train=numbers[::25], x_test=X[:2], y_test=numbers[:2])
    build = hwnn.build(model, out=tmp_path / "build", learning=True)
    with build.simulate("icarus") as simulated:
        board = [str(build.folder), "--port", simulated.port]
        assert main(["teach", *board, "--model", path, "--data", data, "-o", learned]) == 0
    model.partial_fit(ROWS, numbers[::25])
    assert fingerprint(hwnn.load(learned).network_) == fingerprint(model.network_)


@pytest.mark.parametrize(
    ("change", "name"),
    [
        ({"tuple_size": 4}, r"tuple_size \(4, not 8\)"),
        ({"filter_size": 32}, r"filter_size \(32, not 16\)"),
        ({"random_state": 1}, "mapping"),
        ({"counter_bits": 3}, "counter_bits"),
    ],
)
def test_another_shape_is_refused_by_name(build, change, name):
    with pytest.raises(InputError, match=f"differs from the one that was built in its {name}"):
        build.words(bloom().set_params(**change).fit(X[::15], y[::15]))


def test_sparse_tables_grow_into_their_headroom_and_no_further(tmp_path):
    rng = np.random.default_rng(0)
    rows, labels = rng.integers(256, size=(4000, 12)), rng.integers(2, size=4000)
    model = hwnn.WiSARDClassifier(24, 4, counter_bits=2, random_state=0).fit(rows[:90], labels[:90])
    build = hwnn.build(model, out=tmp_path, reloadable=True, interval=1000)
    for end in range(95, 150, 5):
        build.words(model.partial_fit(rows[end - 5 : end], labels[end - 5 : end]))
    assert build.verify(simulator="icarus", rows=20).reloaded.written > 0
    with pytest.raises(DoesNotFit, match=r"outgrown this build.*table=bloom"):
        build.words(model.partial_fit(rows, labels))


def test_a_regressor_takes_a_beta_fitted_to_another_target(tmp_path):
    def fitted(target):
        settings = {"n_hidden": 4, "beta_bits": 6, "weight_bits": 3, "hidden_bits": 4}
        settings |= {"activation": "relu", "least_spread": None}
        return hwnn.ELMRegressor(**settings, input_bits=4, random_state=0).fit(X[:, :3], target)

    old, new = fitted(X[:, 3]), fitted(100 * X[:, 0] - 7)
    build = hwnn.build(old, out=tmp_path, reloadable=True, interval=100)
    with build.simulate("icarus") as simulated:
        with hwnn.connect(old, simulated.port, build=build) as board:
            assert (board.predict(ROWS[:, :3]) == old.predict(ROWS[:, :3])).all()
            board.load(new)
        with hwnn.connect(new, simulated.port) as board:
            assert (board.predict(ROWS[:, :3]) == new.predict(ROWS[:, :3])).all()
