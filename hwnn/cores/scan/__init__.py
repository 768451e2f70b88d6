"""The `scan` architecture: a scanning network, a step at a time."""
