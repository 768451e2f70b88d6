"""The driver for a running board."""
