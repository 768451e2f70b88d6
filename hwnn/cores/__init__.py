"""The architectures. Each folder holds one core's plan, engine and cost."""
