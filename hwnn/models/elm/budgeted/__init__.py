"""An ELM that takes a sample a clock within a LUT budget."""
