"""Users' files to tables: one reader for training, testing and predicting."""

from hwnn.data.labels import score
from hwnn.data.matching import read_rows
from hwnn.data.table import Options, Schema, Table
from hwnn.data.training import read_training

__all__ = ["Options", "Schema", "Table", "read_rows", "read_training", "score"]
