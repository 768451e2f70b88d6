"""From a trained model to answers over a serial port, as a user gets them."""

import subprocess
import sys

import numpy as np
from sklearn.datasets import load_iris

import hwnn
from hwnn.cli import main


def test_the_simulated_board_answers_as_the_model_does(tmp_path, capsys):
    X, y = load_iris(return_X_y=True)
    model = hwnn.WiSARDClassifier(4, 3, random_state=0).fit(X, y * 10)
    rows, model_file, data = X[::19], str(tmp_path / "m.pkl"), str(tmp_path / "rows.csv")
    hwnn.save(model, model_file)
    np.savetxt(data, rows, delimiter=",")
    build = hwnn.build(model, out=tmp_path / "build")
    command = [sys.executable, "-m", "hwnn", "simulate", build.folder, "--simulator", "icarus"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            port = server.stdout.readline().strip()
            assert main(["predict", "--model", model_file, "--data", data, "--port", port]) == 0
            assert capsys.readouterr().out.split() == list(map(str, model.predict(rows)))
            for source in (model, model_file):
                with hwnn.connect(source, port) as board:
                    assert board.predict(rows[::3]).tolist() == model.predict(rows[::3]).tolist()

            hwnn.save(model.partial_fit(X[:50], y[:50] + 10), model_file)
            assert main(["predict", "--model", model_file, "--data", data, "--port", port]) == 1
            assert "holds another model" in capsys.readouterr().err
        finally:
            server.terminate()
    assert server.returncode == 0
