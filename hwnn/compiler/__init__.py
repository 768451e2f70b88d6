"""Choose a plan, estimate its cost and write the build folder."""
