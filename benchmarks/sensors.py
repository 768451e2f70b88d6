"""Keywords, alarms and remaining life from raw words, as the tables of docs/sensors.md.

    python benchmarks/sensors.py --data DIR --out DIR [JOB ...] [--circuits]

keywords    twelve spoken commands for the Arty, in at most 1,500 LUTs
icebreaker  the same for the iCEBreaker, at the pace of 16 kHz
alarms      each class in turn as the normal one, beside a Mahalanobis distance of FFT bands
life        the remaining life of C-MAPSS engines, in at most 1,500 LUTs

Each model is trained with three seeds. With --circuits, seed 0's is also synthesised, or for the
iCEBreaker routed, and verified on some test rows. Times are CPU seconds.
"""

import argparse
import time
from pathlib import Path
from typing import Any

import numpy as np
from scanning import show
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


def alarms(_: str, options: argparse.Namespace) -> None:
    """The test rows are of other loads or people. So false alarms are also counted on a third of
    the normal training rows, by a detector of the rest."""
    for name in "bearing", "har", "osuleaf", "bearing_48k":
        data, runs = load(name, options), []
        X_test, peers = data["x_test"], band_powers(data["x_test"])
        for label in np.unique(data["y_train"]):
            X, normal = data["x_train"][data["y_train"] == label], data["y_test"] == label
            peer = -LedoitWolf().fit(band_powers(X)).mahalanobis(peers)
            for seed in options.seeds:
                settings = {"false_alarm_rate": RATE, "input_type": "int12", "random_state": seed}
                detector = hwnn.WiSARDDetector(ALARM_LUTS, **settings)
                known, fresh = train_test_split(X, test_size=1 / 3, random_state=seed)
                alike = np.mean(detector.fit(known).predict(fresh) < 0)
                scores = detector.fit(X).score_samples(X_test)
                shifted = np.mean(scores[normal] < detector.offset_)
                aucs = (roc_auc_score(normal, each) for each in (scores, peer))
                runs.append([*aucs, alike, shifted])
                if len(runs) == 1 and name == "bearing":
                    circuit("alarm", detector, X_test, options, hop=256)
        names = "auc", "peer_auc", "false_alarms_alike", "false_alarms_on_test_rows"
        show(f"alarm {name}", dict(zip(names, np.mean(runs, axis=0), strict=True)))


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


JOBS = {"keywords": keywords, "icebreaker": keywords, "alarms": alarms, "life": life}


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
    for job in options.jobs:
        JOBS[job](job, options)


if __name__ == "__main__":
    main()
