"""The `memory` core: a WiSARD's counters in block RAM."""
