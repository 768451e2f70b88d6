"""Run outside tools and parse what they say."""
