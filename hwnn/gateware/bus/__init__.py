"""A core behind the registers of a processor's bus."""
