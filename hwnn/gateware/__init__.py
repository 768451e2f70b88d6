"""Amaranth components. They know networks and plans, never trainers."""
