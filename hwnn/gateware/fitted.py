"""The factors in the `memory` and `mac` cores' estimates that are fitted to Yosys's counts.

`benchmarks/estimates.py --refit` prints new values for these, and for each family's `scales`.
"""

FITTED = {
    "tag match": 0.75,  # for each bit of a hashed lane's tag
    "wide multiplexer": 1.4,  # over the fewest LUT6s that would do
    "read multiplexer": 2.2,  # LUT inputs for each bit that the word port can read
    "activation table": 1.15,  # over its distinct leaves
    "constant row": 0.4,  # for each bit of a product's row, where the weight never changes
    "scale offsets": 0.7,  # the share of a multiplier's bits that vary in its offsets
    "words a LUT6": 12.5,  # of one bit each, in a deep table
}
