"""The drivers, restarts and results. Nothing here knows any model."""
