"""The drivers and their restarts. Nothing here knows any model."""
