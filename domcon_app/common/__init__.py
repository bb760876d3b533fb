"""Errors, progress and files: what every layer needs."""
