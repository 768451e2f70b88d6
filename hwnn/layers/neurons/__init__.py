"""Neurons, which sum their inputs and pass the sums through an activation."""
