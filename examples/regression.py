"""A fixed-point ELM regressor at three speeds, each checked against its circuit."""

from sklearn.datasets import load_diabetes
from sklearn.metrics import root_mean_squared_error
from sklearn.model_selection import train_test_split

import hwnn

X_train, X_test, y_train, y_test = train_test_split(*load_diabetes(return_X_y=True), random_state=0)
for precision in ("float", "fixed"):
    model = hwnn.ELMRegressor(n_hidden=16, precision=precision, random_state=0).fit(
        X_train, y_train
    )
    print(f"{precision}: RMSE {root_mean_squared_error(y_test, model.predict(X_test)):.1f}")

for interval in (200, 20, 4):
    build = hwnn.build(model, "arty_a7", interval=interval, out=f"rtl_out/diabetes_{interval}")
    checked = build.verify(X_test, rows=20)
    cost, timing = build.report["resources"]["estimate"], build.report["timing"]
    print(
        f"a sample every {timing['interval_cycles']} cycles: {cost['lut']} LUTs and "
        f"{cost['dsp']} DSPs by formula, {checked.rows} rows verified"
    )
