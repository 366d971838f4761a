"""Comparison, uncertainty and tests, for any model."""
