"""RAMs, whose votes add up to sums."""
