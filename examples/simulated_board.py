"""Talk to a simulated board over its serial link. A real one differs only in the port's name."""

from sklearn.datasets import load_iris

import hwnn

X, y = load_iris(return_X_y=True)
model = hwnn.WiSARDClassifier(random_state=0).fit(X[::2], y[::2])
build = hwnn.build(model, "icebreaker")

rows = X[1::15]
with build.simulate() as simulated, hwnn.connect(model, simulated.port) as board:
    answers = board.predict(rows)
print("board:   ", answers)
print("software:", model.predict(rows))
assert (answers == model.predict(rows)).all()
