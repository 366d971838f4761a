"""Errors and warnings that callers may want to catch."""


class FitError(ValueError):
    """This model cannot be fitted to this data: no maximum exists, or a limit is passed."""


class FitWarning(UserWarning):
    """A result stands, but needs care."""
