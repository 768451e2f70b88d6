"""The online ELM: class costs, a finite memory and auto-encoder layers."""
