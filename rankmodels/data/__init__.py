"""Rank data: containers, constructors, readers and descriptive tables."""
