"""Gains and offsets, which bring codes to the range that neurons read."""
