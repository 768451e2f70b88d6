"""The `mac` core: a layered network folded onto multipliers."""
