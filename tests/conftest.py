"""Property tests draw the same cases on every run, except under `make fuzz`."""

from hypothesis import settings

settings.register_profile(
    "fresh", max_examples=2000, derandomize=False, deadline=None, print_blob=True
)
settings.register_profile("fixed", max_examples=60, derandomize=True, deadline=None)
settings.load_profile("fixed")
