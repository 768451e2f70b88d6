"""Circuits that take a sample a clock, as graphs of tables, carry chains and registers."""
