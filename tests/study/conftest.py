import pandas as pd
import pytest
from sklearn.datasets import load_iris, make_classification


@pytest.fixture(scope="session")
def blobs():
    return make_classification(240, 6, n_informative=4, n_classes=3, random_state=0)


@pytest.fixture
def folder(tmp_path, monkeypatch, blobs):
    """The working folder, with iris.csv and blobs.csv in it."""
    monkeypatch.chdir(tmp_path)
    load_iris(as_frame=True).frame.to_csv("iris.csv", index=False)
    pd.DataFrame(blobs[0], columns=list("abcdef")).assign(kind=blobs[1]).to_csv(
        "blobs.csv", index=False
    )
    return tmp_path
