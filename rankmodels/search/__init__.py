"""Searches over centres that know no model."""
