"""Matching the user's model to a table: its columns, its classes and its cut-off."""
