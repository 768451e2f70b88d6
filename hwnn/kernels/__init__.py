"""Exact integer products, and work in chunks on threads."""
