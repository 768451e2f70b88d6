"""ELMs whose hidden weights are searched for, and not just drawn."""
