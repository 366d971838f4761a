"""Distributions over orders of item numbers, and the sum over a row's completions."""
