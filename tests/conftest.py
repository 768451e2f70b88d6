"""Property tests draw the same cases on every run, except under `make fuzz`."""

from hypothesis import settings

settings.register_profile("fresh", derandomize=False, deadline=None, print_blob=True)
settings.register_profile("fixed", derandomize=True, deadline=None)
settings.load_profile("fixed")
