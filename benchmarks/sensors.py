"""Keywords, alarms and remaining life from raw words, as the tables of docs/sensors.md.

    python benchmarks/sensors.py --data DIR --out DIR [JOB ...] [--circuits]

keywords    twelve spoken commands for the Arty, in at most 1,500 LUTs
icebreaker  the same for the iCEBreaker, at the pace of 16 kHz
alarms      each class in turn as the normal one, beside a Mahalanobis distance of FFT bands
life        the remaining life of C-MAPSS engines, in at most 1,500 LUTs
memory      the time and the peak memory of long recordings, which are made up from those sets

Each model is trained with three seeds. With --circuits, seed 0's is also synthesised, or for the
iCEBreaker routed, and verified on some test rows. Times are CPU seconds.
"""

import argparse
import re
import subprocess
import sys
import time
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scanning import show
from scipy.io import wavfile
from sklearn.covariance import LedoitWolf
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import train_test_split

import hwnn

LUTS, ALARM_LUTS, RATE = 1500, 1000, 0.05
ICEBREAKER_CYCLES = 750  # a step of 16 kHz, on its clock of 12 MHz


def load(name: str, options: argparse.Namespace) -> dict[str, np.ndarray]:
    """Floats become a 12-bit converter's words, whose range is that of the training rows."""
    arrays = dict(np.load(options.data / "signals" / f"{name}.npz"))
    if arrays["x_train"].dtype.kind == "f":
        low, high = arrays["x_train"].min(axis=(0, 1)), arrays["x_train"].max(axis=(0, 1))
        for part in "x_train", "x_test":
            words = np.rint((arrays[part] - low) / (high - low) * 4095 - 2048)
            arrays[part] = words.clip(-2048, 2047).astype(np.int16)
    return arrays


def circuit(name: str, model: Any, X: Any, options: argparse.Namespace, **wishes: Any) -> None:
    if not options.circuits or model.random_state:
        return
    hwnn.save(model, options.out / f"{name}.pkl")
    board = "icebreaker" if name == "icebreaker" else "arty_a7"
    build = hwnn.build(model, board, out=options.out / name, scores=False, **wishes)
    build.bitstream() if name == "icebreaker" else build.synthesize()
    resources = build.report["resources"]
    counted = resources["routed"] or resources["synthesis"]
    figures = {key: counted.get(key) for key in ("lut", "ff", "bram", "dsp", "fmax_mhz")}
    figures |= {"estimated_lut": resources["estimate"]["lut"]} | build.report["plan"]
    show(f"{name} circuit", figures | {"latency": build.report["timing"]["latency_cycles"]})
    print(build.verify(X, rows=options.rows, simulator="verilator").summary(), flush=True)


def keywords(name: str, options: argparse.Namespace) -> None:
    data, accuracies = load("speech_commands", options), []
    settings = {"board": "arty_a7", "lut_budget": LUTS}
    if name == "icebreaker":
        settings = {"board": name, "step_cycles": ICEBREAKER_CYCLES}
    for seed in options.seeds:
        model = hwnn.ScanningWiSARDClassifier(**settings, input_type="int16", random_state=seed)
        start = time.process_time()
        model.fit(data["x_train"], data["y_train"])
        figures = {"seed": seed, "fit": time.process_time() - start}
        accuracies.append(100 * model.score(data["x_test"], data["y_test"]))
        show(name, figures | {"accuracy": accuracies[-1]} | (shape := model.network_.describe()))
        wishes = {"max_luts": LUTS}
        if name == "icebreaker":
            wishes = {"hop": shape["frame_steps"], "interval": 8000 * ICEBREAKER_CYCLES}
        circuit(name, model, data["x_test"], options, **wishes)
    show(name, {"mean": np.mean(accuracies)})


def band_powers(X: np.ndarray) -> np.ndarray:
    power = np.abs(np.fft.rfft(X, axis=1)) ** 2
    return np.hstack([np.log(band.sum(axis=1) + 1e-9) for band in np.array_split(power, 32, 1)])


def recordings(labels: np.ndarray) -> np.ndarray:
    """A number for each run of one label. In the bearing set, each is one load's recording."""
    return np.cumsum(np.diff(labels.astype(int), prepend=0) != 0)


def alarms(_: str, options: argparse.Namespace) -> None:
    """The test rows are of other loads or people. So false alarms are also counted on a third of
    the normal training rows, by a detector of the rest. "bearing by load" is told of its files."""
    for title in "bearing", "bearing by load", "har", "osuleaf", "bearing_48k":
        data, runs = load(title.split()[0], options), []
        X_test, peers = data["x_test"], band_powers(data["x_test"])
        for label in np.unique(data["y_train"]):
            X, normal = data["x_train"][data["y_train"] == label], data["y_test"] == label
            files = recordings(data["y_train"])[data["y_train"] == label]
            peer = -LedoitWolf().fit(band_powers(X)).mahalanobis(peers)
            for seed in options.seeds:
                settings = {"false_alarm_rate": RATE, "input_type": "int12", "random_state": seed}
                detector = hwnn.WiSARDDetector(ALARM_LUTS, **settings)
                known, fresh = train_test_split(range(len(X)), test_size=1 / 3, random_state=seed)
                groups = (files[known], files) if "load" in title else (None, None)
                alike = np.mean(detector.fit(X[known], groups=groups[0]).predict(X[fresh]) < 0)
                scores = detector.fit(X, groups=groups[1]).score_samples(X_test)
                flagged = scores < detector.offset_
                aucs = (roc_auc_score(normal, each) for each in (scores, peer))
                runs.append([*aucs, alike, flagged[normal].mean(), flagged[~normal].mean()])
                if len(runs) == 1 and title == "bearing":
                    circuit("alarm", detector, X_test, options, hop=256)
        names = "auc", "peer_auc", "false_alarms_alike", "false_alarms_on_test_rows", "caught"
        show(f"alarm {title}", dict(zip(names, np.mean(runs, axis=0), strict=True)))


def life(_: str, options: argparse.Namespace) -> None:
    data = load("cmapss", options)
    kinds = hwnn.TunedWiSARDRegressor, hwnn.ELMRegressor, hwnn.ScanningWiSARDRegressor
    for kind in (kind for kind in kinds if kind.__name__.lower().startswith(options.kind)):
        errors = []
        for seed in options.seeds:
            model = kind(lut_budget=LUTS, input_type="int12", random_state=seed)
            model.fit(data["x_train"], data["y_train"], groups=data["engine_train"])
            errors.append(np.sqrt(np.mean((model.predict(data["x_test"]) - data["y_test"]) ** 2)))
            figures = {"rmse": errors[-1], "held_out_rmse": model.validation_loss_**0.5}
            show(kind.__name__, figures | model.network_.describe())
            circuit(kind.__name__, model, data["x_test"], options)
        show(kind.__name__, {"mean": np.mean(errors)})


def measured(title: str, code: str, *words: Any) -> None:
    """A process of its own, whose peak is that of its memory map and owes nothing to this one."""
    report = "print(time.process_time(), open('/proc/self/status').read().split('VmHWM:')[1])"
    script = f"import sys, time\n{code}\n{report}"
    command = [sys.executable, "-c", script, *map(str, words)]
    printed = subprocess.run(command, check=True, capture_output=True, text=True).stdout
    seconds, kib = re.findall(r"(?m)^([\d.]+)\s+(\d+) kB", printed)[-1]
    show(title, {"cpu": float(seconds), "peak_mb": round(int(kib) * 1024 / 1e6)})


def memory(_: str, options: argparse.Namespace) -> None:
    out, random = options.out, np.random.default_rng(0)
    hwnn_command, model = "from hwnn.cli import main; assert not main(sys.argv[1:])", out / "m.pkl"
    train = hwnn_command, "train", "scanning-wisard", "-o", model, "--data"
    speech = load("speech_commands", options)
    for hours in 1, 2, 4:
        for clip, row in enumerate(np.arange(3600 * hours) % len(speech["y_train"])):
            sound = 0.9 * speech["x_train"][row].repeat(2) + random.normal(0, 20, 16_000)
            folder = out / f"hours_{hours}" / str(speech["y_train"][row])
            folder.mkdir(parents=True, exist_ok=True)
            wavfile.write(folder / f"{clip}.wav", 16_000, sound.astype(np.int16))
        measured(f"{hours} h of 16 kHz sound", *train, out / f"hours_{hours}")
    har = dict(np.load(options.data / "signals" / "har.npz"))
    X, y = har["x_train"], har["y_train"]
    for steps in 30_000, 300_000:  # every other window, so that no step comes twice
        runs = [X[y == label][::2].reshape(-1, 6)[: steps // 6] for label in range(6)]
        table = pd.DataFrame(np.vstack(runs), columns=list("abcdef"))
        table["label"] = np.repeat(list("uvwxyz"), steps // 6)
        table.to_csv(out / f"{steps}.csv", index=False)
    measured("train on 30,000 steps", *train, out / "30000.csv", "--window", 128, "--stride", 1)
    predict = hwnn_command, "predict", "--model", model, "--stride", 1, "--data"
    measured("predict on 300,000 steps", *predict, out / "300000.csv")
    rows = random.integers(len(X), size=100_000)
    noise = 0.02 * random.standard_normal((len(rows), *X.shape[1:]), np.float32)
    np.savez(out / "windows.npz", X[rows] + noise, y[rows])
    fit = "ScanningWiSARDClassifier(random_state=0).fit(*numpy.load(sys.argv[1]).values())"
    measured("fit on 100,000 windows", f"import hwnn, numpy; hwnn.{fit}", out / "windows.npz")


JOBS = {
    "keywords": keywords,
    "icebreaker": keywords,
    "alarms": alarms,
    "life": life,
    "memory": memory,
}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("jobs", nargs="*", default=list(JOBS))
    parser.add_argument("--data", type=Path, required=True)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--seeds", type=int, nargs="+", default=[0, 1, 2])
    parser.add_argument("--kind", default="", help="for life: tuned, elm or scanning")
    parser.add_argument("--circuits", action="store_true")
    parser.add_argument("--rows", type=int, default=8, help="that each circuit is verified on")
    options = parser.parse_args()
    options.out.mkdir(parents=True, exist_ok=True)
    for job in options.jobs:
        JOBS[job](job, options)


if __name__ == "__main__":
    main()
