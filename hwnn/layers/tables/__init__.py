"""Truth tables, which turn bits into other bits."""
