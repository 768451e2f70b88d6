"""From a vibration recording in a CSV file to a simulated iCEBreaker that follows a live stream."""

import numpy as np
import pandas as pd

import hwnn
from hwnn.data import Options, read_training

RATE, WINDOW, HOP = 2000, 64, 32
random = np.random.default_rng(0)


def shaking(state: str, steps: int) -> np.ndarray:
    """What a 12-bit accelerometer reads: a worn bearing rings, and a loose mount rattles."""
    time = np.arange(steps) / RATE + random.random()
    hum = np.sin(2 * np.pi * 50 * time) + random.normal(0, 0.1, steps)
    ringing, rattling = 0.5 * np.sin(2 * np.pi * 430 * time), random.normal(0, 0.5, steps)
    return np.rint(400 * (hum + {"healthy": 0, "worn": ringing, "loose": rattling}[state]))


states = ["healthy", "worn", "loose"] * 3
recording = pd.concat(pd.DataFrame({"shake": shaking(s, RATE), "state": s}) for s in states)
recording.insert(0, "time", np.arange(len(recording)) / RATE)
recording.to_csv("pump.csv", index=False)

# hwnn train scanning-wisard --data pump.csv --window 64 --set ... does the same.
table = read_training("pump.csv", Options(window=WINDOW))
print(table.summary())
model = hwnn.ScanningWiSARDClassifier(
    signal_shape=table.row_shape, input_type="int12", table_budget=4000, random_state=0
).fit(table.X, table.y)
build = hwnn.build(model, "icebreaker", hop=HOP, scores=False)

live = np.concatenate([shaking(state, 3 * HOP) for state in ("healthy", "worn", "loose")])
with build.simulate() as simulated, hwnn.connect(model, simulated.port) as board:
    answers = list(board.follow(np.array_split(live, 20)))  # in chunks, as a sensor gives it

windows = np.lib.stride_tricks.sliding_window_view(live, WINDOW)[::HOP]
print("board:   ", *answers)
print("software:", *model.predict(windows))
assert answers == model.predict(windows).tolist()
assert (answers[0], answers[3], answers[-1]) == ("healthy", "worn", "loose")
