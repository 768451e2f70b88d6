"""The layered network, which every ELM trains."""
