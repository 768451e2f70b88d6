"""An ELM whose sparse neurons scan MNIST's images, as in docs/elm.md.

    python benchmarks/elm_sparse.py --data DIR

Its core is built for the Arty, and verified on some test rows.
"""

from pathlib import Path
from tempfile import TemporaryDirectory

from common import run_parts, split_set

import hwnn


def mnist(data: Path) -> None:
    X, X_test, y, y_test = split_set(data, "mnist")
    model = hwnn.ELMClassifier(4096, hidden="sparse", image_shape=(28, 28), random_state=0)
    print(f"{model.fit(X, y).score(X_test, y_test):.2%}", model.network_.describe()["layers"])
    with TemporaryDirectory() as folder:
        build = hwnn.build(model, "arty_a7", out=folder, interval=100)
        print(build.report["plan"], build.report["timing"], sep="\n")
        print(build.verify(X_test, rows=20).summary())


if __name__ == "__main__":
    run_parts(__doc__, mnist)
