"""CPU seconds to read large clean CSV files, beside a bare pandas.read_csv."""

import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from hwnn.data import read_training


def main() -> None:
    random = np.random.default_rng(0)
    tables = {
        "400,000 x 10 floats": random.normal(size=(400_000, 10)).round(5),
        "10,000 x 784 bytes": random.integers(0, 256, (10_000, 784)),
        "400,000 x 10 categories": random.choice(["north", "south", "east"], (400_000, 10)),
    }
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "rows.csv")
        for title, values in tables.items():
            labels = random.integers(0, 5, len(values))
            pd.DataFrame(values).add_prefix("x").assign(y=labels).to_csv(path, index=False)
            ours, bare = (
                min(timeit.repeat(partial(read, path), timer=time.process_time, number=1))
                for read in (read_training, pd.read_csv)
            )
            print(f"{title}: hwnn {ours:.2f} s, pandas {bare:.2f} s")


if __name__ == "__main__":
    main()
