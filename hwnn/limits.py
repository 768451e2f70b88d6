"""The largest networks hwnn takes. Each limit is checked before the memory it guards is taken."""

from hwnn.errors import InputError

MAX_FEATURES = 1 << 20
MAX_CLASSES = 1 << 12
MAX_CODE_BITS = 16
MAX_CATEGORIES = (1 << MAX_CODE_BITS) - 1  # one more code stands for an unseen value
MAX_TUPLE_SIZE = 64
MAX_LUT_INPUTS = 12  # of a hidden table
MAX_HASHES = 8
MAX_FILTER_SIZE = 1 << 24
MAX_COUNTER_BITS = 32
MAX_BITS_PER_FEATURE = 1 << 12
MAX_TUPLE_INPUTS = 1 << 23  # tables x tuple size
MAX_TABLE_BITS = 1 << 33  # counters and addresses, as held in memory: 1 GiB
MAX_LAYERS = 64
MAX_NODES = 1 << 16  # in one layer
MAX_ACTIVATION_BITS = 16
MAX_WEIGHT_BITS = 24
MAX_SUM_BITS = 62
MAX_MODEL_BYTES = 1 << 31
MAX_UNPACKED_MODEL_BYTES = 1 << 27  # of a compressed file, whose own size promises nothing
SPARSE_HEADROOMS = (2, 1.5, 1.2)  # room in reloadable sparse tables, over their entries at first


def check_limit(what: str, count: int, limit: int, way_out: str) -> None:
    if count > limit:
        raise InputError(f"{count:,} {what} are past the limit of {limit:,}. {way_out}")
