"""What several benchmarks share: the layout of the data, named parts, commands and tables."""

import argparse
import os
import resource
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split
from threadpoolctl import threadpool_limits


def split_set(data: Path, name: str) -> list[Any]:
    """Training and test rows, then their targets: the official split, or a fixed random one."""
    if (images := data / "images" / f"{name}.npz").exists():
        arrays = np.load(images)
        return [arrays[key] for key in ("x_train", "x_test", "y_train", "y_test")]
    if (whole := data / "tabular" / f"{name}.csv").exists():
        parts = train_test_split(pd.read_csv(whole), train_size=2 / 3, random_state=0)
    else:
        parts = [pd.read_csv(whole.with_stem(f"{name}_{part}")) for part in ("train", "test")]
    return [*(part.iloc[:, :-1] for part in parts), *(part.iloc[:, -1] for part in parts)]


def run_parts(description: str, *parts: Callable[[Path], None]) -> None:
    """Run the parts that the command line names, or else all, on one thread."""
    named = {part.__name__: part for part in parts}
    parser = argparse.ArgumentParser(description=description.splitlines()[0])
    parser.add_argument("--data", type=Path, required=True, help="see benchmarks/README.md")
    parser.add_argument("parts", nargs="*", default=list(named), help=", ".join(named))
    options = parser.parse_args()
    if unknown := [name for name in options.parts if name not in named]:
        parser.error(f"there is no part {unknown[0]!r}")
    with threadpool_limits(1):
        for name in options.parts:
            named[name](options.data.resolve())


def timed_command(scratch: Path, *words: Any) -> tuple[str, float]:
    """What `hwnn` prints, and its CPU seconds. It starts in `scratch`, with an empty cache."""

    def spent() -> float:
        usage = resource.getrusage(resource.RUSAGE_CHILDREN)
        return usage.ru_utime + usage.ru_stime

    line, start = [sys.executable, "-m", "hwnn", *map(str, words)], spent()
    cold = os.environ | {"HWNN_CACHE_DIR": str(scratch / "cache")}
    done = subprocess.run(line, cwd=scratch, env=cold, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"{' '.join(line)} failed:\n{done.stderr}")
    return done.stdout, spent() - start


def print_row(*cells: Any) -> None:
    texts = (f"{cell:,}" if type(cell) is int else str(cell) for cell in cells)
    print("|", " | ".join(texts), "|", flush=True)


def print_head(*titles: str) -> None:
    print()
    print_row(*titles)
    print("|---" * len(titles) + "|")
