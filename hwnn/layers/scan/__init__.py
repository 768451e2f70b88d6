"""RAMs that slide over a signal or an image, and pool what they read."""
