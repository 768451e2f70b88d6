"""Prove that a core's files equal its network on every input."""
