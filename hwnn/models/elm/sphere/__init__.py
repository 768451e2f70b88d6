"""ELMs whose hidden nodes are spheres around training rows."""
