"""A WiSARD that learns normal rows alone, and flags those unlike them."""
