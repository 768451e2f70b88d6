"""Users' rows to integer codes."""
