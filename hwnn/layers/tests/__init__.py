"""Tests, which turn numbers and categories into bits."""
