"""The words for parameters that several estimators have, written once.

In an estimator's docstring, a line "Shared: a, b" stands for the entries of those parameters.
"""

import re

ENTRIES = """
    board : str or None, default=None
        A board's name, or the path of its profile. The budget then counts that board's LUTs.
    signal_shape : (steps, channels) or None, default=None
        Says that each flat row is a window of a signal, as X of [rows, steps, channels] does.
    bands, frame_steps : int or "auto", default="auto"
        For windows, the front end's resonators a channel and its steps a frame. The model then
        reads the frames. 0 and 1 are no front end, and held-out rows settle "auto".
    class_weight : "balanced", dict by label or None, default=None
        How much each class's rows count.
    decline : float, default=0
        The share of rows to flag as "not sure": those whose winner leads by the least.
    input_bits : int or "auto", default="auto"
        Width of each numeric feature's code, 1 to 16. "auto" is the narrowest that keeps integer
        features exact, and at least 8 if any feature is scaled.
    input_type : str or None, default=None
        Such as "int12" or "uint8": the circuit takes a sensor's own words, with no scaling.
    feature_ranges : (low, high), list of pairs, dict by column or None, default=None
        Fixes features' ranges instead of taking them from the training rows.
    categorical_features : list of column names or positions, or None, default=None
        Columns whose numbers are categories. Columns of text always are.
    verbose : bool, default=False
        Shows a progress bar, if stderr is a terminal.
"""
_BY_NAME = {
    entry[1]: entry[0] for entry in re.finditer(r"(?m)^    (\w+).*\n(?:     .*\n)+", ENTRIES)
}


def with_shared_parameters(estimator: type) -> str:
    """A parameter that the class lacks is left out, so a regressor can have a classifier's text."""

    def entries(line: re.Match[str]) -> str:
        names = (name for name in line[2].split(", ") if hasattr(estimator, name))
        # Python 3.13 and later take the indent off a docstring.
        return re.sub(r"(?m)^    ", line[1], "".join(_BY_NAME[name] for name in names))

    return re.sub(r"(?m)^( *)Shared: (.*)\n", entries, estimator.__doc__ or "")
