"""The ELM estimators."""
