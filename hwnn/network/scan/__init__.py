"""The scanning network: RAMs that slide over a signal or an image."""
