"""The `logic` core, which takes a sample every clock."""
