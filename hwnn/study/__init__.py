"""Studies that compare models and designs."""
