"""Choose vectors, simulate a build and compare it with the golden model."""
