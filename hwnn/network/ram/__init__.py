"""The RAM network, which every WiSARD trains."""
