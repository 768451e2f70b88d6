"""A core that works out a distance with one adder, a signed digit of a weight at a time."""
