"""A front end that turns steps into frames, before any core for the rest of the chain."""
