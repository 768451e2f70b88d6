"""The test benches that drive a core."""
