"""Generated sensor columns in which evenly spaced codes lose the signal."""

import numpy as np


def rare(rng, rows, sign, least=60, most=5000):
    y = rng.random(rows) < 0.01
    return sign * np.where(y, rng.uniform(least, most, rows), rng.normal(25, 3, rows)).round(2), y


def sentinel(rng, rows, value, share):
    x = rng.normal(size=rows).round(3)
    return np.where(rng.random(rows) < share, value, x), x > 0.2


def decades(rng, rows, label):
    power = rng.uniform(-3, 6, rows)
    return 10**power, label(power)


def heavy(x):
    return x, (x > np.float64(0.3)).astype(int) + (x > 8)


def counts(rng, rows):
    x = np.floor(10 ** rng.uniform(0, 4.7, rows))
    return x, (x > 6) & (x < 300)


FAMILIES = {
    "rare high": lambda rng, rows: rare(rng, rows, 1),
    "rare low": lambda rng, rows: rare(rng, rows, -1),
    "rare near": lambda rng, rows: rare(rng, rows, 1, 40, 45),
    "sentinel high": lambda rng, rows: sentinel(rng, rows, 999999, 0.02),
    "sentinel low": lambda rng, rows: sentinel(rng, rows, -9999, 0.08),
    "decades": lambda rng, rows: decades(rng, rows, lambda power: power > -1.3),
    "decade bands": lambda rng, rows: decades(rng, rows, lambda power: power // 1 % 2),
    "lognormal": lambda rng, rows: heavy(rng.lognormal(0, 3, rows)),
    "cauchy": lambda rng, rows: heavy(rng.standard_cauchy(rows)),
    "counts": counts,
}


def family(name, rows, noise, seed):
    """X and y. The first column holds the signal, and `noise` more hold none."""
    rng = np.random.default_rng(seed)
    x, y = FAMILIES[name](rng, rows)
    return np.column_stack([x, rng.normal(size=(rows, noise)).round(2)]), y.astype(int)
