"""From folders of WAV files to a simulated iCEBreaker that listens to a stream."""

from pathlib import Path

import numpy as np
from scipy.io import wavfile

import hwnn
from hwnn.cli import main

RATE, STEPS, FRAME = 2000, 96, 16
PITCHES = {"up": (150, 800), "down": (800, 150), "level": (450, 450)}  # Hz, at the start and end
random = np.random.default_rng(0)


def whistle(word: str) -> np.ndarray:
    """What a 16-bit microphone hears, at any loudness and a little off pitch."""
    pitch = np.linspace(*PITCHES[word], STEPS) * random.uniform(0.9, 1.1)
    tone = random.uniform(2000, 9000) * np.sin(2 * np.pi * pitch.cumsum() / RATE)
    return (tone + random.normal(0, 300, STEPS)).astype(np.int16)


for word in PITCHES:
    Path("whistles", word).mkdir(parents=True, exist_ok=True)
    for take in range(20):
        wavfile.write(f"whistles/{word}/{take}.wav", RATE, whistle(word))

# The front end is set by hand, and the tables are small, so that the simulation is quick.
command = f"""train scanning-wisard --data whistles --board icebreaker -o ears.pkl --no-held-out
    --set bands=3 --set frame_steps={FRAME} --set table_budget=12000"""
assert not main(command.split())
model = hwnn.load("ears.pkl")
build = hwnn.build(model, "icebreaker", hop=STEPS // 2, scores=False)

live = np.concatenate([whistle("up"), whistle("down")])
with build.simulate() as simulated, hwnn.connect(model, simulated.port) as board:
    answers = list(board.follow(np.array_split(live, 7)))  # in chunks, as a microphone gives it

windows = np.lib.stride_tricks.sliding_window_view(live, STEPS)[:: STEPS // 2]
print("board:   ", *answers)
print("software:", *model.predict(windows))
assert answers == model.predict(windows).tolist()
assert (answers[0], answers[-1]) == ("up", "down")
